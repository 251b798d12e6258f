//go:build linux && wine

// Package windows runs saltlink.exe beside a real Windows minion, under Wine, against Linux masters.
// scripts/test-windows sets up what it needs.
package windows

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

const (
	installDir = "Program Files/Salt Project/Salt"
	rootDir    = "ProgramData/Salt Project/Salt"
	// aliveInterval leaves a loaded machine the time to connect between two checks.
	aliveInterval = 10
)

// Wine cannot answer the grains, and lacks what the other two options need. While it reads the socket table, a sign-in
// stands still.
const minionConfig = `id: %s
master: [%s, %s]
master_type: failover
master_alive_interval: %d
retry_dns: 0
auth_timeout: 60
multiprocessing: false
tcp_keepalive: false
disable_grains: [core, disks, pending_reboot]
grains: {os: Windows, os_family: Windows, kernel: Windows, osrelease: '10', osversion: '10.0',
  osfinger: Windows-10, cpuarch: AMD64, virtual: physical}
disable_modules: [%s]
`

// usedModules are all that the tests need. Salt would load the other five hundred at each switch, which under Wine
// takes most of the time.
var usedModules = []string{"cmdmod", "config", "mine", "saltutil", "status", "sysmod", "test", "win_status"}

// machine is a Windows host with Salt laid out as its installer does. It takes the place of the lab's minion.
type machine struct {
	*lab.Lab
	t      *testing.T
	prefix string
}

func startMachine(t *testing.T, release string) *machine {
	t.Helper()
	lab.NeedProgram(t, "wine", "wine")
	template, salt := prepared(t, "wine"), prepared(t, "windows-salt-"+release)
	product, tool := build(t, "saltlink/cmd/saltlink"), build(t, "saltlink/e2e/windows/tool")

	l := lab.Start(t, lab.Spec{Release: release, Addressing: lab.ByIPv4, Minions: []lab.MinionSpec{{Stopped: true}}})
	m := &machine{Lab: l, t: t, prefix: filepath.Join(l.Dir, "wine")}
	t.Cleanup(m.showLogOnFailure)
	m.boot(template)
	m.installSalt(salt)
	m.shell(`cp "$1" "$2" && cp "$3" "$4"`, product, m.path("saltlink.exe"), tool, m.path(installDir, "ssm.exe"))
	m.must(m.ssm("install", `%ProgramFiles%\Salt Project\Salt`, `%ProgramData%\Salt Project\Salt`))
	return m
}

func prepared(t *testing.T, name string) string {
	t.Helper()
	dir := filepath.Join(lab.CacheDir(), name)
	if _, err := os.Stat(filepath.Join(dir, ".complete")); err != nil {
		lab.Lacks(t, dir+" (run scripts/test-windows setup)")
	}
	return dir
}

func build(t *testing.T, program string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "program.exe")
	cmd := exec.Command("go", "build", "-buildvcs=false", "-tags", "wine", "-o", path, program)
	cmd.Env = append(os.Environ(), "GOOS=windows", "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return path
}

// copyPrefix makes $2 a Wine with a registry and a drive of its own, and the system files of $1.
const copyPrefix = `mkdir -p "$2/drive_c" && cd "$1" && cp -a *.reg .update-timestamp dosdevices "$2" &&
	cp -a drive_c/users "$2/drive_c" &&
	rm -rf "$2"/drive_c/users/*/Temp/* && ln -s "$1/drive_c/windows" "$2/drive_c"`

// boot starts Wine. Its server opens every socket and file, so it runs on the
// minion's host, and without root's right to pass over a file's permissions.
func (m *machine) boot(template string) {
	m.shell(copyPrefix, template, m.prefix)
	server := m.command("setpriv", "--bounding-set", "-dac_override,-dac_read_search", "wineserver", "--persistent")
	if err := errors.Join(server.Run(), m.command("wine", "cmd", "/c", "exit").Run()); err != nil {
		m.t.Fatalf("starting Wine: %v", err)
	}
}

