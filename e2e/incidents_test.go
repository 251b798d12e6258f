//go:build linux

package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

const aliveInterval = 4

// waitFlapping shows real Salt failing: start event after start event from one daemon.
func waitFlapping(t *testing.T, minion *lab.Minion) {
	t.Helper()
	starts := minion.Starts()
	lab.Eventually(t, "the minion flaps", func() bool { return minion.Starts() >= starts+4 })
}

// wantSteady waits out a switch that may be under way, and then demands three alive checks without a start event.
func wantSteady(t *testing.T, minion *lab.Minion) *lab.Master {
	t.Helper()
	before := minion.Starts()
	starts, since := before, time.Now()
	lab.Eventually(t, "the flapping stops", func() bool {
		if now := minion.Starts(); now != starts {
			starts, since = now, time.Now()
		}
		if starts > before+2 {
			t.Fatalf("the minion still flaps: %d more start events", starts-before)
		}
		return time.Since(since) > 3*aliveInterval*time.Second
	})
	return minion.WaitAttached()
}

func TestAliveCheckThatReadsTheWrongEnd(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, []lab.Setup{lab.OldZeroMQ, "3007.1-zeromq"},
		func(t *testing.T, spec lab.Spec) {
			l := startWith(t, spec, lab.MinionSpec{WindowsCheck: true, Stopped: true,
				Options: lab.Options{"master_alive_interval": aliveInterval}})
			minion := l.Minion
			faulty := saveAsOnWindows(t, minion.WinStatus)
			original := readTree(t, minion.WinStatus)
			minion.Start()
			waitFlapping(t, minion)
			pid := minion.Pid()

			fixedIn := map[string]string{"3006.9": "3006.10", "3007.1": "3007.2"}[spec.Release]
			deepCheck(t, minion).wantCause(t, "alive-check-wrong-end", "critical").wantWords(t, "win_status.py", "hour",
				fixedIn)

			minion.Saltlink("fix", "alive-check-wrong-end", "--dry-run")
			wantTree(t, minion.WinStatus, original)
			act(t, minion, "fix", "alive-check-wrong-end", "--yes").want(t, "succeeded")
			wantTwoLinesCorrected(t, minion.WinStatus, faulty)
			master := wantSteady(t, minion)
			if minion.Pid() != pid {
				t.Error("the cure must need no restart")
			}
			deepCheck(t, minion).wantHealthy(t, master).wantNo(t, "alive-check-wrong-end")

			act(t, minion, "fix", "alive-check-wrong-end", "--undo", "--yes").want(t, "succeeded")
			wantTree(t, minion.WinStatus, original)
			check(t, minion).wantFinding(t, "alive-check-wrong-end")
		})
}

// saveAsOnWindows gives a file CRLF line ends and an unusual mode, both of which a cure must keep.
func saveAsOnWindows(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	removeFiles(t, path)
	if err := os.WriteFile(path, text, 0o640); err != nil {
		t.Fatal(err)
	}
	return text
}

func wantTwoLinesCorrected(t *testing.T, path string, faulty []byte) {
	t.Helper()
	if n := bytes.Count(faulty, []byte("conn.laddr")); n != 2 {
		t.Fatalf("the release has conn.laddr %d times, want 2", n)
	}
	wantTree(t, path, map[string]string{path: "-rw-r-----\n" +
		strings.ReplaceAll(string(faulty), "conn.laddr", "conn.raddr")})
}

func TestCorrectWindowsCheckRaisesNoAlarm(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, []lab.Setup{"3006.29-zeromq", "3007.16-zeromq", lab.NewZeroMQ},
		func(t *testing.T, spec lab.Spec) {
			l := startWith(t, spec,
				lab.MinionSpec{WindowsCheck: true, Options: lab.Options{"master_alive_interval": 1}})
			original := readTree(t, l.Minion.WinStatus)
			wantUndisturbed(t, l.Masters[0], l.Minion, func() {
				deepCheck(t, l.Minion).wantHealthy(t, l.Masters[0])
				act(t, l.Minion, "fix", "alive-check-wrong-end", "--yes").want(t, "refused")
			})
			wantTree(t, l.Minion.WinStatus, original)
		})
}

// localEndCheck has the fault, in a form that no reading of files would recognise.
const localEndCheck = `
import psutil
import salt.utils.event

def master(master=None, connected=True):
    alive = any(c.status == "ESTABLISHED" and c[3][1] == 4505 for c in psutil.net_connections())
    if connected and not alive:
        with salt.utils.event.get_event("minion", opts=__opts__, listen=False) as bus:
            bus.fire_event({"master": master}, "__master_disconnected")
    return alive
`

