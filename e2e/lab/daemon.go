//go:build linux

package lab

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"go.yaml.in/yaml/v3"
)

// Daemon is what masters and minions have in common.
type Daemon struct {
	// ID is m1, m2... for masters, and web01, web02... for minions.
	ID   string
	Host *Host
	// Root is the daemon's root_dir, ConfigDir its -c, and LogFile its log.
	Root, ConfigDir, LogFile, PIDFile string
	// Line, where set, replaces the daemon's whole command line.
	Line []string

	lab  *Lab
	role string
	venv string
	args []string
	// console names the file of its output. With hostName it has a host name of its own. A service runs under systemd.
	console, hostName string
	service           bool
	// env is added to the daemon's environment.
	env     []string
	current atomic.Pointer[process]
	frozen  atomic.Bool
}

// process is one run of a daemon: the leader of a process group that holds all its children.
type process struct {
	*exec.Cmd
	started time.Time
	ended   chan struct{}
}

func (l *Lab) newDaemon(role, id string, host *Host) *Daemon {
	root := filepath.Join(l.Dir, id)
	return &Daemon{
		ID: id, Host: host, Root: root, lab: l, role: role, venv: l.venv,
		ConfigDir: filepath.Join(root, "etc/salt"),
		LogFile:   filepath.Join(root, "var/log/salt", role),
		PIDFile:   filepath.Join(root, "var/run/salt-"+role+".pid"), console: "console",
	}
}

// Pid is the process in the pid file, which for a minion is the one that owns the sockets. It is 0 if there is none.
func (d *Daemon) Pid() int {
	text, _ := os.ReadFile(d.PIDFile)
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// Running reports whether the daemon was started and has not ended.
func (d *Daemon) Running() bool {
	p := d.current.Load()
	if p == nil {
		return false
	}
	if d.service {
		return d.unitProperty("MainPID") != "0"
	}
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// WaitExit waits for the daemon to end by itself, and returns its exit status.
func (d *Daemon) WaitExit() int {
	d.lab.t.Helper()
	Eventually(d.lab.t, d.ID+" exits", func() bool { return !d.Running() })
	if d.service {
		status, err := strconv.Atoi(d.unitProperty("ExecMainStatus"))
		d.lab.must(err)
		return status
	}
	return d.current.Load().ProcessState.ExitCode()
}

// Kill ends the daemon and its children at once, and returns when their sockets are closed.
// As after a crash, the pid file stays.
func (d *Daemon) Kill() {
	p := d.current.Load()
	if p == nil {
		return
	}
	d.signal(syscall.SIGKILL)
	Eventually(d.lab.t, d.ID+" is gone", func() bool {
		return !d.Running() && (d.service || !groupLives(p.Process.Pid))
	})
	d.current.Store(nil)
}

// Freeze stops the daemon and its children with SIGSTOP.
func (d *Daemon) Freeze() { d.signal(syscall.SIGSTOP) }

// Thaw lets a frozen daemon go on.
func (d *Daemon) Thaw() { d.signal(syscall.SIGCONT) }

// Log returns the daemon's whole log file.
func (d *Daemon) Log() string {
	text, _ := os.ReadFile(d.LogFile)
	return string(text)
}

// WaitLog waits until the log holds the text.
func (d *Daemon) WaitLog(text string) {
	d.lab.t.Helper()
	Eventually(d.lab.t, d.ID+" logs "+strconv.Quote(text), func() bool { return strings.Contains(d.Log(), text) })
}

// WriteConfig writes a file below the config directory, such as "minion.d/link.conf".
func (d *Daemon) WriteConfig(name, content string) {
	d.lab.write(filepath.Join(d.ConfigDir, name), content, 0o644)
}

func (d *Daemon) writeOptions(layers ...Options) {
	options := Options{"root_dir": d.Root, "enable_fqdns_grains": false, "enable_gpu_grains": false}
	if transport := d.lab.Spec.Transport; transport != "zeromq" {
		options["transport"] = transport
	}
	if d.lab.Spec.Addressing == ByIPv6 {
		options["ipv6"] = true
	}
	for _, layer := range layers {
		maps.Copy(options, layer)
	}
	maps.DeleteFunc(options, func(_ string, value any) bool { return value == nil })
	text, err := yaml.Marshal(options)
	d.lab.must(err)
	d.WriteConfig(d.role, string(text))
}

func (d *Daemon) launch() {
	d.Kill()
	// Salt takes a zombie in its pid files for a running daemon, and a master's clients do the same with its sockets.
	if d.console == "console" {
		d.lab.must(os.RemoveAll(filepath.Join(d.Root, "var/run")))
	}
	if d.service {
		d.current.Store(&process{started: time.Now()})
		d.launchUnit()
		return
	}
	console, err := os.Create(d.consoleFile())
	d.lab.must(err)
	defer console.Close()
	line := d.commandLine()
	if d.hostName != "" {
		line = append([]string{"unshare", "--uts", "sh", "-c", `hostname "$0" && exec "$@"`, d.hostName}, line...)
	}
	p := &process{d.Host.Command(line[0], line[1:]...), time.Now(), make(chan struct{})}
	p.Dir, p.Stdout, p.Stderr, p.Env = "/", console, console, append(os.Environ(), d.env...)
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	d.lab.must(p.Start())
	d.current.Store(p)
	go func() {
		_ = p.Wait() // WaitExit reads the status.
		close(p.ended)
	}()
}

func (d *Daemon) commandLine() []string {
	if d.Line != nil {
		return d.Line
	}
	return append([]string{filepath.Join(d.venv, "bin", "salt-"+d.role), "-c", d.ConfigDir}, d.args...)
}

func (d *Daemon) signal(signal syscall.Signal) {
	d.frozen.Store(signal == syscall.SIGSTOP)
	if p := d.current.Load(); d.service {
		d.signalUnit(signal)
	} else if p != nil {
		_ = syscall.Kill(-p.Process.Pid, signal) // It may have ended by itself.
	}
}

// groupLives ignores zombies, which a container's first process may never collect.
func groupLives(group int) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		stat, _ := os.ReadFile(file)
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		if len(fields) > 2 && fields[0] != "Z" && fields[2] == strconv.Itoa(group) {
			return true
		}
	}
	return false
}

func (d *Daemon) mustRun() {
	if !d.Running() {
		d.lab.t.Helper()
		d.lab.t.Fatalf("lab: %s is not running", d.ID)
	}
}

func (d *Daemon) consoleFile() string { return filepath.Join(d.Root, d.console) }

// showLog prints the end of the console output, which unlike the log file also has start-up errors.
func (d *Daemon) showLog() {
	text, _ := os.ReadFile(d.consoleFile())
	if len(text) > 0 {
		d.lab.t.Logf("the end of %s's output:\n%s", d.ID, text[max(0, len(text)-2500):])
	}
}
