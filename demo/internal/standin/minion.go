package standin

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/internal/list"
	"saltlink/probes/bus"
	"saltlink/probes/config"
)

// Minion is a failover minion. It must be alone in its process, whose sockets are how its link is seen.
type Minion struct {
	freezer
	options config.Link
	masters []string // as configured
	install string
	log     *os.File

	// edits holds the jobs that were replaced over the bus since the last switch, by name.
	edits sync.Map

	publishing  sync.Mutex
	subscribers []net.Conn

	mu      sync.Mutex
	order   []string // the masters, in the order of the latest attempt
	current string   // the master last attached to
	link    *link    // nil while it is attached to none
}

// StartMinion runs the minion of a config directory in the background. install is the root of its Salt installation.
func StartMinion(configDir, install string) (*Minion, error) {
	loaded := config.Load(configDir, config.Installation{SaltVersion: Release})
	if loaded.Problem != nil {
		return nil, errors.New(loaded.Problem.Message)
	}
	o := loaded.Link
	log, err := os.OpenFile(o.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	m := &Minion{options: o, install: install, log: log}
	m.masters = list.Map(o.Masters, func(master config.Master) string { return master.Host })
	m.logf("INFO", "Setting up the Salt Minion %q", o.ID)
	m.logf("INFO", "Starting up the Salt Minion")
	err = errors.Join(
		m.listen(bus.MinionAddress(o.ID, o.SockDir, o.HashType, o.IPCMode, o.TCPPubPort, o.TCPPullPort)),
		os.WriteFile(o.PIDFile, []byte(strconv.Itoa(os.Getpid())), 0o600))
	if err != nil {
		return nil, err
	}
	go m.attach(m.masters)
	go every(o.AliveInterval, m.checkAlive)
	if o.Failback {
		go every(o.FailbackInterval, m.checkFirstMaster)
	}
	return m, nil
}

func (m *Minion) state() (string, *link) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.current, m.link
}

// eventData is what the minion reads of an event.
type eventData struct {
	Master string `msgpack:"master"`
	Func   string `msgpack:"func"`
	Reload struct {
		Jobs map[string]msgpack.RawMessage `msgpack:"schedule"`
	} `msgpack:"schedule"`
}

func (m *Minion) handle(tag string, o eventData) {
	switch current, _ := m.state(); {
	case current == "": // Salt handles no event before its first sign-in.
	case tag == "manage_schedule" && o.Func == "reload":
		for name, job := range o.Reload.Jobs {
			m.edits.Store(name, job)
		}
	case tag == "manage_schedule" && o.Func == "list":
		m.fire("/salt/minion/minion_schedule_list_complete",
			fields{"complete": true, "schedule": m.schedule(current)})
	case tag == "__master_disconnected" && o.Master == current:
		m.leave(false)
	case tag == "__master_failback" && o.Master == m.masters[0]:
		m.leave(true)
	}
}

// leave drops the link before it knows whether another master will have it, as Salt does.
func (m *Minion) leave(failback bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.link == nil {
		return
	}
	m.link.close()
	m.link = nil
	m.logf("INFO", "Connection to master %s lost", m.current)
	order := m.masters
	if !failback {
		m.logf("INFO", "Moving possibly failed master %s to the end of the list of masters", m.current)
		order = append(list.Where(m.order, func(name string) bool { return name != m.current }), m.current)
	}
	go m.attach(order)
}

func (m *Minion) attach(order []string) {
	for ; ; time.Sleep(m.options.AcceptanceWait) {
		for _, name := range order {
			if l, err := m.connect(name); err == nil {
				m.attached(order, name, l)
				return
			}
			m.logf("INFO", "Master %s could not be reached, trying next master (if any)", name)
		}
	}
}

func (m *Minion) attached(order []string, name string, l *link) {
	m.mu.Lock()
	if m.current != "" {
		m.logf("INFO", "Re-initialising subsystems for new master %s", name)
	}
	m.edits.Clear()
	m.order, m.current, m.link = order, name, l
	m.logf("INFO", "Minion is ready to receive requests!")
	m.mu.Unlock()
	m.fire("__master_connected", fields{"master": name})
	m.serve(l)
}

func (m *Minion) logf(level, format string, args ...any) {
	stamp := time.Now().Format("2006-01-02 15:04:05,000")
	fmt.Fprintf(m.log, "%s [salt.minion      :284 ][%-8s][%d] %s\n", stamp, level, os.Getpid(),
		fmt.Sprintf(format, args...))
}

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
	var data eventData
	if msgpack.Unmarshal(packed, &data) == nil {
		m.handle(string(tag), data)
	}
}
