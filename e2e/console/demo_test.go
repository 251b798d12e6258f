//go:build linux

package console

import (
	"encoding/base64"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
)

func TestTheFlapIsShownAndCuredFromTheKeyboard(t *testing.T) {
	t.Parallel()
	cmd := command(t, "demo")
	began := time.Now()
	term := terminal.Start(t, cmd, 80, 24)
	term.Wait("DEMO", "CRITICAL", "wrong end", "switches in the last hour", "alive check")
	if took := time.Since(began); lab.Matrix() && took > 10*time.Second {
		t.Errorf("the story took %v to tell", took)
	}

	// Until three losses make it a flap, a glimpse of the master's end of the link on this host can clear the verdict.
	waitFor(term, `([3-9]|\d\d) switches in the last hour`)
	term.Type("x")
	term.Wait("- ", "conn.laddr.port", "+ ", "conn.raddr.port")
	term.Type(terminal.Enter)
	term.Wait("Cancelled", "CRITICAL")
	confirm(term, "x", "Fix")
	term.Wait(" OK ")

	// The flap may have left it on the last master, from where a failover leads to the first.
	for next := map[string]string{m1: m2, m2: m3, m3: m1}; ; {
		from := waitFor(term, `Connected to ([\d.]+),`)[1]
		confirm(term, "f", "Fail over")
		if term.Wait("Connected to " + next[from]); next[from] != m1 {
			break
		}
	}
	confirm(term, "b", "Fail back")
	waitOn(term, m1)

	term.Type("3/operator" + terminal.Enter)
	waitFor(term, `failover +[\d.]+ → [\d.]+ +operator`)
	term.Type("1")
	confirm(term, "u", "Undo")
	term.Wait("CRITICAL", "wrong end")
}

func TestTheWrongPortIsCured(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "wrong-port")
	term.Wait("CRITICAL", "4505", "x fix")
	confirm(term, "x", "Fix")
	term.Wait(" OK ")
	term.Type("4")
	waitFor(term, `publish_port +\d+ +minion.d/`)
}

func TestAFrozenMasterIsLeftOnOneKey(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "frozen-master")
	waitFor(term, m1+` +dead link +fails .* connected +not connected`)
	term.Wait("x fix (failover)")
	confirm(term, "x", "Fail over")
	waitOn(term, m2)
	term.Wait("WARNING")
}

func TestAFailoverTowardsAPendingKeyIsRefused(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "pending-key")
	waitOn(term, m1)
	term.Type("f")
	term.Wait("REFUSED", "pending", "Nothing was changed")
	term.Type(terminal.Enter)
	term.Wait("WARNING", "failover refused")
	waitOn(term, m1)
}

func TestTheHistoryTellsOfAMasterThatDiedAndReturned(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "master-dies")
	term.Type("3")
	waitFor(term, `(?s)failback +`+m2+` → `+m1+`.*failover +`+m1+` → `+m2+`.*lost +`+m1)
	waitFor(term, m1+` .*█ +[\d.]+ s`) // Its lane reaches the present again.
	term.Type("/failback" + terminal.Enter)
	term.Wait("─ 1 of ")
	term.Type(terminal.Enter)
	term.Wait("Sources", "Re-initialising")
}

func TestAFleetOpensEachMinion(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "--minions", "9")
	term.Wait("9 minions", "2 critical", "7 ok")
	term.Type("/web08" + terminal.Enter + terminal.Enter)
	term.Wait("web08", "wrong end", "1 Link")
	term.Type("?")
	term.Wait("Check now")
	term.Type(terminal.Escape + terminal.Escape) // They come in one read, as over a slow connection.
	term.Wait("9 minions")
}

func TestReadOnlyRefusesTheKeys(t *testing.T) {
	t.Parallel()
	d, console := standIns(t)
	cmd := console()
	cmd.Args = append(cmd.Args, "--read-only")
	term := terminal.Start(t, cmd, 80, 24)
	term.Wait("READ-ONLY", "(f failover)")
	term.Type("f")
	term.Wait("REFUSED")
	if !d.Masters[0].Ping("web01", time.Minute) {
		t.Error("the minion has left its master")
	}
}

func TestAFindingIsCopiedAndAReportOpensAgain(t *testing.T) {
	t.Parallel()
	cmd := command(t, "demo")
	term := terminal.Start(t, cmd, 80, 24)
	term.Wait("wrong end")
	term.Type("y")
	term.Wait("clipboard")
	var sent [][]byte
	eventually(t, "the terminal is sent the text", func() bool {
		sent = regexp.MustCompile("\x1b]52;c;([^\a]*)\a").FindSubmatch(term.Written())
		return sent != nil
	})
	if text, _ := base64.StdEncoding.DecodeString(string(sent[1])); !strings.Contains(string(text), "conn.laddr.port") {
		t.Errorf("the clipboard lacks the evidence: %q", text)
	}

	term.Type("s")
	term.Wait("Saved")
	reports, _ := filepath.Glob(filepath.Join(cmd.Dir, "*.zip"))
	terminal.Start(t, command(t, append([]string{"open"}, reports...)...), 80, 24).Wait("web01", "wrong end", "(x fix)")
}

func TestTheDemoNeedsNoRoot(t *testing.T) {
	t.Parallel()
	cmd := command(t, "demo", "healthy")
	if os.Geteuid() == 0 {
		const nobody = 65534
		must(t, exec.Command("install", cmd.Path, cmd.Dir).Run())
		must(t, os.Chown(cmd.Dir, nobody, nobody))
		cmd.Path = filepath.Join(cmd.Dir, filepath.Base(cmd.Path))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	term := terminal.Start(t, cmd, 80, 24)
	term.Wait(" OK ")
	confirm(term, "f", "Fail over")
	waitOn(term, m2)
}

func TestWithNoTerminalTheDemoPrintsACheck(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"demo", 2, "alive-check-wrong-end"},
		{"demo healthy --json --minions 2", 0, `"id": "web02"`},
		{"demo frozen", 64, "frozen-master"},
		{"demo --minions 0", 64, "from 1 to"},
		{"demo -c .", 64, "--config-dir"},
		{"demo --theme pink", 64, "high-contrast"},
	} {
		cmd := command(t, strings.Fields(c.args)...)
		output, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != c.code || !strings.Contains(string(output), c.want) ||
			strings.Contains(string(output), "\x1b") {
			t.Errorf("%s: exit %d, want %d and %q in plain text:\n%s", c.args, code, c.code, c.want, output)
		}
	}
}

func TestADroppedLinkIsExplainedAndReconnected(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "dropped-link")
	term.Wait("CRITICAL", "publisher ✓  subscription ×", "x fix (reconnect)")
	term.Type("j" + terminal.Enter)
	term.Wait("Job path: subscription", "4 packets", "link-dropped")
	confirm(term, "x", "Reconnect")
	term.Wait(" OK ", "subscription ✓")
}

func TestTheFleetDemoLeadsFromMissingMinionsToTheirFix(t *testing.T) {
	t.Parallel()
	term := openDemo(t, "fleet")
	term.Wait("8 of 12 accepted minions connected")
	term.Type("d")
	term.Wait("3 minions: link dropped", "1 minion: minion down")
	term.Type("x")
	term.Wait("[ Reconnect ]")
}
