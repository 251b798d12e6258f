//go:build linux && wine

package windows

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
	"saltlink/internal/list"
)

const wrongEnd = "alive-check-wrong-end"

func TestWindowsMinion(t *testing.T) {
	t.Parallel()
	for _, release := range lab.Pick([]string{"3006.9"}, []string{"3006.9", "3007.1"}) {
		t.Run(release, func(t *testing.T) {
			m := startMachine(t, release)
			faulty := m.read(m.winStatus())
			if !m.step("it starts", (*machine).waitStarted) {
				return
			}
			m.sameDaemon("it flaps", (*machine).waitFlapping)
			m.sameDaemon("check names the fault", (*machine).checkNamesTheFault)
			m.sameDaemon("history lists the switches", (*machine).historyListsTheSwitches)
			m.sameDaemon("fix stops it", (*machine).fixStopsIt)
			m.sameDaemon("undo brings it back", func(m *machine) {
				if m.act("fix", wrongEnd, "--undo"); !bytes.Equal(m.read(m.winStatus()), faulty) {
					m.t.Fatal("the file is not as it was")
				}
				if lab.Matrix() {
					m.waitFlapping()
				}
			})
			m.step("restart", (*machine).restartGoesThroughTheService)
			m.sameDaemon("failover and failback", (*machine).failoverAndFailback)
			m.sameDaemon("the job path", (*machine).provesThePath)
			m.sameDaemon("console", (*machine).consoleTakesKeys)
			if lab.Matrix() {
				m.sameDaemon("not elevated", (*machine).notElevated)
			}
		})
	}
}

// sameDaemon is a step that the daemon must outlive.
func (m *machine) sameDaemon(name string, scenario func(*machine)) {
	m.step(name, func(m *machine) {
		pid := m.pid()
		if scenario(m); m.pid() != pid {
			m.t.Errorf("the daemon was restarted: pid %d, then %d", pid, m.pid())
		}
	})
}

func (m *machine) waitStarted() {
	lab.Eventually(m.t, "the service's minion is connected", func() bool { return m.Minion.Starts() > 0 })
}

// waitFlapping shows real Salt failing: one start event after another, with nobody's help.
func (m *machine) waitFlapping() {
	for range 2 {
		starts := m.Minion.Starts()
		lab.Eventually(m.t, "the minion drops its connection and makes another", func() bool {
			return m.Minion.Starts() > starts
		})
	}
}

func (m *machine) checkNamesTheFault() {
	var v verdict
	// Every check must name the fault. Only one that comes between two switches has a link to show.
	lab.Eventually(m.t, "a check meets the minion connected", func() bool {
		if v = m.check(); v.run.Code != 2 || v.finding(wrongEnd).Severity != "critical" {
			m.t.Fatal(v.run)
		}
		return v.complete()
	})
	if v.ID != m.Minion.ID || v.SaltVersion != m.Spec.Release || v.Daemon.PID != m.pid() ||
		v.Findings[0].Code != wrongEnd {
		m.t.Errorf("want daemon %d: %v", m.pid(), v.run)
	}
	if got := v.aliveChecks(); got != "salt false, local end false, remote end true" {
		m.t.Errorf("%s: %v", got, v.run)
	}
	m.wantWords(m.saltlink("check"), wrongEnd,
		`C:\Program Files\Salt Project\Salt\Lib\site-packages\salt\modules\win_status.py`, "PowerShell")
}

func (m *machine) historyListsTheSwitches() {
	first, second := m.Masters[0].Name, m.Masters[1].Name
	events := m.history()
	if !slices.Contains(events, event{"failover", first, second}) ||
		!slices.Contains(events, event{"failover", second, first}) {
		m.t.Errorf("want a failover each way: %+v", events)
	}
}

func (m *machine) fixStopsIt() {
	want := bytes.ReplaceAll(m.read(m.winStatus()), []byte("conn.laddr"), []byte("conn.raddr"))
	if m.act("fix", wrongEnd); !bytes.Equal(m.read(m.winStatus()), want) {
		m.t.Error("more or less than the two lines changed")
	}
	// A check that has read the old file may be under way.
	before := m.Minion.Starts()
	starts, since := before, time.Now()
	lab.Eventually(m.t, "three intervals pass without a start event", func() bool {
		if now := m.Minion.Starts(); now != starts {
			starts, since = now, time.Now()
		}
		if starts > before+2 {
			m.t.Fatalf("the minion still flaps: %d more start events", starts-before)
		}
		return time.Since(since) > (3*aliveInterval+2)*time.Second
	})
	var v verdict
	lab.Eventually(m.t, "a deep check has the time to ask", func() bool {
		v = m.check("--deep")
		return v.complete() && v.Masters[0].Key != ""
	})
	if v.finding(wrongEnd).Code != "" || v.aliveChecks() != "salt true, local end false, remote end true" ||
		v.Masters[0].Key != "accepted" {
		m.t.Errorf("%s: %v", v.aliveChecks(), v.run)
	}
}

