//go:build linux

package e2e

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
	"saltlink/e2e/terminal"
	"saltlink/probes/release"
)

func openConsole(t *testing.T, minion *lab.Minion) *terminal.Terminal {
	t.Helper()
	term := terminal.Start(t, minion.Command(), 80, 24)
	term.Wait(minion.ID, "live")
	return term
}

func waitShownOn(term *terminal.Terminal, master *lab.Master) {
	row := regexp.MustCompile(regexp.QuoteMeta(master.Address) + ` +connected`)
	term.Until("it showed the minion on "+master.ID, row.MatchString)
}

func TestConsoleMovesARealMinion(t *testing.T) {
	lab.OnEverySetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, spec)
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		term := openConsole(t, minion)
		waitShownOn(term, m1)

		wantUndisturbed(t, m1, minion, func() {
			term.Type("f")
			term.Wait(minion.ID, m1.Name, m2.Name, "▸[ Cancel ]", "[ Fail over ]")
			term.Type(terminal.Enter)
			term.WaitGone("[ Cancel ]")
		})

		pid := minion.Pid()
		for _, move := range []struct {
			key, button string
			to          *lab.Master
		}{{"f", "[ Fail over ]", m2}, {"b", "[ Fail back ]", m1}} {
			confirmInConsole(term, move.key, move.button)
			move.to.WaitPing(minion)
			waitShownOn(term, move.to)
		}
		if minion.Pid() != pid {
			t.Error("the daemon restarted")
		}

		minion.Kill()
		term.Wait("CRITICAL", m1.Address)
		minion.Start()
		m1.WaitPing(minion)
		term.WaitGone("CRITICAL")
		waitShownOn(term, m1)
		term.Type("q")
		if code := term.Exit(); code != 0 {
			t.Errorf("the console exited with %d", code)
		}
	})
}

// confirmInConsole presses an action's key and its button, and closes the report of its success.
func confirmInConsole(term *terminal.Terminal, key, button string) {
	term.Type(key)
	term.Wait("▸[ Cancel ]", button)
	term.Type(terminal.Right + terminal.Enter)
	term.Wait("[ Close ]", "SUCCEEDED")
	term.Type(terminal.Enter)
	term.WaitGone("[ Close ]")
}

func TestConsoleCuresOnOneKey(t *testing.T) {
	t.Parallel()
	l := startWith(t, lab.Spec{}, lab.MinionSpec{Mode: lab.Single}, lab.MasterSpec{})
	term := openConsole(t, l.Minion)
	l.Minion.Host.ChangeAddress()
	term.Wait("CRITICAL", "no longer has", "x fix (reconnect)")
	confirmInConsole(term, "x", "[ Reconnect ]")
	l.Masters[0].WaitPing(l.Minion)
	term.WaitGone("CRITICAL")
}

func TestSaltsOwnSwitchIsShownAtOnce(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, lab.OutlivingAMaster, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, leavingTheDead(spec))
		term := openConsole(t, l.Minion)

		var delays []time.Duration
		from, to := l.Masters[0], l.Masters[1]
		for range lab.Pick(1, 9) {
			waitShownOn(term, from)
			opened := watchForSocket(l.Minion, to)
			from.Kill()
			at := <-opened
			waitShownOn(term, to)
			delays = append(delays, time.Since(at).Round(time.Millisecond))
			from.Start()
			to.WaitPing(l.Minion)
			if release.Of(spec.Release, spec.Transport).Has(release.MixesUpSessions) {
				// This one can be deaf when it returns to a master that it has lost, so it begins anew.
				l.Minion.Start()
				from.WaitPing(l.Minion)
				continue
			}
			from, to = to, from
		}
		slices.Sort(delays)
		t.Logf("from the new socket to the screen: %v", delays)
		// Only the matrix, which runs alone, is held to a time.
		if delay := delays[len(delays)/2]; lab.Matrix() && delay > 250*time.Millisecond {
			t.Errorf("the switch took %v to show, want at most 250 ms", delay)
		}
	})
}

// watchForSocket sends the moment at which the minion's host first has a connection to the master's publish port.
func watchForSocket(minion *lab.Minion, master *lab.Master) <-chan time.Time {
	address := netip.MustParseAddr(master.Address).As4()
	established := fmt.Sprintf(" %08X:%04X 01 ", binary.NativeEndian.Uint32(address[:]), master.RequestPort-1)
	table := fmt.Sprintf("/proc/%d/net/tcp", minion.Pid())
	opened := make(chan time.Time, 1)
	go func() {
		defer func() { opened <- time.Now() }()
		for deadline := time.Now().Add(lab.Patience); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
			if text, err := os.ReadFile(table); err != nil || strings.Contains(string(text), established) {
				return
			}
		}
	}()
	return opened
}

