//go:build linux

package remote

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"saltlink/backend/link"
	"saltlink/demo"
	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

// standIns is a rig with the sshd "web" on loopback, in front of the demo's minions.
type standIns struct {
	*rig
	*demo.Demo
	address string
}

func newStandIns(t testing.TB, minions int) standIns {
	r := newRig(t)
	d, err := demo.Start(t.Context(), demo.Spec{Scenario: "healthy", Minions: minions})
	r.must(err)
	t.Cleanup(func() { _ = d.Close() })
	// Without -c the far side would find every minion of the machine.
	r.flags = append(r.flags, "--state-dir", d.StateDir, "-c", d.Minions[0].ConfigDir)
	s := standIns{r, d, r.freeAddress()}
	r.sshd("web", exec.Command, s.address, "")
	return s
}

// steady takes out of a snapshot what differs between two looks.
func steady(s link.Snapshot) link.Snapshot {
	for i := range s.Path {
		s.Path[i].Age, s.Path[i].Detail = 0, ""
	}
	s.Host, s.At, s.Daemon.Reply, s.Daemon.Started, s.Sockets = "", time.Time{}, 0, time.Time{}, nil
	for i := range s.Findings {
		s.Findings[i].Remedy = strings.ReplaceAll(s.Findings[i].Remedy, "-H web ", "")
	}
	for i := range s.Masters {
		m := &s.Masters[i]
		m.Lookup, m.Connect, m.Ping, m.Since, m.Pings = 0, 0, 0, time.Time{}, nil
	}
	return s
}

func TestRemoteIsTheSameAsLocal(t *testing.T) {
	t.Parallel()
	s := newStandIns(t, 1)
	s.want(s.saltlink(0, "-H", "web", "failover", "--yes").Stderr, "uploading", "verified its checksum")
	for _, command := range []string{"history", "config"} {
		var here, there map[string]json.RawMessage
		s.must(json.Unmarshal([]byte(s.saltlink(0, command, "--json").Stdout), &here))
		remote := s.saltlink(0, command, "--json", "-H", "web")
		s.must(json.Unmarshal([]byte(remote.Stdout), &there))
		for _, key := range []string{"findings", "options", "sources"} {
			aimed := strings.ReplaceAll(string(here[key]), "`saltlink ", "`saltlink -H web ")
			if aimed != string(there[key]) || remote.Stderr != "" {
				t.Errorf("%s: %s here, and %v", command, here[key], remote)
			}
		}
	}
	if here, there := s.json(0, "history").Events, s.json(0, "history", "-H", "web").Events; len(here) < 2 ||
		!reflect.DeepEqual(here, there) {
		t.Errorf("here %+v\nthere %+v", here, there)
	}
	if here, there := steady(s.json(0, "check", "--deep").Minions[0]), steady(s.json(0, "check", "--deep", "-H",
		"web").Minions[0]); !reflect.DeepEqual(here, there) {
		t.Errorf("here %+v\nthere %+v", here, there)
	}
	s.saltlink(0, "-H", "web", "report", "-o", s.path("report.zip"))
	s.want(s.saltlink(1, "-H", "web", "--read-only", "failback", "--yes").Stdout, "read-only")
	if !s.Masters[1].Ping("web01", lab.Patience) {
		t.Error("the minion has left m2")
	}
}

