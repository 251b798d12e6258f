//go:build linux && matrix

package master

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

func TestAMasterSeesItsMinionsAndDropsOldAddresses(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, []lab.Setup{lab.OldZeroMQ, lab.NewTCP},
		func(t *testing.T, spec lab.Spec) {
			spec.Masters = []lab.MasterSpec{{Options: lab.Options{"gather_job_timeout": 3}}}
			// With no interval, 3006 would check the link every second after its first reconnect.
			calm := lab.MinionSpec{Mode: lab.Single, Options: lab.Options{"master_alive_interval": lab.RareAliveCheck}}
			spec.Minions = []lab.MinionSpec{calm, {Mode: lab.Single, OwnHost: true},
				{Mode: lab.Single, OwnHost: true, Stopped: true}}
			s := site{lab.Start(t, spec)}
			master, roaming, bare, newcomer := s.Masters[0], s.Minions[0], s.Minions[1], s.Minions[2]
			// Only this minion has saltlink on its PATH.
			installed := filepath.Join(roaming.Root, "bin")
			roaming.Host.Run("install", "-D", s.Binary(), filepath.Join(installed, "saltlink"))
			if _, err := master.Call(roaming, lab.Patience, "environ.setenv",
				`{"PATH": "`+installed+":"+os.Getenv("PATH")+`"}`, "update_minion=True"); err != nil {
				t.Fatal(err)
			}

			s.Step(t, "one lacks the binary, and one does not return", func(t *testing.T) {
				result := s.run(t, master, 3, []string{"check", "--json", "--via-salt", "*"})
				got := decode[checked](t, result).Minions
				if len(got) != 3 || got[0].Status != "ok" || !strings.Contains(got[1].Summary, "not installed") ||
					!strings.Contains(got[2].Summary, "did not return") {
					t.Error(result)
				}
				if strings.Contains(result.Stdout, "LC_CTYPE") {
					t.Errorf("the minion's environment came through: %v", result)
				}
			})

			s.Step(t, "the live view shows a pending key and a flap", func(t *testing.T) {
				live := terminal.Start(t, s.command(master, "master"), 100, 24)
				live.Wait("2 of 3 accepted minions connected", roaming.Host.IPv4, "absent")
				master.SetKey(newcomer, lab.Unknown)
				newcomer.Start()
				for range 3 {
					if result := roaming.Saltlink("reconnect", "--yes"); result.Code != 0 {
						t.Fatal(result)
					}
				}
				live.Wait("2 of 2 accepted", "1 flapping", "1 key pending", "pending   web03")
				t.Log(live.Screen())
				newcomer.Kill()
				if live.Type("q"); live.Exit() != 0 {
					t.Error("q did not end the view well")
				}
			})

			s.Step(t, "an old address is dropped", func(t *testing.T) { s.dropOldAddress(t, master, roaming, bare) })

			if lab.Matrix() {
				s.Step(t, "the outcome of a reconnect is fetched", func(t *testing.T) {
					starts := master.Starts(roaming)
					s.run(t, master, 0, []string{"reconnect", "--via-salt", roaming.ID, "--yes"}, "SUCCEEDED")
					if master.WaitPing(roaming); master.Starts(roaming) != starts+1 {
						t.Errorf("%d start events, want 1", master.Starts(roaming)-starts)
					}
				})
				s.Step(t, "the console", func(t *testing.T) {
					live := terminal.Start(t, s.command(master, "--via-salt", "*"), 120, 24)
					live.Wait("2 minions", spec.Release, "not installed")
				})
				s.Step(t, "targets that match nothing, and a master that is down", func(t *testing.T) {
					s.run(t, master, 3, []string{"check", "--via-salt=--version"},
						"no accepted minion matches --version")
					master.Kill()
					s.run(t, master, 0, []string{"master"}, "The master is not running")
					s.run(t, master, 2, []string{"master", "drop", "--yes"}, "no running master")
				})
			}
		})
}