func TestAnOpenConsoleChangesNothing(t *testing.T) {
	setups := []lab.Setup{lab.NewZeroMQ, lab.NewWS, "3007.16-tcp", lab.OldZeroMQ}
	open, err := time.ParseDuration(os.Getenv("SALTLINK_SOAK"))
	if err != nil {
		open = lab.Pick(10*time.Second, 10*time.Minute)
	}
	lab.OnSetups(t, setups[1:2], setups, func(t *testing.T, spec lab.Spec) {
		// No job comes before the console, since 3007.16 and 3008.4 log of one long after its return.
		options := lab.Options{"master_alive_interval": lab.Pick(3, 30)}
		l := startWith(t, spec, lab.MinionSpec{NoWait: true, Options: options})
		minion := l.Minion
		lab.Eventually(t, "the minion connects", func() bool { return l.Masters[0].Starts(minion) > 0 })
		logs := func() []string { return []string{minion.Log(), l.Masters[0].Log(), l.Masters[1].Log()} }
		waitQuiet(t, func() string { return strings.Join(logs(), "") })
		files := readTree(t, minion.ConfigDir)

		wantUndisturbed(t, l.Masters[0], minion, func() {
			before, opened := logs(), time.Now()
			term := openConsole(t, minion)
			waitShownOn(term, l.Masters[0])
			lab.Throughout(t, open, "the console is live and calm", func() bool {
				screen := term.Screen()
				return !strings.Contains(screen, "CRITICAL") && !strings.Contains(screen, "WARNING")
			})
			term.Wait("live", "OK")
			// The daemons log at their default level, where every line is a warning or worse.
			for i, log := range logs() {
				news := strings.TrimPrefix(log, before[i])
				if spec.Transport == "ws" && i > 0 {
					news = withoutRarePings(t, news, time.Since(opened))
				}
				if news != "" {
					t.Errorf("a daemon logged:\n%s", news)
				}
			}
		})
		wantTree(t, minion.ConfigDir, files)
	})
}

// wsRequest is what a ws master logs for each request, the minion's own too.
var wsRequest = regexp.MustCompile(`.*Unclosed client session\nclient_session: .*\n`)

// withoutRarePings allows a console its first look, and a ping at the start of its watch and of each further minute.
// The master in use gets a large ping with the first two, and every five minutes.
func withoutRarePings(t *testing.T, log string, open time.Duration) string {
	if pings := len(wsRequest.FindAllString(log, -1)); pings > 4+int(open.Minutes()*1.2) {
		t.Errorf("a master logged %d requests in %v", pings, open)
	}
	return wsRequest.ReplaceAllString(log, "")
}

// waitQuiet waits until a text has stood still for two seconds.
func waitQuiet(t *testing.T, read func() string) {
	t.Helper()
	last, since := read(), time.Now()
	lab.Eventually(t, "the daemons have settled", func() bool {
		if now := read(); now != last {
			last, since = now, time.Now()
		}
		return time.Since(since) > 2*time.Second
	})
}

func TestWatchFollowsAMinionThroughARestart(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldTCP}, lab.OutlivingAMaster, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"master_alive_interval": 3}})
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		waitEvent := startWatch(t, minion)

		m1.Kill()
		waitEvent("lost", m1.Entry, "")
		waitEvent("failover", m1.Entry, m2.Entry)
		m2.WaitPing(minion)

		m1.Start()
		minion.Kill()
		waitEvent("stopped", "", "")
		minion.Start()
		waitEvent("started", "", "")
		waitEvent("connected", "", m1.Entry)
		m1.WaitPing(minion)

		wantMove(t, minion, m1, m2, "failover")
		waitEvent("failover", m1.Entry, m2.Entry)
	})
}

// startWatch runs `watch --json`. The result waits for an event after the one that it last found; "" matches any
// master.
func startWatch(t *testing.T, minion *lab.Minion) func(kind, from, to string) {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "watch"))
	if err != nil {
		t.Fatal(err)
	}
	cmd := minion.Command("watch", "--json")
	cmd.Stdout, cmd.Stderr = output, output
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	read := func() []string {
		text, _ := os.ReadFile(output.Name())
		return strings.Split(string(text), "\n")
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = output.Close()
		if t.Failed() {
			t.Logf("watch printed:\n%s", strings.Join(read(), "\n"))
		}
	})

	lab.Eventually(t, "watch has looked", func() bool { return strings.Contains(strings.Join(read(), ""), " is ok: ") })
	next := 0
	return func(kind, from, to string) {
		t.Helper()
		lab.Eventually(t, fmt.Sprintf("watch prints %s from %q to %q", kind, from, to), func() bool {
			at := slices.IndexFunc(read()[next:], func(line string) bool {
				var e struct{ Kind, From, To string }
				return json.Unmarshal([]byte(line), &e) == nil && e.Kind == kind && (from == "" || e.From == from) &&
					(to == "" || e.To == to)
			})
			next += at + 1
			return at >= 0
		})
	}
}
