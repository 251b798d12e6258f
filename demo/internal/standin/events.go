package standin

import (
	"bytes"
	"net"
	"os"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/probes/bus"
)

// frame is an event on the minion's bus, in 3006.9's framing.
type frame struct {
	Head struct{} `msgpack:"head"`
	Body []byte   `msgpack:"body"`
}

func (m *Minion) listen(address bus.Address) error {
	for end, serve := range map[string]func(net.Conn){address.Pub: m.subscribe, address.Pull: m.pull} {
		if address.Network == "unix" {
			_ = os.Remove(end) // A killed minion leaves its sockets.
		}
		listener, err := net.Listen(address.Network, end)
		if err != nil {
			return err
		}
		go acceptAll(listener, serve)
	}
	return nil
}

func (m *Minion) subscribe(conn net.Conn) {
	m.publishing.Lock()
	defer m.publishing.Unlock()
	m.subscribers = append(m.subscribers, conn)
}

func (m *Minion) pull(conn net.Conn) {
	defer conn.Close()
	time.Sleep(time.Millisecond) // As in Salt's single loop, a subscriber that connected earlier is served first.
	var f frame
	for decoder := msgpack.NewDecoder(conn); decoder.Decode(&f) == nil; {
		m.publish(f.Body)
	}
}

func (m *Minion) fire(tag string, data fields) {
	m.publish(append([]byte(tag+"\n\n"), pack(data)...))
}

func (m *Minion) publish(body []byte) {
	m.awaitThaw()
	message := pack(frame{Body: body})
	m.publishing.Lock()
	m.subscribers = slices.DeleteFunc(m.subscribers, func(conn net.Conn) bool {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, err := conn.Write(message)
		if err != nil {
			_ = conn.Close()
		}
		return err != nil
	})
	m.publishing.Unlock()

	tag, packed, _ := bytes.Cut(body, []byte("\n\n"))
	var data struct {
		Master string `msgpack:"master"`
	}
	if msgpack.Unmarshal(packed, &data) == nil {
		m.handle(string(tag), data.Master)
	}
}
