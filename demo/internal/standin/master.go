package standin

import (
	"bufio"
	"crypto"
	"crypto/rsa"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
)

type KeyState int

// The states of a key. A master accepts every key that it was not told about.
const (
	Accepted KeyState = iota
	Pending
	Rejected
)

// Master answers pings and sign-ins on its request port, and holds the minions' links on its publish port.
type Master struct {
	// Name is the loopback address by which minions name it.
	Name string

	freezer
	// ports are publish ports, each with its request port just above, as Salt's are.
	ports []uint16
	key   Key

	mu          sync.Mutex
	open        map[io.Closer]bool
	keys        map[string]KeyState
	subscribers map[string]*subscriber
	starts      map[string]int
	probes      atomic.Int64
}

// subscriber is a minion's link, with the jobs that have come back over it.
type subscriber struct {
	net.Conn
	returns chan struct{}
}

type request struct {
	Load struct {
		Cmd   string `msgpack:"cmd"`
		ID    string `msgpack:"id"`
		Nonce string `msgpack:"nonce"`
	} `msgpack:"load"`
}

func NewMaster(address netip.Addr, ports []uint16, key Key) *Master {
	return &Master{
		Name: address.String(), ports: ports, key: key,
		open: map[io.Closer]bool{}, keys: map[string]KeyState{}, subscribers: map[string]*subscriber{},
		starts: map[string]int{},
	}
}

// listenSoon waits for a port that has just been closed: a child of this process holds a copy of each socket until it
// runs its own program.
func listenSoon(address string) (net.Listener, error) {
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		listener, err := net.Listen("tcp", address)
		if !errors.Is(err, syscall.EADDRINUSE) || time.Now().After(deadline) {
			return listener, err
		}
	}
}

// Start opens the master's ports, at first or after Kill.
func (m *Master) Start() error {
	services := map[uint16]func(net.Conn){}
	for _, port := range m.ports {
		services[port], services[port+1] = m.serveSubscriber, m.serveRequests
	}
	for port, serve := range services {
		listener, err := listenSoon(net.JoinHostPort(m.Name, fmt.Sprint(port)))
		if err != nil {
			return err
		}
		m.locked(func() { m.open[listener] = true })
		go acceptAll(listener, func(conn net.Conn) {
			defer m.drop(conn)
			m.locked(func() {
				if m.open[conn] = true; !m.open[listener] {
					_ = conn.Close()
				}
			})
			serve(conn)
		})
	}
	return nil
}

// Kill closes every socket, as the end of the process would.
func (m *Master) Kill() {
	m.locked(func() {
		for socket := range m.open {
			_ = socket.Close()
		}
		clear(m.open)
	})
	m.Thaw()
}

// SetKey files a minion's key. It counts from the next sign-in.
func (m *Master) SetKey(id string, state KeyState) { m.locked(func() { m.keys[id] = state }) }

func (m *Master) Starts(id string) (n int) {
	m.locked(func() { n = m.starts[id] })
	return n
}

func (m *Master) Probes() int { return int(m.probes.Load()) }

// Ping reports whether a job for the minion comes back in time: the truth about a link.
func (m *Master) Ping(id string, timeout time.Duration) bool {
	var s *subscriber
	m.locked(func() { s = m.subscribers[id] })
	if s == nil || m.frozen.Load() != nil {
		return false
	}
	select {
	case <-s.returns: // The late return of an earlier job.
	default:
	}
	if _, err := s.Write([]byte{1}); err != nil {
		return false
	}
	select {
	case _, open := <-s.returns:
		return open
	case <-time.After(timeout):
		return false
	}
}

func (m *Master) locked(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *Master) drop(conn net.Conn) {
	_ = conn.Close()
	m.locked(func() { delete(m.open, conn) })
}

// DropLink makes the master's end deaf to the minion's present link, as a firewall does. It needs Linux.
func (m *Master) DropLink(id string) {
	m.locked(func() {
		if s := m.subscribers[id]; s != nil {
			deafen(s.Conn.(*net.TCPConn))
		}
	})
}

// greeting is the first byte that a ZeroMQ publisher sends.
const greeting = 0xff

// serveSubscriber learns who subscribed. saltlink reads only the greeting, so the rest need not be Salt's.
func (m *Master) serveSubscriber(conn net.Conn) {
	m.awaitThaw()
	_, _ = conn.Write([]byte{greeting})
	input := bufio.NewReaderSize(conn, 256)
	line, err := input.ReadSlice('\n')
	if err != nil {
		return
	}
	id, s := strings.TrimSpace(string(line)), &subscriber{conn, make(chan struct{}, 1)}
	m.locked(func() { m.starts[id], m.subscribers[id] = m.starts[id]+1, s })
	defer close(s.returns)
	for _, err := input.ReadByte(); err == nil; _, err = input.ReadByte() {
		select {
		case s.returns <- struct{}{}:
		default:
		}
	}
	m.awaitThaw()
}

func (m *Master) serveRequests(conn net.Conn) {
	defer func() { _ = recover() }() // zmq4 panics on some nonsense, and any local program may connect.
	m.awaitThaw()
	z, err := zmq4.Open(conn, null.Security(), zmq4.Router, nil, true, nil)
	for err == nil {
		var r request
		if err = receive(z, &r); err == nil {
			m.awaitThaw()
			err = send(z, m.answer(r, conn.LocalAddr().(*net.TCPAddr).Port-1))
		}
	}
}

func (m *Master) answer(r request, publishPort int) fields {
	if r.Load.Cmd != "_auth" {
		m.probes.Add(1)
		return fields{"cmd": r.Load.Cmd}
	}
	var state KeyState
	m.locked(func() { state = m.keys[r.Load.ID] })
	verdict := fields{"ret": state == Pending, "nonce": r.Load.Nonce}
	if state == Accepted {
		verdict = fields{"pub_key": m.key.Public, "publish_port": publishPort, "nonce": r.Load.Nonce}
	}
	load := pack(verdict)
	sum := sha1.Sum(load)
	signature, _ := rsa.SignPKCS1v15(nil, m.key.private, crypto.SHA1, sum[:]) // It fails only for a bad key.
	return fields{"enc": "clear", "load": load, "sig": signature}
}
