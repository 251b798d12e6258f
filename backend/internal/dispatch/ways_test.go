//go:build linux

package dispatch_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/backend/remote"
	"saltlink/backend/report"
	"saltlink/backend/viasalt"
	"saltlink/demo"
)

// TestMain makes this program the far saltlink when it is started as one.
func TestMain(m *testing.M) {
	serve := farSides[os.Args[min(1, len(os.Args)-1)]]
	if serve == nil {
		os.Exit(m.Run())
	}
	here := local.Options{ConfigDirs: []string{os.Getenv("FAR_CONFIG")}, ReadOnly: os.Getenv("FAR_READ_ONLY") == "true"}
	if err := serve(context.Background(), here); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var farSides = map[string]func(context.Context, local.Options) error{
	viasalt.Command: func(ctx context.Context, here local.Options) error {
		return viasalt.ServeJob(ctx, os.Stdin, os.Stdout, here)
	},
	remote.FarCommand: func(ctx context.Context, here local.Options) error {
		if slices.Contains(os.Args, "--protocol") {
			_, err := fmt.Println(remote.Protocol)
			return err
		}
		return remote.Serve(ctx, os.Stdin, os.Stdout, func(setup remote.Setup) remote.FarHost {
			here.StateDir, here.ReadOnly = setup.StateDir, here.ReadOnly || setup.ReadOnly
			return local.Open(here)
		})
	},
}

// carriers stand in for ssh and Salt's commands. Each runs the far saltlink on this machine.
var carriers = map[string]string{
	"ssh": `for command; do :; done; exec $command`,
	"salt": `arguments=$(cat)
case $arguments in *--preview-target*) exec echo '["web01"]' ;; esac
echo 'jid: 1'
reply=$(printf '%s\n' "$arguments" | sed -n 's/^stdin=//p' | saltlink salt-job)
printf '{"web01": {"retcode": %d, "stdout": "%s"}}\n' $? "$reply"`,
	"salt-call": `echo "$*" >>"$0.runs"; exit 1`,
}

// access says which side was started with --read-only.
type access struct{ nearReadOnly, farReadOnly bool }

// way is one way to reach a minion. A new one needs a row in ways.
type way struct {
	// host is the name that the minion's results carry.
	host string
	open func(*site, access) link.Host
	// advice is how a command that acts on the minion is worded. DIR is its config directory.
	advice string
	// saved tells that the minion stands still as it was when it was opened.
	saved bool
}

// sudo is the flag that advice has for any operator but root.
func sudo() string {
	if os.Geteuid() == 0 && os.Getenv("SUDO_USER") == "" {
		return ""
	}
	return "--sudo "
}

var ways = map[string]way{
	"local": {host: link.LocalHost, open: (*site).local, advice: "saltlink fix keepalive-default -c DIR`"},
	"ssh": {host: "far", open: (*site).overSSH,
		advice: "saltlink -H far " + sudo() + "fix keepalive-default -c DIR`"},
	"salt":   {host: "web01", open: (*site).throughSalt, advice: "saltlink --via-salt web01 -c "},
	"report": {host: link.LocalHost, open: (*site).fromReport, advice: " -c DIR` on web01", saved: true},
}

// site is one of the demo's minions, and a way to it.
type site struct {
	*demo.Demo
	way
	t *testing.T
}

// onEveryWay gives each way a minion of its own, on the first of its masters.
func onEveryWay(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for name, w := range ways {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			// An alive check that meets a move would move the minion again.
			options := demo.Options{
				"master_alive_interval": 3600, "user": "ro" + escape + "ot", "tcp_keepalive_idle": 300,
			}
			d, err := demo.Start(t.Context(), demo.Spec{Scenario: "healthy", Options: options})
			s := &site{d, w, t}
			s.must(err)
			t.Cleanup(func() { s.must(d.Close()) })
			test(t, s)
		})
	}
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// reach returns the minion by the site's way. leave closes its host.
func (s *site) reach(a access) (minion link.Minion, leave func()) { return s.first(s.open(s, a)) }

func (s *site) first(host link.Host) (minion link.Minion, leave func()) {
	leave = func() { s.must(host.Close()) }
	s.t.Cleanup(leave)
	return host.Minions(s.t.Context())[0], leave
}

func (s *site) local(a access) link.Host {
	readOnly := a.nearReadOnly || a.farReadOnly
	return local.Open(local.Options{ConfigDirs: s.ConfigDirs(), StateDir: s.StateDir, ReadOnly: readOnly})
}

func (s *site) overSSH(a access) link.Host {
	return remote.Open([]remote.Target{{Name: "far", Host: "far"}}, remote.Options{
		SSH: []string{filepath.Join(s.install(a), "ssh")}, Timeout: patience,
		StateDir: s.StateDir, ReadOnly: a.nearReadOnly,
	})[0]
}

func (s *site) throughSalt(a access) link.Host {
	bin := s.install(a)
	s.must(os.WriteFile(filepath.Join(bin, "master"), []byte("root_dir: "+bin), 0o600))
	host, err := viasalt.Open(viasalt.Options{
		Target: "*", Salt: filepath.Join(bin, "salt"), ConfigDir: bin,
		StateDir: s.StateDir, ReadOnly: a.nearReadOnly, Every: time.Second,
	})
	s.must(err)
	return host
}

func (s *site) fromReport(access) link.Host {
	minion, leave := s.first(s.local(access{}))
	defer leave()
	path, err := report.Save(s.t.Context(), s.t.TempDir(), []link.Minion{minion}, report.Options{})
	s.must(err)
	hosts, err := report.Open(path)
	s.must(err)
	return hosts[0]
}

// install writes the carriers into a new folder, beside a link to this program.
func (s *site) install(a access) (bin string) {
	bin, err := os.MkdirTemp(s.Dir, "bin")
	s.must(err)
	program, err := os.Executable()
	s.must(err)
	s.must(os.Symlink(program, filepath.Join(bin, "saltlink")))
	// A program built with -race otherwise sleeps for a second as it ends.
	head := fmt.Sprintf("#!/bin/sh\nexport PATH='%s':$PATH FAR_CONFIG='%s' FAR_READ_ONLY=%t GORACE=atexit_sleep_ms=0\n",
		bin, s.Minions[0].ConfigDir, a.farReadOnly)
	// A child that another test forks meanwhile would inherit the open file, which then could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for name, script := range carriers {
		s.must(os.WriteFile(filepath.Join(bin, name), []byte(head+script), 0o700))
	}
	return bin
}
