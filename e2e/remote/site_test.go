//go:build linux

package remote

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

// site is two masters and six minions. Each master, and each minion on a host of its own, has an sshd.
type site struct {
	*rig
	*lab.Lab
}

func newSite(t *testing.T, spec lab.Spec) site {
	// Salt's own alive check is rare here, since the test must find each fault still there.
	own := lab.MinionSpec{OwnHost: true, Options: lab.Options{"master_alive_interval": lab.RareAliveCheck}}
	spec.Minions = append([]lab.MinionSpec{{}}, slices.Repeat([]lab.MinionSpec{own}, 5)...)
	s := site{newRig(t), lab.Start(t, spec)}
	s.client, s.flags = s.MasterHost.Command, append(s.flags, "--state-dir", s.path("state"))
	s.must(os.Mkdir(s.path("bin"), 0o755))
	s.must(os.Symlink(s.Program("salt"), s.path("bin/salt")))
	for _, m := range s.Masters {
		s.sshd(m.ID, m.Host.Command, m.Address+":22", asEtcSalt(m.ConfigDir))
	}
	for _, m := range s.Minions[1:] {
		s.sshd(m.ID, m.Host.Command, "0.0.0.0:22", asEtcSalt(m.ConfigDir))
	}
	s.alias("192.0.2.*", "%h:22")
	return s
}

// asEtcSalt gives an sshd's logins that config as the default one.
func asEtcSalt(dir string) string {
	return "cp -a /etc /run/etc; ln -s " + dir + " /run/etc/salt; mount --bind /run/etc /etc"
}

func both(args ...string) []string { return append([]string{"-H", "m1", "-H", "m2"}, args...) }

// onFirst runs a command on the first master itself.
func (s site) onFirst(args ...string) []string {
	return append(args, "-c", s.Masters[0].ConfigDir, "--salt", s.Program("salt"))
}

func TestFromWhichMinionsToWhyToFixed(t *testing.T) {
	lab.OnEveryRelease(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		s := newSite(t, spec)
		step := func(name string, scenario func(t *testing.T)) {
			s.step(t, name, func(t *testing.T) {
				s.Use(t)
				scenario(t)
			})
		}
		step("a drained minion is well on the other master", s.drainOne)
		step("triage names four causes", s.triageFour)
		step("four keys in the console fix a minion", s.fixInConsole)
		step("undrain brings it back", s.undrainOne)
		if lab.Matrix() {
			step("what would break a failover", s.warnOfKeys)
		}
	})
}

func (s site) drainOne(t *testing.T) {
	m2, moved := s.Masters[1], s.Minions[1]
	drain := s.onFirst("master", "drain", moved.ID, "--hold", "--yes", "--via-program", s.Binary())
	s.want(s.saltlink(0, drain...).Stdout, "1 minion went to "+m2.Entry)
	m2.WaitPing(moved)
	s.want(s.saltlink(0, s.onFirst("master", "--for", "0")...).Stdout, "5 of 6", "1 drained to another master")

	var view masterview.View
	s.must(json.Unmarshal([]byte(s.saltlink(0, both("master", "--for", "0", "--json")...).Stdout), &view))
	for _, m := range view.Minions {
		if want := map[bool]string{true: "m2", false: "m1"}[m.ID == moved.ID]; !slices.Equal(m.Masters(),
			[]string{want}) {
			t.Errorf("want it on %s: %+v", want, m)
		}
	}
	if len(view.Minions) != len(s.Minions) {
		t.Errorf("%+v", view)
	}
}

func (s site) triageFour(t *testing.T) {
	dropped, moved, killed, frozen := s.Minions[2], s.Minions[3], s.Minions[4], s.Minions[5]
	s.Masters[0].AwaitLull()
	dropped.Forget(4505)
	moved.Host.ChangeAddress()
	killed.Kill()
	frozen.Freeze()
	s.write("roster", fmt.Sprintf("%s:\n  host: %s\n", moved.ID, moved.Host.IPv4))

	result := s.saltlink(2, both("master", "triage", "--roster", s.path("roster"), "--json")...)
	t.Logf("triage took %v", result.Took.Round(100*time.Millisecond))
	var doc document
	s.must(json.Unmarshal([]byte(result.Stdout), &doc))
	got := map[string]link.Code{}
	for _, m := range doc.Minions {
		got[m.ID] = m.Findings[0].Code
	}
	if !maps.Equal(got, map[string]link.Code{
		dropped.ID: link.CodeLinkDropped, moved.ID: link.CodeStaleAddress,
		killed.ID: link.CodeMinionDown, frozen.ID: link.CodeMinionUnresponsive,
	}) {
		t.Errorf("%v: %v", got, result)
	}
	if lab.Matrix() {
		// With no roster, the old address is all that the master knows.
		text := s.saltlink(2, s.onFirst("master", "triage", "--ssh-timeout", "8s")...).Stdout
		t.Log(text)
		s.want(text, "5 of 6 minions did not answer", "1 minion: host unreachable",
			"1 minion: healthy, on another master")
	}
}

func (s site) fixInConsole(t *testing.T) {
	for _, m := range s.Minions[4:] {
		m.Start()
		s.Masters[0].WaitPing(m)
	}
	live := terminal.Start(t, s.command(both("master", "--roster", s.path("roster"))...), 100, 30)
	live.Wait("2 masters", "accepted minions connected")
	live.Type("d")
	live.Wait("1 minion: link dropped", "1 minion: stale address")
	t.Log(live.Screen())
	live.Type("x")
	live.Wait("[ Reconnect ]", s.Minions[2].ID)
	live.Type(terminal.Right + terminal.Enter)
	live.Wait("answers the master's ping")
	t.Log(live.Screen())
	s.Masters[0].WaitPing(s.Minions[2])
	if live.Type(terminal.CtrlC); live.Exit() != 0 {
		t.Error("the console did not end well")
	}
}

func (s site) undrainOne(*testing.T) {
	m1, moved := s.Masters[0], s.Minions[1]
	undrain := s.onFirst("master", "undrain", moved.ID, "--yes", "--via-program", s.Binary())
	s.want(s.saltlink(0, undrain...).Stdout, "1 minion went to "+m1.Entry, "answers the master's ping")
	m1.WaitPing(moved)
	if lab.Matrix() {
		s.want(s.saltlink(0, undrain...).Stdout, "No minion that matches")
	}
}

func (s site) warnOfKeys(*testing.T) {
	m2 := s.Masters[1]
	s.saltlink(0, both("master", "check")...)
	m2.Reset(lab.MasterSpec{ForeignKey: true})
	m2.SetKey(s.Minion, lab.Unknown)
	s.want(s.saltlink(1, both("master", "check")...).Stdout, "m2 has not accepted 1 key", "another key pair")
}
