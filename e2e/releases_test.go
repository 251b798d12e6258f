//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// wantUsable is what must hold of every installation: the minion checks OK, fails over and back with a job returning
// each time, and a master whose packets are dropped is named. run is the way to saltlink.
func wantUsable(t *testing.T, l *lab.Lab, minion *lab.Minion, run func(...string) lab.Result) {
	t.Helper()
	m1, m2 := l.Masters[0], l.Masters[1]
	look := func(args ...string) verdict { return onlyVerdict(t, run(append(args, "--json")...)) }
	m1.WaitPing(minion)
	if v := look("check", "--deep").wantHealthy(t, m1); v.ID != minion.ID ||
		!strings.Contains(v.run.Stdout, `"key": "accepted"`) {
		t.Errorf("want %s, with its key accepted: %v", minion.ID, v.run)
	}
	for _, move := range []struct {
		action string
		to     *lab.Master
	}{{"failover", m2}, {"failback", m1}} {
		onlyOutcome(t, run(move.action, "--yes", "--json")).want(t, "succeeded")
		move.to.WaitPing(minion)
		look("check").wantHealthy(t, move.to)
	}
	wantWords(t, run("history").Stdout, "failover", "failback")

	m1.Drop()
	defer m1.Undrop()
	wantDeaf(t, m1, minion)
	look("check").wantCause(t, "master-unreachable", "critical").wantMaster(t, m1)
}

func TestEachReleaseOnItsFirstRun(t *testing.T) {
	all := []lab.Setup{
		lab.AncientZeroMQ, "3003-zeromq", "3005.5-zeromq", "3006.30-zeromq", "3007.17-zeromq", lab.NewZeroMQ,
		"3008.7-zeromq", lab.Ancient + "-tcp", "3005.5-tcp", "3006.30-tcp", "3007.17-tcp",
	}
	lab.OnSetups(t, []lab.Setup{lab.AncientZeroMQ, lab.NewZeroMQ}, all, func(t *testing.T, spec lab.Spec) {
		// As on Windows, where 3008.6 wants a token on the bus.
		l := startWith(t, spec, lab.MinionSpec{FirstRun: true, Options: lab.Options{"ipc_mode": "tcp"}})
		minion := l.Minion
		if _, err := os.Stat(filepath.Join(minion.ConfigDir, "minion_id")); err != nil {
			t.Fatal(err)
		}
		v := deepCheck(t, minion).wantNo(t, "config-not-loaded")
		if newer := spec.Release == "3008.7"; v.SaltVersion != spec.Release ||
			newer != strings.Contains(strings.Join(v.Notes, " "), "tried as 3008.6") {
			t.Errorf("want release %s, and a note only for a newer one: %v", spec.Release, v.run)
		}
		if spec.Transport == "zeromq" {
			wantWords(t, v.run.Stdout, "__master_alive_"+l.Masters[0].Name)
		}
		wantUsable(t, l, minion, minion.Saltlink)
		if strings.Contains(minion.Log(), "IPC token") {
			t.Error("the minion dropped an event for want of its token")
		}
		if token, err := os.ReadFile(filepath.Join(minion.Root, "var/run/salt/minion/ipc_write_token")); err == nil {
			report := filepath.Join(minion.Root, "report.zip")
			minion.Saltlink("report", "--deep", "-o", report)
			text, err := exec.Command(l.Python(), "-c", "import sys, zipfile; z = zipfile.ZipFile(sys.argv[1]); "+
				"print([z.read(name) for name in z.namelist()])", report).Output()
			if err != nil || strings.Contains(string(text)+v.run.Stdout, string(token)) {
				t.Errorf("the token is in the output, or there is no report: %v", err)
			}
		}
	})
}

// The standby runs another release than the minion and its master.
func TestAStandbyOfAnotherRelease(t *testing.T) {
	t.Parallel()
	cases := []struct {
		own, standby string
		works        bool
	}{
		{lab.Oldest, lab.Ancient, false}, {lab.Ancient, lab.Oldest, true}, {lab.Ancient, lab.Newest, false},
		{"3003", "3005.5", true}, {"3005.5", "3003", false}, {"3006.30", lab.Newest, true},
		{lab.Newest, "3005.5", false},
	}
	for _, c := range lab.Pick(cases[:1], cases) {
		t.Run(c.own+" to "+c.standby, func(t *testing.T) {
			t.Parallel()
			l := startWith(t, lab.Spec{Release: c.own}, lab.MinionSpec{}, lab.MasterSpec{},
				lab.MasterSpec{Release: c.standby})
			minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
			if c.works {
				wantMove(t, minion, m1, m2, "failover")
				return
			}
			deepCheck(t, minion).wantCause(t, "version-mismatch", "warning").wantMaster(t, m2)
			wantRefusal(t, minion, m1, "failover", "--yes")
			if lab.Matrix() {
				minion.Reset(lab.MinionSpec{Mode: lab.Single, NoWait: true, Options: lab.Options{"master": m2.Entry}})
				lab.Throughout(t, lab.Patience/9, "Salt cannot use it", func() bool { return m2.Starts(minion) == 0 })
			}
		})
	}
}

// wantUpgradeNoticed replaces the files under a running daemon of 3006.9, whose masters take any protocol.
func wantUpgradeNoticed(t *testing.T, l *lab.Lab, keepTimes bool) {
	minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
	minion.Reset(lab.MinionSpec{OwnFiles: true})
	// The modules that it has not loaded yet stay, so that it can still run a job.
	const script = `set -e; cd "$0"/lib/python3*/site-packages
		rm salt/_version.txt; echo 3006.29 >salt/_version.txt; mv salt-3006.9.dist-info salt-3006.29.dist-info
		$1 salt-3006.29.dist-info`
	minion.Host.Run("sh", "-c", script, filepath.Join(minion.Root, "venv"),
		map[bool]string{true: ":", false: "touch"}[keepTimes])
	m1.WaitPing(minion)
	v := deepCheck(t, minion).wantAttached(t, m1).wantNo(t, "minion-unresponsive")
	if v.wantCause(t, "restart-pending", "warning").wantWords(t, "3006.29"); v.SaltVersion != "" {
		t.Errorf("the daemon is said to run %s", v.SaltVersion)
	}
	wantMove(t, minion, m1, m2, "failover")
}