func TestWrongEndIsToldFromBehaviourAlone(t *testing.T) {
	lab.OnEveryRelease(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec,
			lab.MinionSpec{Stopped: true, Options: lab.Options{"master_alive_interval": aliveInterval}})
		minion := l.Minion
		minion.WriteConfig("modules/status.py", localEndCheck)
		minion.WriteConfig("minion.d/modules.conf", "module_dirs: ["+filepath.Join(minion.ConfigDir, "modules")+"]\n")
		minion.Start()
		waitFlapping(t, minion)
		deepCheck(t, minion).wantCause(t, "alive-check-wrong-end", "critical").wantWords(t, "hour")
	})
}

var otherPublishPort = lab.MasterSpec{Options: lab.Options{"publish_port": 14505}}

func TestMastersOnAnotherPublishPort(t *testing.T) {
	lab.OnEveryRelease(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		options := lab.Options{"master_alive_interval": aliveInterval, "auth_timeout": 2, "auth_tries": 1,
			"acceptance_wait_time": 1}
		l := startWith(t, spec, lab.MinionSpec{Service: true, Stopped: true, Options: options},
			otherPublishPort, otherPublishPort)
		minion, first, firewalled := l.Minion, l.Masters[0], l.Masters[1]
		firewalled.Drop()
		minion.Start()
		lab.Eventually(t, "it returns to the first master, although failback is off", func() bool {
			return first.Starts(minion) >= 2
		})
		// A job is sent only while the minion is away: a return that the next switch cut short could strand it.
		lab.Eventually(t, "a job fails", func() bool {
			return first.Host.Run("ss", "-Htn", "state", "established", "src", first.Address+":14505") == "" &&
				!first.Ping(minion, 2*time.Second)
		})

		deepCheck(t, minion).wantCause(t, "alive-check-wrong-port", "critical").wantWords(t, "14505", "4505")
		firewalled.Undrop()
		wantConfigCure(t, minion, "alive-check-wrong-port", "publish_port: 14505", func() {
			master := wantSteady(t, minion)
			deepCheck(t, minion).wantHealthy(t, master)
		})
	})
}

// wantConfigCure applies a fix that adds one drop-in and restarts the minion, proves the cure, and takes it back.
func wantConfigCure(t *testing.T, minion *lab.Minion, code, line string, prove func()) {
	t.Helper()
	fix := []string{"fix", code, "-c", minion.ConfigDir}
	before := readTree(t, minion.ConfigDir)
	preview := minion.Saltlink(append(fix, "--dry-run")...)
	wantWords(t, preview.Stdout+preview.Stderr, line)
	wantTree(t, minion.ConfigDir, before)

	act(t, minion, append(fix, "--yes", "--accept", "restart")...).want(t, "succeeded").wantRisk(t, "restart")
	after := readTree(t, minion.ConfigDir)
	for path, content := range before {
		if after[path] != content {
			t.Errorf("the fix changed %s", path)
		}
	}
	if len(after) != len(before)+1 {
		t.Errorf("the fix added %d files, want one", len(after)-len(before))
	}
	prove()

	act(t, minion, append(fix, "--undo", "--yes", "--accept", "restart")...).want(t, "succeeded")
	wantTree(t, minion.ConfigDir, before)
}

func TestLeftoverAliveJobs(t *testing.T) {
	t.Parallel()
	options := lab.Options{"random_master": true, "master_failback": true, "master_failback_interval": 600,
		"master_alive_interval": aliveInterval}
	l := startWith(t, lab.Spec{Release: lab.Newest}, lab.MinionSpec{NoWait: true, Options: options}, otherPublishPort,
		otherPublishPort)
	minion := l.Minion
	jobs := []string{"__master_alive_m1.example.com", "__master_alive_m2.example.com", "__master_failback"}

	l.Step(t, "beside the real cause", func(t *testing.T) {
		lab.Eventually(t, "it has been on both masters", func() bool {
			return l.Masters[0].Starts(minion) > 0 && l.Masters[1].Starts(minion) > 0
		})
		// Every check must name the cause. The failback job comes and goes as the minion flaps.
		lab.Eventually(t, "a check shows all three jobs", func() bool {
			v := deepCheck(t, minion)
			v.wantCause(t, "alive-check-wrong-port", "critical")
			return !slices.ContainsFunc(jobs, func(job string) bool { return !strings.Contains(v.run.Stdout, job) })
		})
	})
	l.Step(t, "harmless by themselves", func(t *testing.T) {
		minion.Reset(lab.MinionSpec{Options: lab.Options{"publish_port": 14505, "master_alive_interval": 1}})
		wantMove(t, minion, l.Masters[0], l.Masters[1], "failover")
		wantWords(t, call(t, l.Masters[1], minion, "schedule.list", "show_all=True"), jobs[:2]...)
		check(t, minion).wantHealthy(t, l.Masters[1])
		wantWords(t, minion.Saltlink("check").Stdout, jobs[0], "harmless")
	})
}

