//go:build linux

package console

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hinshun/vt10x"
	"golang.org/x/sys/unix"

	"saltlink/e2e/terminal"
)

func TestTheScreenFollowsAResize(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "healthy")
	for _, size := range [][2]int{{250, 70}, {60, 15}, {40, 10}, {80, 24}} {
		if term.Resize(size[0], size[1]); size[0] < 60 {
			term.Wait("The window is 40x10")
			continue
		}
		term.Until(fmt.Sprint("it filled ", size), func(screen string) bool {
			rows := strings.Split(screen, "\n")
			return strings.Contains(rows[0], "live") && strings.Contains(screen, "connected") &&
				strings.Contains(rows[size[1]-1], "? help")
		})
	}
}

func TestEveryEndRestoresTheTerminalAndLeavesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys   string
		signal syscall.Signal
		code   int
		shown  string
	}{
		"q": {keys: "q"}, "ctrl+c": {keys: terminal.CtrlC},
		"interrupt": {signal: syscall.SIGINT}, "terminate": {signal: syscall.SIGTERM},
		"hangup": {signal: syscall.SIGHUP},
		// The runtime ends as it does after a panic that nothing recovers.
		"crash": {signal: syscall.SIGABRT, code: 2, shown: "\x1b[?25hSIGABRT"},
		"kill":  {signal: syscall.SIGKILL, code: -1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := command(t, "demo")
			term := terminal.Start(t, cmd, 80, 24)
			term.Wait("CRITICAL")
			if isRestored(t, term) || len(remains(cmd.Dir)) < 3 {
				t.Fatalf("the test cannot tell that the console runs: %v", remains(cmd.Dir))
			}
			if term.Type(c.keys); c.signal != 0 {
				must(t, term.Process().Signal(c.signal))
			}
			if code := term.Exit(); code != c.code || !isRestored(t, term) ||
				!bytes.Contains(term.Written(), []byte(c.shown)) {
				t.Errorf("exit %d, restored: %v\n%s", code, isRestored(t, term), term.Screen())
			}
			if c.code != 0 { // A demo that could not clear up leaves its files to the next.
				next := command(t, "demo", "healthy")
				next.Env = cmd.Env
				must(t, next.Run())
			}
			eventually(t, "no file and no process is left", func() bool { return len(remains(cmd.Dir)) == 0 })
		})
	}
}

func isRestored(t *testing.T, term *terminal.Terminal) bool {
	t.Helper()
	const cooked = unix.ECHO | unix.ICANON | unix.ISIG
	modes, err := unix.IoctlGetTermios(int(term.Device.Fd()), unix.TCGETS)
	must(t, err)
	term.Emulator.Lock()
	defer term.Emulator.Unlock()
	return modes.Lflag&cooked == cooked && term.Emulator.Mode()&vt10x.ModeAltScreen == 0 &&
		term.Emulator.CursorVisible()
}

// remains lists the files in a command's directory, and the processes that have it as their home.
func remains(dir string) []string {
	files, _ := filepath.Glob(filepath.Join(dir, "*"))
	processes, _ := filepath.Glob("/proc/[0-9]*/environ")
	return append(files, slices.DeleteFunc(processes, func(path string) bool {
		environment, _ := os.ReadFile(path)
		return !bytes.Contains(environment, []byte("HOME="+dir+"\x00"))
	})...)
}

func TestATerminalGetsOnlyWhatItCanShow(t *testing.T) {
	t.Parallel()
	const anyColour, fineColour, beyondASCII = `\x1b\[([\d;]*;)?[349]\d[;m]`, `\x1b\[([\d;]*;)?[34]8;`, `[^\x00-\x7f]`
	const mouse = `\x1b\[\?100\d+h`
	for name, c := range map[string]struct{ variable, flag, want, never string }{
		"NO_COLOR":     {"NO_COLOR=please", "--theme=dark", beyondASCII, anyColour},
		"16 colours":   {"TERM=xterm-color", "--theme=dark", anyColour, fineColour},
		"true colour":  {"COLORTERM=truecolor", "--theme=light", `\x1b\[38;2;`, mouse},
		"Latin locale": {"LANG=en_US.ISO-8859-1", "--theme=default", anyColour, beyondASCII},
		"--ascii":      {"SALTLINK_THEME=mono", "--ascii", "CRITICAL", beyondASCII + "|" + anyColour},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := command(t, "demo", c.flag)
			cmd.Env = append(cmd.Env, c.variable)
			term := terminal.Start(t, cmd, 80, 24)
			term.Wait("CRITICAL", "connected")
			tour(term)
			written := term.Written()
			if !regexp.MustCompile(c.want).Match(written) {
				t.Errorf("nothing matches %s", c.want)
			}
			if found := regexp.MustCompile(c.never).Find(written); found != nil {
				t.Errorf("the terminal got %q", found)
			}
		})
	}
}