func (m *machine) installSalt(from string) {
	m.shell(`mkdir -p "$2" "$3/conf/minion.d" "$3/var/run" "$3/var/log/salt" && cp -a "$4/pki" "$3/conf" &&
		{ cp -alf "$1/." "$2" 2>/dev/null || cp -af "$1/." "$2"; }`,
		from, m.path(installDir), m.path(rootDir), m.Minion.ConfigDir)
	// A cure must keep CRLF line ends. Writing the file anew also parts it from the cache's.
	m.writeCRLF(m.winStatus(), m.read(m.winStatus()))
	config := fmt.Appendf(nil, minionConfig, m.Minion.ID, m.Masters[0].Entry, m.Masters[1].Entry, aliveInterval,
		m.unusedModules())
	m.writeCRLF(m.path(rootDir, "conf/minion"), config)
}

func (m *machine) unusedModules() string {
	files, _ := os.ReadDir(filepath.Dir(m.winStatus()))
	var names []string
	for _, file := range files {
		if name := strings.TrimSuffix(file.Name(), ".py"); !slices.Contains(usedModules, name) {
			names = append(names, strconv.Quote(name))
		}
	}
	return strings.Join(names, ", ")
}

func (m *machine) path(parts ...string) string {
	return filepath.Join(m.prefix, "drive_c", filepath.Join(parts...))
}

func (m *machine) winStatus() string {
	return m.path(installDir, "Lib/site-packages/salt/modules/win_status.py")
}

// pid is the daemon's Windows pid.
func (m *machine) pid() int {
	pid, _ := strconv.Atoi(string(m.read(m.path(rootDir, "var/run/salt-minion.pid"))))
	return pid
}

func (m *machine) command(program string, args ...string) *exec.Cmd {
	cmd := m.Minion.Host.Command(program, args...)
	cmd.Dir = m.path()
	cmd.Env = append(environment(m.prefix), "HOME="+m.Dir, "TMPDIR="+m.Dir)
	return cmd
}

func environment(prefix string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "LANG=C.UTF-8",
		"WINEPREFIX=" + prefix, "WINEDEBUG=-all", "WINEDLLOVERRIDES=mscoree,mshtml=;winemenubuilder.exe=d",
	}
}

func (m *machine) exe(args ...string) *exec.Cmd {
	return m.command("wine", append([]string{`C:\saltlink.exe`}, args...)...)
}

// saltlink runs saltlink.exe with no flag that says where Salt or the store is.
func (m *machine) saltlink(args ...string) lab.Result {
	m.t.Helper()
	return m.Finish(m.exe(args...))
}

func (m *machine) ssm(args ...string) lab.Result {
	m.t.Helper()
	return m.Finish(m.command("wine",
		append([]string{`C:\` + strings.ReplaceAll(installDir, "/", `\`) + `\ssm.exe`}, args...)...))
}

func (m *machine) shell(script string, args ...string) {
	m.t.Helper()
	m.must(m.Finish(exec.Command("sh", append([]string{"-c", script, "sh"}, args...)...)))
}

func (m *machine) must(run lab.Result) lab.Result {
	m.t.Helper()
	if run.Code != 0 {
		m.t.Fatal(run)
	}
	return run
}

func (m *machine) read(path string) []byte {
	m.t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		m.t.Fatal(err)
	}
	return text
}

func (m *machine) writeCRLF(path string, text []byte) {
	m.t.Helper()
	if err := errors.Join(os.RemoveAll(path),
		os.WriteFile(path, bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n")), 0o644)); err != nil {
		m.t.Fatal(err)
	}
}

// step runs one of the scenarios that share the machine in turn. Each leaves the minion as the next needs it.
func (m *machine) step(name string, scenario func(*machine)) bool {
	return m.Step(m.t, name, func(t *testing.T) {
		scenario(&machine{Lab: m.Lab, t: t, prefix: m.prefix})
	})
}

func (m *machine) showLogOnFailure() {
	if text, _ := os.ReadFile(m.path(rootDir, "var/log/salt/minion")); m.t.Failed() {
		m.t.Logf("the end of the Windows minion's log:\n%s", text[max(0, len(text)-4000):])
	}
}