func TestActiveActiveMinionExitsWithOneMaster(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldTCP}, []lab.Setup{lab.OldTCP, "3006.29-tcp", "3006.29-zeromq"},
		func(t *testing.T, spec lab.Spec) {
			// Short waits only bring the exit forward.
			options := lab.Options{"master_tries": nil, "auth_timeout": 2, "auth_tries": 1, "acceptance_wait_time": 1}
			if spec.Transport == "zeromq" {
				options["master_alive_interval"] = aliveInterval // without it, 3006 never notices the loss
			}
			l := startWith(t, spec, lab.MinionSpec{Service: true, Mode: lab.ActiveActive, Options: options})
			minion, survivor, victim := l.Minion, l.Masters[0], l.Masters[1]
			deepCheck(t, minion).wantCause(t, "exits-on-master-loss", "warning").wantWords(t, "master_tries")

			victim.Kill()
			killed := time.Now()
			if status := minion.WaitExit(); status != 0 {
				t.Fatalf("Salt exited with status %d, want 0", status)
			}
			timeToExit := time.Since(killed)
			wantDeaf(t, survivor, minion)
			deepCheck(t, minion).wantCause(t, "exits-on-master-loss", "critical").wantWords(t, victim.Name)

			victim.Start()
			wantConfigCure(t, minion, "exits-on-master-loss", "master_tries: -1", func() {
				victim.WaitPing(minion)
				survivor.WaitPing(minion)
				deepCheck(t, minion).wantHealthy(t, survivor, victim)
				victim.Kill()
				lab.Throughout(t, timeToExit*3/2, "the minion runs", minion.Running)
				survivor.WaitPing(minion)
				victim.Start()
			})
		})
}

func TestLaterReleasesOutliveAMaster(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewTCP}, []lab.Setup{"3007.16-tcp", lab.NewTCP}, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Mode: lab.ActiveActive, Options: lab.Options{"master_tries": nil}})
		deepCheck(t, l.Minion).wantHealthy(t, l.Masters...)
		l.Masters[1].Kill()
		l.Masters[0].WaitPing(l.Minion)
		v := deepCheck(t, l.Minion).wantAttached(t, l.Masters[0]).wantNo(t, "exits-on-master-loss")
		v.wantFinding(t, "master-unreachable").wantMaster(t, l.Masters[1])
	})
}

func TestChangedAddressLeavesTheMinionDeaf(t *testing.T) {
	lab.OnEverySetup(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		minion := l.Minion
		for mode, masters := range map[lab.Mode][]*lab.Master{lab.Single: l.Masters[:1], lab.ActiveActive: l.Masters,
			lab.Failover: nil} {
			l.Step(t, string(mode), func(t *testing.T) {
				minion.Reset(lab.MinionSpec{Mode: mode})
				pid, old := minion.Pid(), minion.Host.IPv4
				minion.Host.ChangeAddress()
				wantDeaf(t, l.Masters[0], minion)

				v := deepCheck(t, minion)
				v.wantCause(t, "stale-address", "critical").wantWords(t, old, "reconnect")
				wantField(t, v, "remote_end", v.master(t, l.Masters[0]).AliveCheck.RemoteEnd, true)

				result := act(t, minion, "reconnect", "--yes", "--accept", "via-other-masters").want(t, "succeeded")
				if mode == lab.Failover {
					masters = []*lab.Master{minion.WaitAttached()}
					if result.To != masters[0].Entry {
						t.Errorf("the minion answers %s: %v", masters[0].Entry, result.run)
					}
				}
				for _, master := range masters {
					master.WaitPing(minion)
				}
				deepCheck(t, minion).wantHealthy(t, masters...)
				if minion.Pid() != pid {
					t.Error("the cure must need no restart")
				}
			})
		}
	})
}
