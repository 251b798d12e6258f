package bus

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"go.uber.org/goleak"

	"saltlink/probes/internal/wire"
)

const patience = time.Minute

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// daemon is a mock bus that echoes what it is sent.
type daemon struct {
	addr      Address
	in, out   framing
	handle    func(d *daemon, tag string) (echo bool)
	listeners [2]net.Listener
	misframed atomic.Int32 // what real Salt would log as an error
	loop      sync.RWMutex // locked while frozen

	mu          sync.Mutex
	subscribers []net.Conn
	tags        []string
}

func unixAddress(t *testing.T) Address {
	dir, err := os.MkdirTemp("", "bus") // t.TempDir can be too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return MinionAddress("web01", dir, "", "", 0, 0)
}

func (d *daemon) start(t *testing.T) *daemon {
	if d.addr.Network == "" {
		d.addr = Address{Network: "tcp", Pub: "127.0.0.1:0", Pull: "127.0.0.1:0"}
	}
	for i, end := range []*string{&d.addr.Pub, &d.addr.Pull} {
		l, err := net.Listen(d.addr.Network, *end)
		if err != nil {
			t.Fatal(err)
		}
		d.listeners[i], *end = l, l.Addr().String()
	}
	go accept(d.listeners[0], func(c net.Conn) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.subscribers = append(d.subscribers, c)
	})
	go accept(d.listeners[1], func(c net.Conn) { go d.pull(c) })
	t.Cleanup(d.stop)
	return d
}

func accept(l net.Listener, use func(net.Conn)) {
	for c, err := l.Accept(); err == nil; c, err = l.Accept() {
		use(c)
	}
}

func (d *daemon) stopListening() {
	for _, l := range d.listeners {
		_ = l.Close()
	}
}

func (d *daemon) stop() {
	d.stopListening()
	d.each(func(c net.Conn) { _ = c.Close() })
}

func (d *daemon) each(use func(net.Conn)) (n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, c := range d.subscribers {
		use(c)
	}
	return len(d.subscribers)
}

// client returns a client that the daemon has accepted.
func (d *daemon) client(t *testing.T, version string) *Client {
	c := Open(d.addr, Options{SaltVersion: version})
	t.Cleanup(c.Close)
	d.awaitSubscriber(t, c)
	return c
}

func (d *daemon) awaitSubscriber(t *testing.T, c *Client) {
	next(t, c, Subscribed)
	eventually(t, func() bool { return d.each(func(net.Conn) {}) > 0 })
}

func (d *daemon) pull(c net.Conn) {
	defer c.Close()
	start := make([]byte, 4)
	if _, err := io.ReadFull(c, start); err != nil {
		return
	}
	d.loop.RLock()
	defer d.loop.RUnlock()
	var src io.Reader = c
	switch isBare := start[0] == bareStart; {
	case isBare && d.in == bare:
		src = io.MultiReader(bytes.NewReader(start), c)
	case isBare:
		src = new(bytes.Buffer)
	case d.in == bare:
		d.misframed.Add(1)
		return
	}
	var frame struct {
		Body []byte `msgpack:"body"`
	}
	if msgpack.NewDecoder(src).Decode(&frame) == nil {
		d.receive(frame.Body)
	}
	_, _ = io.Copy(io.Discard, c)
}

func (d *daemon) receive(body []byte) {
	tag, data, _ := bytes.Cut(body, []byte(tagEnd))
	d.mu.Lock()
	d.tags = append(d.tags, string(tag))
	d.mu.Unlock()
	if d.handle == nil || d.handle(d, string(tag)) {
		var fields wire.Fields
		_ = msgpack.Unmarshal(data, &fields)
		d.fire(string(tag), fields)
	}
	if string(tag) == tagListRequest {
		d.list()
	}
}

func (d *daemon) list() {
	if d.handle != nil {
		return
	}
	var both []byte
	for _, name := range []string{"m2", "m1"} {
		both = append(both, d.out.encode(tagList, wire.Fields{"complete": true, "schedule": wire.Fields{
			"__master_alive_" + name: wire.Fields{
				"function": "status.master", "seconds": 30, "kwargs": wire.Fields{"master": name, "connected": true},
			},
			"__mine_interval": wire.Fields{"function": "mine.update", "minutes": 60, "enabled": false},
			"backup":          wire.Fields{"function": "cmd.run", "kwargs": wire.Fields{"master": "hunter2"}},
			"enabled":         true,
		}})...)
	}
	d.write(both)
}

func (d *daemon) fire(tag string, data wire.Fields) { d.write(d.out.encode(tag, data)) }

func (d *daemon) write(b []byte) { d.each(func(c net.Conn) { _, _ = c.Write(b) }) }

// fireHuge writes a job return of the given size without holding it.
func (d *daemon) fireHuge(size int) {
	start := binary.BigEndian.AppendUint32([]byte("\x82\xa4head\x80\xa4body\xc6"), uint32(size))
	if d.out == prefixed {
		start = append(binary.BigEndian.AppendUint32(nil, uint32(len(start)+size)), start...)
	}
	d.write(start)
	chunk := make([]byte, 1<<20)
	copy(chunk, "salt/job/1/ret/web01\n\n")
	for ; size > 0; size -= len(chunk) {
		d.write(chunk)
	}
}

func (d *daemon) count(tag string) (n int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, seen := range d.tags {
		if seen == tag {
			n++
		}
	}
	return n
}

func next(t *testing.T, c *Client, kind Kind) Event {
	t.Helper()
	for timeout := time.After(patience); ; {
		select {
		case e := <-c.Events():
			if e.Kind == kind {
				return e
			}
		case <-timeout:
			t.Fatalf("no %s event came", kind)
		}
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	for tick, timeout := time.Tick(time.Millisecond), time.After(patience); !condition(); {
		select {
		case <-tick:
		case <-timeout:
			t.Fatal("the condition never held")
		}
	}
}

func within(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}
