package process

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestOnlySaltMinionItselfCounts(t *testing.T) {
	for line, want := range map[string]bool{
		"/opt/saltstack/salt/bin/python3.10 /usr/bin/salt-minion":                                                true,
		"/opt/saltstack/salt/bin/python3.10 /usr/bin/salt-minion MultiMinionProcessManager MinionProcessManager": true,
		"/usr/bin/python3 -s /usr/bin/salt-minion -c /etc/salt2":                                                 true,
		"/usr/libexec/platform-python /usr/bin/salt-minion":                                                      true,
		"/opt/saltstack/salt/run/run minion":                                                                     true,
		"C:\\Program Files\\Salt Project\\Salt\\Salt-Minion.exe\x00-c\x00C:\\conf":                               true,
		"C:\\py\\python.exe\x00salt-minion.py":                                                                   true,
		"sudo\x00salt-minion":                                                                                    false,
		"vim\x00/usr/bin/salt-minion":                                                                            false,
		"journalctl\x00-u\x00salt-minion":                                                                        false,
		"python3\x00/usr/bin/salt-call\x00service.restart\x00salt-minion":                                        false,
		"python3\x00/usr/bin/salt-minion\x00--version":                                                           false,
		"python3": false,
	} {
		if got := parseCommand(strings.Split(line, "\x00")).runsMinion(); got != want {
			t.Errorf("%q: got %v", line, got)
		}
	}
}

func TestTheConfigDirInEachFormOfTheOption(t *testing.T) {
	spaced := filepath.Join(t.TempDir(), "salt two")
	if err := os.Mkdir(spaced, 0o700); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		"python salt-minion":                                      "",
		"python salt-minion -c /a -l info":                        "/a",
		"python salt-minion -dc /a":                               "/a",
		"python salt-minion -c/a":                                 "/a",
		"python salt-minion --config-dir=/a":                      "/a",
		"python salt-minion --config /a":                          "/a",
		"python salt-minion -c /a -c /b":                          "/b",
		"python salt-minion -c":                                   "",
		"python salt-minion -c " + spaced + " MinionKeepAlive -d": spaced,
	} {
		if got := parseCommand([]string{line}).configDir(); got != want {
			t.Errorf("%q: got %q, want %q", line, got, want)
		}
	}
}

func TestTheDaemonIsToldFromSupervisorAndJobs(t *testing.T) {
	if runtime.GOOS == "windows" {
		return // Windows has no supervisor
	}
	member := func(pid, parent int, tail string) Process {
		return Process{
			PID: pid, Parent: parent, command: parseCommand([]string{"python3 /usr/bin/salt-minion " + tail}),
		}
	}
	const title, thread = "MultiMinionProcessManager MinionProcessManager", " Minion._thread_return"
	const job = " ProcessPayload(jid=20260304031245120345)" + thread
	for name, test := range map[string]struct {
		family             []Process
		daemon, supervisor int
		jobs               []int
	}{
		"titled": {
			[]Process{member(10, 1, ""), member(11, 10, title), member(12, 11, title+job)}, 11, 10, []int{12},
		},
		"untitled":        {[]Process{member(10, 1, ""), member(11, 10, ""), member(12, 11, "")}, 11, 10, []int{12}},
		"jobs in threads": {[]Process{member(10, 1, ""), member(11, 10, title+thread+thread)}, 11, 10, nil},
		"no keepalive": {
			[]Process{member(10, 1, "--disable-keepalive"), member(11, 10, "--disable-keepalive")}, 10, 0, []int{11},
		},
		"daemonized":       {[]Process{member(10, 1, "-d"), member(11, 10, "-d")}, 10, 0, []int{11}},
		"joined options":   {[]Process{member(10, 1, "-dl info"), member(11, 10, "-dl info")}, 10, 0, []int{11}},
		"between restarts": {[]Process{member(10, 1, "")}, 0, 10, nil},
		"only a job lives": {[]Process{member(12, 1, title+job), member(13, 12, title+job)}, 0, 0, nil},
		"beside an old job": {
			[]Process{member(5, 1, title+job), member(10, 1, ""), member(11, 10, title)}, 11, 10, nil,
		},
	} {
		minion := Table{Processes: test.family}.Minion(t.Context(),
			Place{ConfigDir: "/etc/salt", DefaultDir: "/etc/salt"})
		daemon := 0
		if minion.Daemon != nil {
			daemon = minion.Daemon.PID
		}
		if daemon != test.daemon || minion.Supervisor != test.supervisor || !slices.Equal(minion.Jobs, test.jobs) {
			t.Errorf("%s: daemon %d, %+v", name, daemon, minion)
		}
	}
}

