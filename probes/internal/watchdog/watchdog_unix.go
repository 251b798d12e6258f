//go:build unix

package watchdog

import (
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
)

const (
	// grace spares a command that ends at once the cost of a child.
	grace     = 200 * time.Millisecond
	heartbeat = time.Second
)

// parent is this process's side. Its lock guards all its fields.
var parent struct {
	sync.Mutex
	guarded map[order]syscall.Conn
	count   uint64
	child   *child
	timer   *time.Timer
}

// Guard has conn shut down if this process is stopped for more than a few seconds. Call release when conn is closed,
// since the child's copy keeps it open until then. Where no child can be started, conn goes unguarded.
func Guard(conn syscall.Conn) (release func()) {
	parent.Lock()
	defer parent.Unlock()
	parent.count++
	var name order
	for i := range name {
		name[i] = byte(parent.count >> (8 * i))
	}
	if parent.guarded == nil {
		parent.guarded, parent.timer = map[order]syscall.Conn{}, time.AfterFunc(grace, beat)
	}
	parent.guarded[name] = conn
	parent.child.send(name, conn)
	return func() { forget(name) }
}

func forget(name order) {
	parent.Lock()
	defer parent.Unlock()
	delete(parent.guarded, name)
	parent.child.send(name, nil)
	if len(parent.guarded) == 0 {
		parent.timer.Stop()
		parent.child.end()
		parent.guarded, parent.child = nil, nil
	}
}

// beat gives a sign of life, and replaces a child that has gone.
func beat() {
	parent.Lock()
	defer parent.Unlock()
	if parent.guarded == nil {
		return
	}
	if parent.child.send(order{}, nil); parent.child == nil || parent.child.failed {
		parent.child.end()
		parent.child = start()
		for name, conn := range parent.guarded {
			parent.child.send(name, conn)
		}
	}
	parent.timer.Reset(heartbeat)
}

// child's methods do nothing on nil.
type child struct {
	process *os.Process
	control int
	failed  bool
}

func start() *child {
	self, err := os.Executable()
	if runtime.GOOS == "linux" {
		self, err = "/proc/self/exe", nil // It is there even after an upgrade has replaced the file.
	}
	if err != nil {
		return nil
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil
	}
	defer theirs.Close()
	process, err := os.StartProcess(self, []string{childRole.Name}, &os.ProcAttr{
		Dir: "/", Env: childRole.Env("1"), Files: []*os.File{theirs},
		Sys: &syscall.SysProcAttr{Setsid: true}, // Ctrl-Z stops a whole process group.
	})
	if err != nil {
		_ = syscall.Close(ours)
		return nil
	}
	return &child{process: process, control: ours}
}

func socketPair() (ours int, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, nil, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	// A child that has been stopped must not hold its parent up.
	// Should this fail, it could only after hundreds of orders.
	timeout := syscall.NsecToTimeval(heartbeat.Nanoseconds())
	_ = syscall.SetsockoptTimeval(ends[0], syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &timeout)
	return ends[0], os.NewFile(uintptr(ends[1]), "watchdog"), nil
}

// send gives an order, with the descriptor of conn unless that is nil.
// A connection that has been closed needs no guard.
func (c *child) send(o order, conn syscall.Conn) {
	if c == nil || c.failed {
		return
	}
	if conn == nil {
		c.write(o, nil)
	} else if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { c.write(o, syscall.UnixRights(int(fd))) })
	}
}

func (c *child) write(o order, rights []byte) {
	length, err := syscall.SendmsgN(c.control, o[:], rights, nil, 0)
	c.failed = err != nil || length != len(o)
}

func (c *child) end() {
	if c != nil {
		_ = syscall.Close(c.control)
		_ = c.process.Kill()
		_, _ = c.process.Wait()
	}
}
