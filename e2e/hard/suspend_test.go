//go:build linux

package hard

import (
	byteorder "encoding/binary"
	"fmt"
	"maps"
	"math"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
	"saltlink/probes/bus"
	"saltlink/probes/config"
)

// trafficMB is how much passes over the bus while a subscriber does not read.
const trafficMB = 40

// event is a frame of Salt's bus, without a length.
func event(tag string, data map[string]any) []byte {
	packed, _ := msgpack.Marshal(data)
	frame, _ := msgpack.Marshal(struct {
		Head struct{} `msgpack:"head"`
		Body []byte   `msgpack:"body"`
	}{Body: append([]byte(tag+"\n\n"), packed...)})
	return frame
}

func busOf(configDir string) bus.Address {
	o := config.Load(configDir, config.Installation{}).Link
	return bus.MinionAddress(o.ID, o.SockDir, o.HashType, o.IPCMode, 0, 0)
}

// busyMinion is a real minion whose bus can be given traffic.
type busyMinion struct {
	*lab.Minion
	release string
	address bus.Address
	client  *bus.Client

	ownSubscriptions map[string]bool
}

// growth sends the traffic, no faster than the minion's own loop takes it, and returns by how many megabytes the daemon
// has grown.
func (m busyMinion) growth(t *testing.T) float64 {
	t.Helper()
	before := megabytes(t, m.Pid(), "VmRSS")
	frame := event("test/traffic", map[string]any{"return": strings.Repeat("x", 50_000)})
	if m.release != lab.Oldest {
		frame = append(byteorder.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
	}
	pull, err := net.Dial("unix", m.address.Pull)
	must(t, err)
	defer pull.Close()
	for range trafficMB {
		for range 20 {
			_, err := pull.Write(frame)
			must(t, err)
		}
		lab.Eventually(t, "the minion's event loop answers",
			func() bool { return m.client.Schedule(t.Context()).Listed })
	}
	grown := megabytes(t, m.Pid(), "VmRSS") - before
	t.Logf("the minion grew by %.1f MB over %d MB of events", grown, trafficMB)
	return grown
}

// growsBy sends traffic until the mean growth of the rounds lies between least and most, since a young minion grows
// by itself. The size of 3007.16 tells nothing: with no other subscriber it can gather over 200 MB of garbage.
func (m busyMinion) growsBy(t *testing.T, least, most float64) bool {
	t.Helper()
	for rounds, total := 1.0, 0.0; rounds <= 12; rounds++ {
		if total += m.growth(t); m.release == "3007.16" || least <= total/rounds && total/rounds <= most {
			return true
		}
	}
	return false
}

func (m busyMinion) wantNothingKept(t *testing.T) {
	t.Helper()
	if !m.growsBy(t, math.Inf(-1), trafficMB/3) {
		t.Error("the minion buffers for the console")
	}
	lab.Eventually(t, "no event waits for the console", func() bool { return !m.holdsEvents(t, m.Host.Command) })
}

// A host runs commands in its network namespace. A connection to the bus is listed in that of its subscriber.
type host func(name string, args ...string) *exec.Cmd

// subscriptions maps each of a host's connections to the bus, but for the minion's own, to whether events wait in it.
func (m busyMinion) subscriptions(t *testing.T, on host) map[string]bool {
	table, err := on("ss", "-Hxn", "src", m.address.Pub).Output()
	must(t, err)
	unread := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		fields := strings.Fields(line)
		sendQueue, inode := fields[3], fields[5]
		if _, own := m.ownSubscriptions[inode]; !own {
			unread[inode] = sendQueue != "0"
		}
	}
	return unread
}

// holdsEvents is true while a subscriber lags. Salt buffers only what no longer fits into the socket.
func (m busyMinion) holdsEvents(t *testing.T, on host) bool {
	return slices.Contains(slices.Collect(maps.Values(m.subscriptions(t, on))), true)
}