func TestQuestionsAreAskedForOneHostAndAreErrorsInAFleet(t *testing.T) {
	t.Parallel()
	s := newStandIns(t, 1)
	s.alias("stranger", s.address, "HostKeyAlias stranger", "PubkeyAuthentication no", "User admin")
	s.alias("keyless", s.address, "PubkeyAuthentication no")
	s.alias("changed", s.address, "HostKeyAlias changed")
	s.alias("beyond", s.address, "ProxyJump keyless")
	s.alias("silent", s.listen().Addr().String())
	s.write("known_hosts", s.read("known_hosts")+"changed "+s.read("key.pub"))

	s.step(t, "fleet", func(t *testing.T) {
		known := s.read("known_hosts")
		screen := terminal.Start(t, s.command("--sudo", "-H", "stranger", "-H", "keyless", "-H", "changed", "-H",
			"beyond", "-H", "admin@web", "-H", "ops@web", "-H", "silent"), 200, 24)
		screen.Wait("1 ok", "5 unknown", "1 waiting", "stranger: Host key verification failed", "has changed",
			"sudo: a password is required",
			"at keyless: root@127.0.0.1: Permission denied", "at beyond: root@127.0.0.1: Permission denied")
		screen.Type("q")
		if code, written := screen.Exit(), string(screen.Written()); code != 0 || strings.Contains(written,
			"assword:") || strings.Contains(written, "Authorised") || s.read("known_hosts") != known {
			t.Errorf("exit %d after %q", code, written)
		}
	})

	s.step(t, "one host", func(t *testing.T) {
		cmd := s.command("--sudo", "-H", "stranger")
		screen := terminal.Start(t, cmd, 120, 40)
		for _, turn := range [][2]string{{"(yes/no", "yes"}, {"s password:", password},
			{"[sudo] password for admin on stranger:", "wrong"}} {
			screen.Wait(turn[0])
			screen.Type(turn[1] + terminal.Enter)
		}
		screen.Until("the second try", func(text string) bool { return strings.Count(text, "[sudo] password") == 2 })
		screen.Type(password + terminal.Enter)
		screen.Wait("web01", "connected", "live")
		s.signalSSH(cmd, syscall.SIGKILL)
		screen.Wait("stale", "Permission denied")
		screen.Type("q")
		if code, written := screen.Exit(), string(screen.Written()); code != 0 || strings.Contains(written, password) ||
			strings.Count(written, "s password:") != 1 {
			t.Errorf("exit %d after %q", code, written)
		}
	})

	s.step(t, "sudo's password serves again after a drop", func(t *testing.T) {
		cmd := s.command("--sudo", "-H", "admin@web")
		screen := terminal.Start(t, cmd, 120, 40)
		screen.Wait("[sudo] password")
		screen.Type(password + terminal.Enter)
		screen.Wait("connected", "live")
		s.signalSSH(cmd, syscall.SIGKILL)
		screen.Wait("stale")
		screen.WaitGone("stale")
	})

	for host, prompt := range map[string]string{"keyless": "s password:", "admin@web": "[sudo] password"} {
		s.step(t, "Ctrl-C at "+host, func(t *testing.T) {
			screen := terminal.Start(t, s.command("check", "--sudo", "-H", host), 120, 40)
			screen.Wait(prompt)
			screen.Type(terminal.CtrlC)
			if code := screen.Exit(); code != 3 || !echoes(screen.Device) {
				t.Errorf("exit %d, echo %v:\n%s", code, echoes(screen.Device), screen.Screen())
			}
		})
	}
	s.want(s.saltlink(3, "check", "-H", "silent", "--ssh-timeout", "1s").Stdout, "host-unreachable",
		"no answer came within 1 s")
}

func echoes(device *os.File) bool {
	modes, err := unix.IoctlGetTermios(int(device.Fd()), unix.TCGETS)
	return err == nil && modes.Lflag&unix.ECHO != 0
}

func TestAwkwardHosts(t *testing.T) {
	t.Parallel()
	s := newStandIns(t, 1)
	home := func(options string) string {
		return fmt.Sprintf("mount -t tmpfs -o uid=%d,mode=755,%s tmpfs $0/home/ops; ", firstUID, options)
	}
	for name, mounts := range map[string]string{"noexec": home("noexec"), "full": home("size=1m"),
		"readonly": home("ro")} {
		s.step(t, name+" home", func(*testing.T) {
			s.sshd(name, exec.Command, s.freeAddress(), mounts)
			s.want(s.saltlink(0, "check", "--sudo", "-H", "ops@"+name).Stderr, "uploading")
			if again := s.saltlink(0, "check", "--sudo", "-H", "ops@"+name); again.Stderr != "" {
				s.t.Error(again)
			}
		})
	}

	s.step(t, "no place is left, and another user has planted a connection", func(t *testing.T) {
		s.must(os.Mkdir(s.path("bait"), 0o700))
		s.must(os.Chown(s.path("bait"), firstUID, firstUID))
		// This /tmp hides the machine's, and has only the rig in it.
		ownTmp := `mkdir /run/rig; mount --rbind $0 /run/rig; mount -t tmpfs -o noexec tmpfs /tmp; ` +
			`mkdir $0; mount --rbind /run/rig $0; `
		s.sshd("planted", exec.Command, s.freeAddress(), ownTmp+home("noexec")+
			fmt.Sprintf("ln -s $0/bait /var/tmp/saltlink-%d; chown -h guest /var/tmp/*", firstUID))
		s.want(s.saltlink(3, "check", "-H", "ops@planted").Stdout, "no place for it", ".cache/saltlink is noexec",
			"/var/tmp/saltlink-61000 cannot be made private", " /tmp/saltlink-61000 is noexec")
		if written, _ := os.ReadDir(s.path("bait")); len(written) > 0 {
			t.Errorf("%v was written through the connection", written)
		}
	})

	s.step(t, "a config made for logging in", func(*testing.T) {
		s.alias("cosy", s.address, "RemoteCommand tmux attach", "RequestTTY force",
			"LocalForward "+s.address+" "+s.address, "ExitOnForwardFailure yes")
		s.saltlink(0, "check", "-H", "cosy")
	})

	s.step(t, "names that are not hosts", func(t *testing.T) {
		for _, name := range []string{"-oProxyCommand=touch " + s.path("ran"), "web;touch " + s.path("ran"),
			"$(touch " + s.path("ran") + ")@web"} {
			s.saltlink(64, "check", "--host="+name)
		}
		s.want(s.saltlink(3, "check", "-H", "web", "-c", "/$(touch "+s.path("ran")+") 'x").Stdout, "no-minion", "'x")
		if _, err := os.Stat(s.path("ran")); err == nil {
			t.Error("a name was run")
		}
	})
}

