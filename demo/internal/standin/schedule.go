package standin

import (
	"bytes"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/vmihailenco/msgpack/v5"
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

// saltTime is a local time as Salt packs it.
type saltTime struct{ time.Time }

const saltTimeLayout = "20060102T15:04:05.000000"

func init() { msgpack.RegisterExt(78, (*saltTime)(nil)) }

func (t *saltTime) MarshalMsgpack() ([]byte, error) { return []byte(t.Format(saltTimeLayout)), nil }

func (t *saltTime) UnmarshalMsgpack(text []byte) (err error) {
	t.Time, err = time.ParseInLocation(saltTimeLayout, string(text), time.Local)
	return err
}

func (m *Minion) schedule(current string) fields {
	jobs := fields{"__mine_interval": fields{"function": "mine.update", "minutes": 60}}
	add := func(name, function string, every time.Duration, kwargs fields) {
		jobs[name] = fields{
			"function": function, "seconds": every.Seconds(), "kwargs": kwargs,
			"_next_fire_time": &saltTime{time.Now()},
		}
		if edited, found := m.edits.Load(name); found {
			jobs[name] = edited
		}
	}
	if every := m.options.AliveInterval; every > 0 {
		add("__master_alive_"+current, "status.master", every, fields{"master": current, "connected": true})
	}
	if first := m.masters[0]; m.options.Failback && current != first {
		add("__master_failback", "status.ping_master", m.options.FailbackInterval, fields{"master": first})
	}
	return jobs
}

// isOff tells that an order on the bus has switched the job off, or postponed it.
func (m *Minion) isOff(name string) bool {
	var job struct {
		Enabled *bool     `msgpack:"enabled"`
		Next    *saltTime `msgpack:"_next_fire_time"`
	}
	edited, found := m.edits.Load(name)
	return found && msgpack.Unmarshal(edited.(msgpack.RawMessage), &job) == nil &&
		(job.Enabled != nil && !*job.Enabled || job.Next != nil && job.Next.After(time.Now()))
}

// checkAlive is status.master: it sends nothing, and compares one end of the socket with the minion's own publish_port.
func (m *Minion) checkAlive() {
	current, l := m.state()
	if l == nil || m.isOff("__master_alive_"+current) {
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
	if current, l := m.state(); l == nil || current == first || m.isOff("__master_failback") {
		return
	}
	if conn, _, err := m.greet(first); err == nil {
		_ = conn.Close()
		m.fire("__master_failback", fields{"master": first})
	}
}