// tour shows every view, and the help.
func tour(term *terminal.Terminal) {
	for _, stop := range [][2]string{{"2", "REMOTE END"}, {"3", "Lanes"}, {"4", "Connection options"}, {"?",
		"Check now"}} {
		term.Type(stop[0])
		term.Wait(stop[1])
	}
}

// A query is what would stall, so the test needs no clock.
func TestNoCommandAsksTheTerminalAnything(t *testing.T) {
	t.Parallel()
	query := regexp.MustCompile(`\x1b\]\d+;\?|\x1b\[[>=]?\d*[nc]`)
	for _, args := range []string{"--version", "--help", "check -c .", "config -c .", "history -c . --state-dir state",
		"demo healthy"} {
		term := terminal.Start(t, command(t, strings.Fields(args)...), 80, 24)
		if strings.HasPrefix(args, "demo") {
			term.Wait("live")
			term.Type("q")
		}
		if term.Exit(); query.Match(term.Written()) || len(term.Written()) == 0 {
			t.Errorf("%s wrote %q", args, term.Written())
		}
	}
}

func TestEscapeSequencesInSaltsFilesNeverReachTheTerminal(t *testing.T) {
	t.Parallel()
	const planted = "\x1b]0;owned\a\x1b[31;5m\u009b\u202e"
	d, console := standIns(t)
	dir := d.Minions[0].ConfigDir
	options := fmt.Sprintf("id: %+q\nmaster_finger: %+q\n", "web"+planted+"99", planted+"aa")
	must(t, os.WriteFile(filepath.Join(dir, "minion.d", planted+".conf"), []byte(options), 0o600))
	log, err := os.OpenFile(filepath.Join(dir, "..", "minion.log"), os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	fmt.Fprintf(log, "%s [salt.minion :284 ][INFO    ][1] Connection to master m%s9 lost\n",
		time.Now().Format("2006-01-02 15:04:05,000"), planted)
	must(t, log.Close())

	term := terminal.Start(t, console(), 120, 40)
	term.Wait("web99")
	tour(term)
	for _, part := range []string{"\x1b]", "\a", "\x1b[31;5m", "\u009b", "\u202e"} {
		if bytes.Contains(term.Written(), []byte(part)) {
			t.Errorf("the terminal got %q", part)
		}
	}
}

func TestAStalledTerminalHoldsUpNoProbe(t *testing.T) {
	t.Parallel()
	d, console := standIns(t)
	term := terminal.Start(t, console(), 80, 24)
	waitOn(term, m1)
	output, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/1", term.Process().Pid), os.O_WRONLY|unix.O_NOCTTY, 0)
	must(t, err)
	defer output.Close()

	must(t, unix.IoctlSetInt(int(output.Fd()), unix.TCXONC, unix.TCOOFF))
	term.Type("2141") // Frames that cannot be written.
	d.Masters[0].Kill()
	eventually(t, "the minion has moved", func() bool { return d.Masters[1].Starts("web01") > 0 })
	before := d.Masters[2].Probes()
	eventually(t, "three more probes have come", func() bool { return d.Masters[2].Probes() >= before+3 })
	if !regexp.MustCompile(m1 + ` +connected`).MatchString(term.Screen()) {
		t.Fatalf("the terminal did not stall:\n%s", term.Screen())
	}

	must(t, unix.IoctlSetInt(int(output.Fd()), unix.TCXONC, unix.TCOON))
	waitOn(term, m2)
	term.Wait(m1 + " → " + m2)
}

func TestASuspendedConsoleGivesTheShellBackAndCatchesUp(t *testing.T) {
	t.Parallel()
	d, console := standIns(t)
	shell := console()
	line := strings.Join(shell.Args, " ") + terminal.Enter
	shell.Path, shell.Args, shell.Env = "/bin/sh", []string{"sh", "-i"}, append(shell.Env, "PS1=ready ")
	term := terminal.Start(t, shell, 80, 24)
	term.Wait("ready")
	term.Type(line)
	waitOn(term, m1)

	term.Type(terminal.CtrlZ)
	term.Wait("Stopped")
	d.Masters[0].Kill()
	eventually(t, "a job comes back from the second master", func() bool {
		return d.Masters[1].Ping("web01", time.Second)
	})
	term.Type("fg" + terminal.Enter)
	waitOn(term, m2)
	term.Wait(m1 + " → " + m2)
	term.Type("q")
	term.WaitGone("connected")
}
