//go:build linux && matrix

package remote

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"saltlink/e2e/lab"
	"saltlink/e2e/runbook"
)

// The steps that need no real master run in cmd/cli.
func TestRunbooksOnRealSalt(t *testing.T) {
	steps, err := runbook.Read("../../docs/runbooks.md")
	if err != nil {
		t.Fatal(err)
	}
	lab.OnSetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		s, current := newRunbookSite(t, spec), ""
		for _, step := range steps {
			if !step.NeedsLab() {
				continue
			}
			if step.Runbook != current {
				current = step.Runbook
				s.prepareRunbook(current)
			}
			result := s.Finish(s.command(s.withLabFlags(step.Args)...))
			t.Logf("%v: exit %d\n%s%s", step.Args, result.Code, result.Stdout, result.Stderr)
			if err := step.Compare(result.Code, result.Stdout+result.Stderr); err != nil {
				t.Error(err)
			}
		}
		for _, m := range s.Minions {
			s.Masters[0].WaitPing(m)
		}
	})
}

// newRunbookSite has two masters and two minions. Commands run on the first master, in the rig's directory.
func newRunbookSite(t *testing.T, spec lab.Spec) site {
	own := lab.MinionSpec{OwnHost: true, Options: lab.Options{"master_alive_interval": lab.RareAliveCheck}}
	spec.Minions = []lab.MinionSpec{own, own}
	s := site{newRig(t), lab.Start(t, spec)}
	s.client = func(name string, args ...string) *exec.Cmd {
		cmd := s.MasterHost.Command(name, args...)
		cmd.Dir = s.dir
		return cmd
	}
	s.flags = append(s.flags, "--state-dir", s.path("state"))
	s.must(os.Mkdir(s.path("bin"), 0o755))
	s.must(os.Symlink(s.Program("salt"), s.path("bin/salt")))
	for _, m := range s.Masters {
		s.sshd(m.ID, m.Host.Command, m.Address+":22", asEtcSalt(m.ConfigDir))
	}
	for _, m := range s.Minions {
		s.sshd(m.ID, m.Host.Command, "0.0.0.0:22", asEtcSalt(m.ConfigDir))
	}
	s.alias("192.0.2.*", "%h:22")
	return s
}

// prepareRunbook makes the situation with which a runbook begins. The post-mortem is of those before it.
func (s site) prepareRunbook(title string) {
	m1, first, second := s.Masters[0], s.Minions[0], s.Minions[1]
	switch title {
	case runbook.NoReturn:
		m1.AwaitLull()
		first.Forget(4505)
	case runbook.Maintenance:
		s.saltlink(0, "-H", first.Host.IPv4, "reconnect", "--yes")
		m1.WaitPing(first)
	case runbook.NetworkChange:
		m1.WaitPing(second)
		m1.AwaitLull()
		second.Host.ChangeAddress()
		s.write("roster", fmt.Sprintf("%s:\n  host: %s\n%s:\n  host: %s\n",
			first.ID, first.Host.IPv4, second.ID, second.Host.IPv4))
	}
}

// withLabFlags says where the lab has Salt and saltlink, which a real site has in their usual places.
func (s site) withLabFlags(args []string) []string {
	if args[0] != "master" {
		return args
	}
	return s.onFirst(append(slices.Clone(args), "--via-program", s.Binary())...)
}
