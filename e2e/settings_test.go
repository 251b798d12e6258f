//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

func TestFailoverWithoutAnAliveInterval(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, []lab.Setup{lab.OldZeroMQ, "3006.29-zeromq"},
		func(t *testing.T, spec lab.Spec) {
			l := startWith(t, spec, lab.MinionSpec{Service: true, Options: lab.Options{"master_alive_interval": nil}})
			minion, first, standby := l.Minion, l.Masters[0], l.Masters[1]
			deepCheck(t, minion).wantCause(t, "alive-check-off", "warning").wantWords(t, "master_alive_interval")

			first.Kill()
			wantDeaf(t, standby, minion)
			deepCheck(t, minion).wantStatus(t, "critical").wantAttached(t).wantFinding(t, "alive-check-off")

			first.Start()
			wantConfigCure(t, minion, "alive-check-off", "master_alive_interval", func() {
				first.WaitPing(minion)
				deepCheck(t, minion).wantHealthy(t, first)
			})
		})
}

func TestConfigThatCannotDoWhatItMeans(t *testing.T) {
	t.Parallel()
	l := startWith(t, lab.Spec{Transport: "tcp"}, lab.MinionSpec{Stopped: true})
	minion := l.Minion
	const failback = "master_failback: true\nmaster_failback_interval: 1\n"
	for _, c := range []struct {
		name         string
		mode         lab.Mode
		dropIns      []string
		code, quoted string
	}{
		{"failback over tcp", lab.Failover, []string{failback}, "failback-inactive", "tcp"},
		{"failback without failover", lab.ActiveActive, []string{failback}, "failback-inactive", "master_type"},
		{"quoted False", lab.Single, []string{"random_master: 'False'\n"}, "config-suspect", "0.conf:1"},
		{"near miss", lab.Single, []string{"master_falilback: true\n"}, "config-suspect", "master_failback"},
		{"merged lists", lab.ActiveActive, []string{"master: [m1.example.com]\n", "master: [m2.example.com]\n"},
			"config-suspect", "1.conf"},
	} {
		l.Step(t, c.name, func(t *testing.T) {
			minion.Reset(lab.MinionSpec{Mode: c.mode, Stopped: true})
			for i, text := range c.dropIns {
				minion.WriteConfig("minion.d/"+string(rune('0'+i))+".conf", text)
			}
			minion.Start()
			minion.WaitAttached()
			check(t, minion).wantFinding(t, c.code).wantWords(t, c.quoted)
		})
	}
	l.Step(t, "names joined by a comma", func(t *testing.T) {
		minion.Reset(lab.MinionSpec{Mode: lab.Single, NoWait: true,
			Options: lab.Options{"master": "m1.example.com,m2.example.com"}})
		minion.WaitLog("bad hostname")
		check(t, minion).wantStatus(t, "critical").wantFinding(t, "config-suspect").wantWords(t, "list")
	})
}

func TestEditedConfigAndRestart(t *testing.T) {
	lab.OnEveryRelease(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Service: true, FirstRun: true})
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		restart := []string{"restart", "--yes", "--accept", "restart"}
		check(t, minion).wantHealthy(t, m1)

		l.Step(t, "through Salt, it outlives the unit's KillMode", func(t *testing.T) {
			pid := minion.Pid()
			via := m1.Host.Command(l.Binary(), append(restart, "--json", "--via-salt", minion.ID, "-c", m1.ConfigDir,
				"--salt", l.Program("salt"), "--via-program", l.Binary(), "--state-dir", minion.StateDir)...)
			onlyOutcome(t, l.Finish(via)).want(t, "succeeded")
			if m1.WaitPing(minion); minion.Pid() == pid {
				t.Error("the daemon is the same one")
			}
		})
		l.Step(t, "the risk is not accepted", func(t *testing.T) {
			wantRefusal(t, minion, m1, "restart", "--yes").wantRisk(t, "restart")
		})
		l.Step(t, "the config would not load", func(t *testing.T) {
			minion.WriteConfig("minion.d/link.conf", "master: [m2.example.com\n")
			defer removeFiles(t, filepath.Join(minion.ConfigDir, "minion.d/link.conf"))
			check(t, minion).wantAttached(t, m1).wantFinding(t, "config-invalid").wantWords(t, "link.conf")
			wantWords(t, wantRefusal(t, minion, m1, restart...).Message, "link.conf")
		})
		l.Step(t, "an edit takes a restart", func(t *testing.T) {
			minion.WriteConfig("minion.d/link.conf", "master: [m2.example.com, m1.example.com]\n")
			wantDeaf(t, m2, minion)
			check(t, minion).wantAttached(t, m1).wantCause(t, "config-not-loaded", "warning").wantWords(t, "link.conf")

			pid := minion.Pid()
			act(t, minion, restart...).want(t, "succeeded")
			m2.WaitPing(minion)
			if minion.Pid() == pid {
				t.Error("the daemon is the same one")
			}
			check(t, minion).wantHealthy(t, m2)
		})
		l.Step(t, "the minion's own schedule file is no edit", func(t *testing.T) {
			call(t, minion.WaitAttached(), minion, "schedule.add", "tick", "function=test.ping", "hours=1")
			if err := os.Chtimes(filepath.Join(minion.ConfigDir, "minion.d/_schedule.conf"), time.Now(),
				time.Now()); err != nil {
				t.Fatal(err)
			}
			check(t, minion).wantNo(t, "config-not-loaded")
		})
	})
}
