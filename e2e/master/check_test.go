//go:build linux

package master

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/e2e/lab"
)

func TestMasterCheckNamesEachFault(t *testing.T) {
	all := []lab.Setup{lab.AncientZeroMQ, lab.OldZeroMQ, "3007.16-zeromq", lab.NewZeroMQ, lab.NewTCP}
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, all, func(t *testing.T, spec lab.Spec) {
		spec.Masters = []lab.MasterSpec{{Options: lab.Options{"worker_threads": 3}}}
		spec.Minions = []lab.MinionSpec{{Mode: lab.Single}, {Mode: lab.Single, OwnHost: true, Stopped: true}}
		s := site{lab.Start(t, spec)}
		master := s.Masters[0]
		master.SetKey(s.Minions[1], lab.Unknown)

		s.Step(t, "healthy and busy", func(t *testing.T) {
			defer s.KeepBusy(500 * time.Millisecond)()
			for range lab.Pick(5, 100) {
				s.run(t, master, 0, []string{"master", "check"}, "SALTLINK OK", "connected=1")
			}
		})
		s.Step(t, "serve exports it", s.serveMaster)
		s.Step(t, "a stalled publisher", func(t *testing.T) {
			defer master.StallPublisher()()
			s.wantFault(t, 2, link.CodePublisherStalled)
		})
		s.Step(t, "a full cache", s.fillCache)
		s.Step(t, "a cloned minion", s.clone)
		s.Step(t, "frozen", func(t *testing.T) {
			master.Freeze()
			s.wantFault(t, 2, link.CodeMasterUnresponsive)
		})
		s.Step(t, "dead", func(t *testing.T) {
			master.Kill()
			s.wantFault(t, 2, link.CodeMasterDown)
		})
	})
}

func (s site) wantFault(t *testing.T, exit int, code link.Code, flags ...string) link.Finding {
	t.Helper()
	result := s.run(t, s.Masters[0], exit, append([]string{"master", "check", "--json"}, flags...))
	got := decode[struct{ Masters []masterview.Health }](t, result).Masters
	if len(got) != 1 || got[0].ID != "m1" || got[0].Findings[0].Code != code {
		t.Fatalf("want %s: %v", code, result)
	}
	return got[0].Findings[0]
}

func (s site) serveMaster(t *testing.T) {
	textfile := filepath.Join(s.Dir, "master.prom")
	cmd := s.command(s.Masters[0], "serve", "--textfile", textfile)
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		if _ = cmd.Process.Signal(syscall.SIGTERM); cmd.Wait() != nil {
			t.Error("serve did not end well")
		}
	}()
	lab.Eventually(t, "the master's metrics", func() bool {
		text, _ := os.ReadFile(textfile)
		lines := slices.Collect(strings.Lines(string(text)))
		return slices.Contains(lines, `saltlink_salt_master_status{master="m1",status="ok"} 1`+"\n") &&
			slices.Contains(lines, `saltlink_salt_master_minions{master="m1",state="connected"} 1`+"\n")
	})
}

func (s site) fillCache(t *testing.T) {
	master := s.Masters[0]
	inMounts := func(script string) {
		master.Host.Run("nsenter", "-m", "-t", strconv.Itoa(master.Pid()), "sh", "-ec", script, "sh",
			filepath.Join(master.Root, "var/cache/salt/master/jobs"))
	}
	inMounts(`mount -t tmpfs -o size=64k tmpfs "$1"; head -c 64k /dev/zero >"$1/fill"`)
	s.wantFault(t, 2, link.CodeDiskFull)
	inMounts(`umount -l "$1"`)
	master.WaitPing(s.Minion)
	s.run(t, master, 0, []string{"master", "check"})
}

// clone starts a second host with the id and the key of the first, as a copied disk image does.
func (s site) clone(t *testing.T) {
	master, twin := s.Masters[0], s.Minions[1]
	twin.Reset(lab.MinionSpec{Mode: lab.Single, Stopped: true, Options: lab.Options{"id": s.Minion.ID}})
	twin.Host.Run("cp", "-a", filepath.Join(s.Minion.ConfigDir, "pki"), twin.ConfigDir)
	starts := master.Starts(s.Minion)
	twin.Start()
	lab.Eventually(t, "the clone connects", func() bool { return master.Starts(s.Minion) > starts })
	var result lab.Result
	lab.Eventually(t, "the check sees two subscriptions", func() bool {
		result = s.Finish(s.command(master, "master", "check"))
		return result.Code != 0
	})
	if result.Code != 1 || !strings.Contains(result.Stdout, "Two hosts use one id: web01") {
		t.Error(result)
	}
}
