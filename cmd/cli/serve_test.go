package cli

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"saltlink/demo"
)

func TestServeRefusesBadFlags(t *testing.T) {
	for line, cause := range map[string]string{
		"--dry-run":                 "--dry-run needs --guard",
		"--guard --read-only":       "--read-only",
		"-H web01":                  "start it there",
		"--listen metrics":          `"metrics"`,
		"--listen 70000":            "70000",
		"--listen ::1:9845":         "[IPV6]:PORT",
		"--listen=":                 "PORT",
		"--textfile a.txt":          ".prom",
		"--probe-every 0":           "--probe-every must be from 500ms",
		"--ping-every 60":           "missing unit",
		"--fleet-size 0":            "--fleet-size",
		"--silent-for 5s":           "needs --guard",
		"pause soon":                `"soon"`,
		"pause 0s":                  "from 1s",
		"pause -H web01":            "run it there",
		"resume --read-only":        "--read-only",
		"--misses 0":                "--misses",
		"--guard --max-actions 0":   "--max-actions",
		"--guard --spread -1s":      "--spread",
		"--guard --cool-down 1h30m": "at most 1h",
	} {
		runLine(t, strings.Fields("serve "+line)...).want(t, exitUsage, cause)
	}
}

func TestPortWithoutHostIsOnLoopback(t *testing.T) {
	for text, want := range map[string]string{
		"9845": "127.0.0.1:9845", ":9845": "127.0.0.1:9845", "0.0.0.0:1": "0.0.0.0:1", "[::1]:1": "[::1]:1",
	} {
		if got, err := listenAddress(text); got != want || err != nil {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}

func TestServeThatCannotDoItsJobSaysSo(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	dir := t.TempDir()
	if err != nil || os.WriteFile(filepath.Join(dir, "file"), nil, 0o600) != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for cause, flags := range map[string][]string{
		"the metrics cannot be served":  {"--listen", taken.Addr().String()},
		"the metrics cannot be written": {"--textfile", filepath.Join(dir, "nowhere", "a.prom")},
		"the history cannot be kept":    {"--state-dir", filepath.Join(dir, "file")},
	} {
		runLine(t, append([]string{"serve", "-c", dir, "--state-dir", filepath.Join(dir, "state")}, flags...)...).
			want(t, exitTrouble, cause)
	}
}

// serving is a `saltlink serve` in this process.
type serving struct {
	t    *testing.T
	stop func()

	mu  sync.Mutex
	log bytes.Buffer
}

func (s *serving) Write(text []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(text)
}

func (s *serving) text() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

func (s *serving) await(pattern string) []string {
	s.t.Helper()
	for tick, timeout := time.Tick(20*time.Millisecond), time.After(2*time.Minute); ; {
		if match := regexp.MustCompile(pattern).FindStringSubmatch(s.text()); match != nil {
			return match
		}
		select {
		case <-tick:
		case <-timeout:
			s.t.Fatalf("the log never had %s:\n%s", pattern, s.text())
		}
	}
}

func serveStandIn(t *testing.T, d *demo.Demo, flags string) *serving {
	t.Helper()
	args := append(strings.Fields("serve --probe-every 500ms --probe-timeout 2s "+flags), "-c", d.Minions[0].ConfigDir,
		"--state-dir", d.StateDir)
	ctx, cancel := context.WithCancel(t.Context())
	s, code := &serving{t: t}, make(chan int)
	go func() { code <- (&app{stdout: io.Discard, stderr: s}).run(ctx, args) }()
	s.stop = sync.OnceFunc(func() {
		if cancel(); <-code != 0 || !strings.HasSuffix(s.text(), "msg=stopped\n") {
			t.Errorf("no clean stop:\n%s", s.text())
		}
	})
	t.Cleanup(s.stop)
	s.await("msg=status")
	return s
}

func wantStarts(t *testing.T, d *demo.Demo, first, second int) {
	t.Helper()
	if a, b := d.Masters[0].Starts("web01"), d.Masters[1].Starts("web01"); a != first || b != second {
		t.Errorf("the masters had %d and %d start events, want %d and %d", a, b, first, second)
	}
}

func TestServeOnlyLooksUnlessItGuards(t *testing.T) {
	t.Parallel()
	d, run := onStandIn(t, "healthy")
	s := serveStandIn(t, d, "--listen 0")
	d.Masters[0].Freeze()
	s.await(`level=ERROR msg=status minion=web01 status=critical`)
	answer, err := http.Get(s.await(`url=(http://127\.0\.0\.1:\S+)`)[1])
	if err != nil {
		t.Fatal(err)
	}
	defer answer.Body.Close()
	if text, _ := io.ReadAll(answer.Body); !bytes.Contains(text, []byte(`saltlink_attached{minion="web01"} 0`)) {
		t.Errorf("the metrics:\n%s", text)
	}
	s.await(`msg=event .*kind=finding.*master-unresponsive`)
	s.stop()
	run("history").want(t, 0, "master-unresponsive")
	wantStarts(t, d, 1, 0)
}

func TestGuardDryRunOnlyRecords(t *testing.T) {
	t.Parallel()
	d, run := onStandIn(t, "healthy")
	s := serveStandIn(t, d, "--guard --dry-run")
	d.Masters[0].Freeze()
	s.await(`outcome=refused.*Dry run`)
	s.stop()
	run("history", "--json").want(t, 0, "Dry run: the guard would failover", "in a row unanswered")
	wantStarts(t, d, 1, 0)
}

func TestGuardWaitsForTheStandbyToAcceptTheKey(t *testing.T) {
	t.Parallel()
	d, _ := onStandIn(t, "pending-key")
	s := serveStandIn(t, d, "--guard")
	d.Masters[0].Freeze()
	s.await(`outcome=refused.*key is pending`)
	wantStarts(t, d, 1, 0)
	d.Masters[1].SetKey("web01", demo.Accepted)
	s.await(`outcome=succeeded`)
	wantStarts(t, d, 1, 1)
}

func TestGuardsLimitIsReadBackFromTheStore(t *testing.T) {
	t.Parallel()
	d, run := onStandIn(t, "healthy")
	const flags = "--guard --max-actions 1 --cool-down 0"
	s := serveStandIn(t, d, flags)
	d.Masters[0].Freeze()
	s.await(`outcome=succeeded`)
	s.stop()

	d.Masters[0].Thaw()
	d.Masters[1].Freeze()
	s = serveStandIn(t, d, flags)
	s.await(`level=WARN .*outcome=refused.*limit of 1 action an hour`)
	s.stop()
	run("history", "--json").want(t, 0, "limit of 1 action an hour")
	wantStarts(t, d, 1, 1)
}