func TestASecondDaemonIsToldFromAnOldJob(t *testing.T) {
	member := func(pid, parent int, tail string) Process {
		return Process{
			PID: pid, Parent: parent, command: parseCommand([]string{"python3 /usr/bin/salt-minion -d " + tail}),
		}
	}
	family := []Process{
		member(10, 1, loopTitle), member(11, 10, loopTitle), member(20, 1, loopTitle),
		member(21, 20, loopTitle+" ProcessPayload(jid=1)"),
		member(30, 1, ""), member(40, 1, "-c /etc/salt2 "+loopTitle),
	}
	family[5].ConfigDir = "/etc/salt2"
	got := (Table{Processes: family}).Minion(t.Context(), Place{ConfigDir: "/etc/salt", DefaultDir: "/etc/salt"})
	if !slices.Equal(got.Twins, []int{20}) {
		t.Errorf("got %+v", got)
	}
}

func TestADaemonHasTheConfigDirOfItsSupervisorsEnvironment(t *testing.T) {
	plain, named := command{"salt-minion"}, command{"salt-minion", "-c", "/b"}
	family := []Process{
		{PID: 10, Parent: 1, ConfigDir: "/a", command: plain},
		{PID: 11, Parent: 10, command: plain}, {PID: 12, Parent: 11, command: plain},
		{PID: 20, Parent: 1, ConfigDir: "/b", command: named}, {PID: 21, Parent: 20, command: plain},
	}
	inherit(family)
	for i, want := range []string{"/a", "/a", "/a", "/b", ""} {
		if family[i].ConfigDir != want {
			t.Errorf("%+v, want %q", family[i], want)
		}
	}
}

func TestAPIDFileIsStaleUnlessItsProcessWroteIt(t *testing.T) {
	path, own := filepath.Join(t.TempDir(), "salt-minion.pid"), strconv.Itoa(os.Getpid())
	read := func(text string, written time.Time) Minion {
		if err := errors.Join(os.WriteFile(path, []byte(text), 0o600), os.Chtimes(path, written, written)); err != nil {
			t.Fatal(err)
		}
		return (Table{}).Minion(t.Context(), Place{ConfigDir: "/etc/salt", PIDFile: path})
	}
	for _, text := range []string{own, "", "-1", "0", "garbage"} {
		if minion := read(text, time.Now().Add(-time.Hour)); minion.Daemon != nil || minion.Denied ||
			minion.Problem != "" {
			t.Errorf("%q: got %+v", text, minion)
		}
	}
	if minion := read(own, time.Now().Add(time.Second)); minion.Daemon != nil ||
		!strings.Contains(minion.Problem, own) {
		t.Errorf("a daemon that cannot be identified: got %+v", minion)
	}
}

// Any user chooses the command lines of their own processes.
func FuzzCommandLine(f *testing.F) {
	f.Add("python3\x00-s\x00/usr/bin/salt-minion\x00--config-dir=/etc/salt")
	f.Add("python3 /usr/bin/salt-minion -c /etc/salt two MinionKeepAlive")
	f.Add("salt-minion\x00-c")
	f.Fuzz(func(t *testing.T, line string) {
		c := parseCommand(strings.Split(line, "\x00"))
		if dir := c.configDir(); !strings.Contains(strings.Join(c, " "), dir) {
			t.Errorf("the directory %q is not in the line", dir)
		}
		if c.runsMinion() && !strings.Contains(strings.ToLower(line), "salt") {
			t.Error("it was taken for a minion")
		}
	})
}

func TestAnEndlessCommandLineCostsLittle(t *testing.T) {
	line := parseCommand([]string{"python3 salt-minion" + strings.Repeat(" -c x", 400_000)})
	if allocated := testing.AllocsPerRun(1, func() { line.configDir() }); allocated > 100_000 {
		t.Errorf("%v allocations", allocated)
	}
}
