package standin

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// Where an installation keeps Salt's files.
const (
	Package   = "lib/python3.11/site-packages/salt"
	WinStatus = Package + "/modules/win_status.py"
)

func every(interval time.Duration, job func()) {
	if interval > 0 {
		for range time.Tick(interval) {
			job()
		}
	}
}

func (m *Minion) schedule(current string) fields {
	jobs := fields{}
	if seconds := m.options.AliveInterval.Seconds(); seconds > 0 {
		jobs["__master_alive_"+current] = fields{
			"function": "status.master", "seconds": seconds, "kwargs": fields{"master": current, "connected": true},
		}
	}
	if first := m.masters[0]; m.options.Failback && current != first {
		jobs["__master_failback"] = fields{
			"function": "status.ping_master", "seconds": m.options.FailbackInterval.Seconds(),
			"kwargs": fields{"master": first},
		}
	}
	return jobs
}

// checkAlive is status.master: it sends nothing, and compares one end of the socket with the minion's own publish_port.
func (m *Minion) checkAlive() {
	current, l := m.state()
	if l == nil {
		return
	}
	end := l.publish.RemoteAddr()
	if m.checksLocalEnd() {
		end = l.publish.LocalAddr()
	}
	if l.closed.Load() || end.String() != net.JoinHostPort(current, strconv.Itoa(m.options.PublishPort)) {
		m.fire("__master_disconnected", fields{"master": current})
	}
}

// checksLocalEnd reads the installed module at each check, as Salt's jobs do, so a patch needs no restart.
func (m *Minion) checksLocalEnd() bool {
	if len(m.options.ModuleDirs) == 0 {
		return false
	}
	module, _ := os.ReadFile(filepath.Join(m.install, WinStatus))
	return bytes.Contains(module, []byte("conn.laddr.port"))
}

// checkFirstMaster is status.ping_master.
func (m *Minion) checkFirstMaster() {
	first := m.masters[0]
	if current, l := m.state(); l == nil || current == first {
		return
	}
	if conn, _, err := m.greet(first); err == nil {
		_ = conn.Close()
		m.fire("__master_failback", fields{"master": first})
	}
}
