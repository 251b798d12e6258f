//go:build linux

package lab

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// This file makes the faults that leave the daemon's sockets looking healthy. Each returns the function that ends it.

var (
	localPort = regexp.MustCompile(`^\S+\s+\S+\s+\S+:(\d+)\s`)
	ownerPID  = regexp.MustCompile(`pid=(\d+),`)
)

// Filter adds an nftables rule for the packets that arrive at the host.
// One for packets that leave would be no firewall on the way: the kernel tells the sender.
func (h *Host) Filter(rule string) (undo func()) {
	h.filters++
	table := fmt.Sprint("inet fault", h.filters)
	h.Run("nft", "table "+table+" { chain in { type filter hook input priority 0; iif "+device+" "+rule+"; }; }")
	return func() { h.Run("nft", "delete table "+table) }
}

// PortsTo lists the local ports of the daemon's connections to that port of a master.
func (m *Minion) PortsTo(port int) []string {
	var ports []string
	for line := range strings.Lines(m.Host.Run("ss", "-Htnp", "state", "established", fmt.Sprint("dport = :", port))) {
		if strings.Contains(line, fmt.Sprintf("pid=%d,", m.Pid())) {
			ports = append(ports, localPort.FindStringSubmatch(line)[1])
		}
	}
	return ports
}

// Forget drops the daemon's present connections to that port of a master, as a firewall does. New ones pass.
func (m *Minion) Forget(port int) (undo func()) {
	ports := strings.Join(m.PortsTo(port), ", ")
	here := m.Host.Filter("tcp dport { " + ports + " } drop")
	there := m.lab.MasterHost.Filter("tcp sport { " + ports + " } drop")
	return func() { here(); there() }
}

// StallPublisher stops the process that listens on the publish port.
func (m *Master) StallPublisher() (undo func()) {
	listener := m.Host.Run("ss", "-Htlnp", fmt.Sprintf("src [%s]:%d", m.Address, m.RequestPort-1))
	signal := func(signal syscall.Signal) {
		for _, owner := range ownerPID.FindAllStringSubmatch(listener, -1) {
			pid, _ := strconv.Atoi(owner[1])
			m.lab.must(syscall.Kill(pid, signal))
		}
	}
	signal(syscall.SIGSTOP)
	return func() { signal(syscall.SIGCONT) }
}

// CacheDir is the minion's cachedir.
func (m *Minion) CacheDir() string { return filepath.Join(m.Root, "var/cache/salt/minion") }

// InDaemonsMounts runs a shell script where the daemon's mounts are seen, with $1 as the directory of its jobs.
// What it mounts ends with the daemon.
func (m *Minion) InDaemonsMounts(script string) {
	m.lab.t.Helper()
	m.lab.run("nsenter", "-m", "-t", strconv.Itoa(m.Pid()), "sh", "-ec", script, "sh", m.CacheDir()+"/proc")
}

// LeaveDescriptors lowers the daemon's limit of open files to so many above those that it has open.
func (m *Minion) LeaveDescriptors(left int) (undo func()) {
	pid := m.Pid()
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	m.lab.must(err)
	var old unix.Rlimit
	m.lab.must(unix.Prlimit(pid, unix.RLIMIT_NOFILE, nil, &old))
	m.lab.must(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(len(open) + left), Max: old.Max}, nil))
	return func() { m.lab.must(unix.Prlimit(pid, unix.RLIMIT_NOFILE, &old, nil)) }
}

// SetClock puts the clock of a master with OwnClock so many seconds ahead of the host's.
func (m *Master) SetClock(seconds int) {
	m.lab.write(m.clockFile()+".new", fmt.Sprintf("%+d\n", seconds), 0o644)
	m.lab.must(os.Rename(m.clockFile()+".new", m.clockFile()))
}

func (m *Master) clockFile() string { return filepath.Join(m.Root, "clock", "ahead") }

//go:embed clock.py
var clockScript string

// ownClock gives the environment in which Python reads the time through the master's file.
func (m *Master) ownClock() []string {
	dir := filepath.Dir(m.clockFile())
	m.lab.write(filepath.Join(dir, "sitecustomize.py"), clockScript, 0o644)
	m.SetClock(0)
	return []string{"PYTHONPATH=" + dir}
}

// LosePackets drops that share, in percent, of the packets in each direction between the minion and its masters.
func (m *Minion) LosePackets(percent int) (undo func()) {
	rule := fmt.Sprintf("meta l4proto tcp numgen random mod 100 < %d drop", percent)
	here, there := m.Host.Filter(rule), m.lab.MasterHost.Filter(rule)
	return func() { here(); there() }
}

// DelayAReturn loses the packets of one job's return, which the kernel sends again only after 6 s or more.
// A lossy network does that now and then.
func (m *Minion) DelayAReturn(from *Master) {
	m.Host.ip("route", "replace", from.Address, "dev", device, "rto_min", "6s")
	defer m.lab.MasterHost.Filter(fmt.Sprintf("tcp dport %d tcp flags & psh == psh drop", from.RequestPort))()
	_, err := from.Publish(m.ID, "test.ping")
	m.lab.must(err)
	Eventually(m.lab.t, "the return was sent twice", func() bool {
		return strings.Contains(m.Host.Run("ss", "-Htni", fmt.Sprint("dport = :", from.RequestPort)), " retrans:1/")
	})
}
