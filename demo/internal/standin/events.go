package standin

import (
	"bytes"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/probes/bus"
)

// eventBus is the minion's event bus, in 3006.9's framing.
type eventBus struct {
	handle      func(tag, master string)
	mu          sync.Mutex // also held while the minion is frozen
	subscribers []net.Conn
}

type frame struct {
	Head struct{} `msgpack:"head"`
	Body []byte   `msgpack:"body"`
}

func (b *eventBus) listen(address bus.Address) error {
	for end, serve := range map[string]func(net.Conn){address.Pub: b.subscribe, address.Pull: b.pull} {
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

func (b *eventBus) subscribe(conn net.Conn) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.subscribers = append(b.subscribers, conn)
}

func (b *eventBus) pull(conn net.Conn) {
	defer conn.Close()
	time.Sleep(time.Millisecond) // As in Salt's single loop, a subscriber that connected earlier is served first.
	var f frame
	for decoder := msgpack.NewDecoder(conn); decoder.Decode(&f) == nil; {
		b.publish(f.Body)
	}
}

func (b *eventBus) fire(tag string, data fields) {
	b.publish(append([]byte(tag+"\n\n"), pack(data)...))
}

func (b *eventBus) publish(body []byte) {
	message := pack(frame{Body: body})
	b.mu.Lock()
	b.subscribers = slices.DeleteFunc(b.subscribers, func(conn net.Conn) bool {
		_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
		_, err := conn.Write(message)
		if err != nil {
			_ = conn.Close()
		}
		return err != nil
	})
	b.mu.Unlock()

	tag, packed, _ := bytes.Cut(body, []byte("\n\n"))
	var data struct {
		Master string `msgpack:"master"`
	}
	if msgpack.Unmarshal(packed, &data) == nil {
		b.handle(string(tag), data.Master)
	}
}

// awaitThaw returns at once unless the minion is frozen.
func (b *eventBus) awaitThaw() {
	b.mu.Lock()
	defer b.mu.Unlock()
}