func TestAConsoleThatDoesNotRunCostsTheMinionNothing(t *testing.T) {
	t.Parallel()
	for _, release := range lab.Pick([]string{lab.Oldest}, []string{lab.Oldest, "3006.29", "3007.16", lab.Newest}) {
		t.Run(release, func(t *testing.T) {
			l := lab.Start(t, lab.Spec{Release: release, Masters: lab.Masters(1),
				Minions: []lab.MinionSpec{{Mode: lab.Single}}})
			m := busyMinion{Minion: l.Minion, release: release, address: busOf(l.Minion.ConfigDir)}
			m.client = bus.Open(m.address, bus.Options{SaltVersion: release})
			defer m.client.Close()
			m.growth(t) // The first traffic makes any minion grow.
			m.ownSubscriptions = m.subscriptions(t, m.Host.Command)
			m.suspendConsole(t)
			// This comes last, since Python keeps the memory, which would hide later growth.
			t.Run("a plain subscriber that does not read", func(t *testing.T) {
				deaf, err := net.Dial("unix", m.address.Pub)
				must(t, err)
				defer deaf.Close()
				if !m.growsBy(t, trafficMB/2, math.Inf(1)) || !m.holdsEvents(t, exec.Command) {
					t.Error("the minion does not buffer, so this test shows nothing")
				}
			})
			l.Masters[0].WaitPing(l.Minion)
		})
	}
}

func (m busyMinion) suspendConsole(t *testing.T) {
	subscribed := func() bool { return len(m.subscriptions(t, m.Host.Command)) > 0 }
	command := m.Command()
	// With -m the shell gives the console a process group, as an operator's does.
	job := exec.Command("sh", append([]string{"-mc", `"$@"; while read -r _; do fg; done`, "sh"}, command.Args...)...)
	job.Env = command.Env
	term := terminal.Start(t, job, 80, 24)
	term.Wait("connected")
	console := awaitWatchedConsole(t, job.Process.Pid)

	t.Run("its terminal has stalled", func(t *testing.T) {
		tty, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", job.Process.Pid), os.O_WRONLY|syscall.O_NOCTTY, 0)
		must(t, err)
		defer tty.Close()
		must(t, unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOOFF))
		term.Type("21")
		m.wantNothingKept(t)
		must(t, unix.IoctlSetInt(int(tty.Fd()), unix.TCXONC, unix.TCOON))
	})
	for _, way := range []struct {
		name string
		stop func()
	}{
		{"Ctrl-Z", func() { term.Type(terminal.CtrlZ) }},
		{"SIGSTOP", func() { _ = syscall.Kill(-console, syscall.SIGSTOP) }},
	} {
		t.Run(way.name, func(t *testing.T) {
			way.stop()
			lab.Eventually(t, "the minion has lost the subscriber", func() bool { return !subscribed() })
			m.wantNothingKept(t)
			// A console that was given no warning has left the terminal raw, where only a line feed ends the shell's
			// read.
			term.Type("\n")
			lab.Eventually(t, "the console has subscribed again", subscribed)
			term.Type("2")
			term.Wait("ESTABLISHED")
			term.Type("1")
			term.WaitGone("ESTABLISHED")
			awaitWatchedConsole(t, job.Process.Pid)
		})
	}
	term.Type("q")
	lab.Eventually(t, "the console has gone", func() bool { return !subscribed() })
}

// awaitWatchedConsole returns the pid of the shell's child, once that has its watchdog.
func awaitWatchedConsole(t *testing.T, shell int) (console int) {
	lab.Eventually(t, "the console has a watchdog", func() bool {
		jobs, _ := (&process.Process{Pid: int32(shell)}).Children()
		for _, job := range jobs {
			helpers, _ := job.Children()
			for _, helper := range helpers {
				if line, _ := helper.Cmdline(); line == "saltlink-watchdog" {
					console = int(job.Pid)
				}
			}
		}
		return console != 0
	})
	return console
}