// restartGoesThroughTheService also gives the minion a usual alive interval. Under Wine a check takes seconds.
func (m *machine) restartGoesThroughTheService() {
	m.act("fix", wrongEnd)
	m.writeCRLF(m.path(rootDir, "conf/minion.d/calm.conf"),
		fmt.Appendf(nil, "master_alive_interval: %d\n", lab.UsualAliveCheck))
	pid := m.pid()
	m.wantWords(m.saltlink("restart", "--dry-run", "--accept", "restart"), "Restart-Service salt-minion")
	if to := m.act("restart", "--accept", "restart"); to != m.Masters[0].Name || m.pid() == pid {
		m.t.Errorf("on %s, pid %d and then %d", to, pid, m.pid())
	}
	m.Masters[0].WaitPing(m.Minion)
}

func (m *machine) failoverAndFailback() {
	m.move("failover", m.Masters[0], m.Masters[1])
	m.move("failback", m.Masters[1], m.Masters[0])
	if !slices.ContainsFunc(m.history(), func(e event) bool { return e.Kind == "action" }) {
		m.t.Error("the history has no action")
	}
	if stored, _ := filepath.Glob(m.path("ProgramData/saltlink/*")); len(stored) == 0 {
		m.t.Error("the store is not under ProgramData")
	}
}

// move waits for a lull itself, since on Windows saltlink cannot see a request under way.
func (m *machine) move(action string, from, to *lab.Master) {
	m.t.Helper()
	from.AwaitLull()
	if landed := m.act(action); landed != to.Name {
		m.t.Fatalf("the %s led to %s", action, landed)
	}
	to.WaitPing(m.Minion)
}

// provesThePath wants each proof that needs no Linux to pass, and to fail with its fault.
func (m *machine) provesThePath() {
	master := m.Masters[0]
	await := func(states, code string) {
		lab.Eventually(m.t, "the path is "+states, func() bool {
			v := m.check()
			return strings.Join(list.Map(v.Path, func(p step) string { return p.State }), " ") == states &&
				(v.run.Code == 0 || v.Findings[0].Code == code)
		})
	}
	await("ok ok ok unproven ok", "")

	undo := master.StallPublisher()
	if master.Ping(m.Minion, 3*time.Second) {
		m.t.Fatal("the fault did not take")
	}
	await("ok ok broken unproven ok", "publisher-stalled")
	undo()
	master.WaitPing(m.Minion)

	undo = m.MasterHost.Filter("meta length > 1400 drop")
	await("ok ok ok unproven broken", "mtu-blackhole")
	undo()

	undo = m.fillCache()
	await("broken ok ok unproven ok", "disk-full")
	undo()
}

// fillCache leads the directory of the jobs to a full file system, which only a helper process has mounted.
func (m *machine) fillCache() (undo func()) {
	const script = `mount -t tmpfs -o size=64k tmpfs "$1"; cat /dev/zero >"$1/full"; exec cat`
	dir, jobs := m.t.TempDir(), m.path(rootDir, "var/cache/salt/minion/proc")
	helper := exec.Command("unshare", "--mount", "sh", "-c", script, "sh", dir)
	input, _ := helper.StdinPipe()
	if err := helper.Start(); err != nil {
		m.t.Fatal(err)
	}
	m.shell(`mv "$1" "$1.real"; ln -s "$2" "$1"`, jobs, fmt.Sprintf("/proc/%d/root%s", helper.Process.Pid, dir))
	return func() {
		m.shell(`rm "$1"; mv "$1.real" "$1"`, jobs)
		_, _ = input.Close(), helper.Wait()
	}
}

// notElevated takes away what Windows keeps from such a user, since under Wine everyone is an administrator.
func (m *machine) notElevated() {
	pid := m.pid()
	m.must(m.ssm("hide"))
	m.shell(`chmod 0 "$1"`, m.path(rootDir))
	defer m.shell(`chmod 755 "$1"`, m.path(rootDir))
	v := m.check()
	if v.run.Code != 3 || len(v.Findings) != 1 || v.Findings[0].Code != "needs-privilege" || v.Daemon.PID != pid {
		m.t.Errorf("want daemon %d, and only the want of rights: %v", pid, v.run)
	}
	m.wantWords(m.saltlink("check"), "run as Administrator", m.Masters[0].Address)
	if refusal := m.saltlink("failover", "--yes"); refusal.Code != 1 {
		m.t.Error(refusal)
	} else {
		m.wantWords(refusal, "Administrator")
	}
}