func TestStalledAndVanishedClients(t *testing.T) {
	t.Parallel()
	s := newStandIns(t, 1)
	s.saltlink(0, "check", "--sudo", "-H", "ops@web") // the upload, with time to spare
	watch := func(t *testing.T, args ...string) (*exec.Cmd, *terminal.Terminal) {
		cmd := s.command(append(args, "watch", "--sudo", "-H", "ops@web")...)
		screen := terminal.Start(t, cmd, 200, 40)
		screen.Wait(" is ok")
		return cmd, screen
	}
	s.step(t, "killed", func(t *testing.T) {
		cmd, _ := watch(t)
		s.must(cmd.Process.Kill())
		s.waitFarSidesGone()
	})
	s.step(t, "stopped, and continued", func(t *testing.T) {
		cmd, screen := watch(t, "--ssh-timeout", "3s")
		s.must(cmd.Process.Signal(syscall.SIGSTOP))
		s.waitFarSidesGone()
		s.must(cmd.Process.Signal(syscall.SIGCONT))
		screen.Until("the host to come back", func(text string) bool { return strings.Count(text, " is ok") > 1 })
		s.signalSSH(cmd, syscall.SIGSTOP)
		screen.Wait("the connection has been silent for 3 s")
	})
}

func TestFleetActsInBatches(t *testing.T) {
	t.Parallel()
	s := newStandIns(t, 3)
	// Each host has its own minion where -c points.
	s.must(os.Mkdir(s.path("salt"), 0o755))
	s.flags = append(s.flags, "-c", s.path("salt/minion"), "--hosts", s.path("roster"))
	roster := "\ufeffdown: {host: down}\r\n"
	s.alias("down", s.freeAddress())
	for _, minion := range s.Minions {
		s.sshd(minion.ID, exec.Command, s.freeAddress(),
			"mount -t tmpfs -o mode=755 tmpfs $0/salt; ln -s "+minion.ConfigDir+" $0/salt/minion")
		roster += fmt.Sprintf("%s:\r\n  host: %[1]s\r\n  user: ops\r\n  sudo: True\r\n", minion.ID)
	}
	s.write("roster", roster)
	s.want(s.saltlink(3, "check").Stdout, "3 of 4 minions ok", "(3 connected) answers all 3")

	for _, typed := range []string{"y", "failover 3"} {
		screen := terminal.Start(t, s.command("failover", "--batch", "2", "--pause", "10ms"), 160, 80)
		screen.Wait("3 minions: failover from", "1 minion is left out", "2 batches of 2", `Type "failover 3"`)
		screen.Type(typed + terminal.Enter)
		screen.Wait(map[string]string{"y": "4 refused", "failover 3": "3 succeeded, 1 refused"}[typed])
		if code := screen.Exit(); code != 1 {
			t.Errorf("exit %d", code)
		}
	}
	s.wantAllOn(1)

	screen := terminal.Start(t, s.command(), 100, 30)
	screen.Wait("3 ok", "1 unknown", "3 connected")
	screen.Type("ab")
	screen.Wait("3 minions: failback", "1 minion left out", "[ Fail back ]")
	screen.Type("++" + terminal.Right + terminal.Enter + "failback 3" + terminal.Enter)
	screen.Wait("3 succeeded, 1 refused")
	s.wantAllOn(0)
}

func (s standIns) wantAllOn(master int) {
	s.t.Helper()
	for _, minion := range s.Minions {
		if !s.Masters[master].Ping(minion.ID, lab.Patience) {
			s.t.Errorf("%s does not answer m%d", minion.ID, master+1)
		}
	}
}
