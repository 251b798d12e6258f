//go:build linux

// Package serve runs `saltlink serve` beside real Salt. The truth about a link is whether a job comes back.
package serve

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

func TestMain(m *testing.M) {
	if orders := os.Getenv(proberVariable); orders != "" {
		prober(orders)
		return
	}
	lab.Main(m)
}

// lts is the older of the two releases on which the guard's claims are made.
const lts = "3006.29"

var everySetup = []lab.Setup{lts + "-zeromq", lts + "-tcp", lab.NewZeroMQ, lab.NewTCP, lab.NewWS}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// entry is one line of serve's JSON log.
type entry struct {
	Msg, Status, Kind, Reason, Action, Outcome, Message, URL string
	text                                                     string
}

// service is a running `saltlink serve`.
type service struct {
	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}

	mu      sync.Mutex
	entries []entry
}

// serve starts it on the minion's host, and waits until it has given a verdict.
func serve(t testing.TB, minion *lab.Minion, flags ...string) *service {
	t.Helper()
	return launch(t, minion.Command(append([]string{"serve", "--json"}, flags...)...))
}

func launch(t testing.TB, cmd *exec.Cmd) *service {
	t.Helper()
	s := &service{t: t, cmd: cmd, ended: make(chan struct{})}
	output, err := cmd.StdoutPipe()
	must(t, err)
	cmd.Stderr = cmd.Stdout
	must(t, cmd.Start())
	go func() {
		defer close(s.ended)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			e := entry{text: lines.Text()}
			_ = json.Unmarshal(lines.Bytes(), &e) // What is not JSON shows in the log of a failed test.
			s.mu.Lock()
			s.entries = append(s.entries, e)
			s.mu.Unlock()
		}
		_ = cmd.Wait() // stop reads the status.
	}()
	t.Cleanup(s.cleanUp)
	s.await("a verdict", func(e entry) bool { return e.Msg == "status" })
	return s
}

func (s *service) cleanUp() {
	_ = s.cmd.Process.Kill()
	<-s.ended
	if s.t.Failed() {
		for _, e := range s.entries {
			s.t.Logf("%s", e.text)
		}
	}
}

func (s *service) logged(match func(entry) bool) []entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return !match(e) })
}

func (s *service) await(what string, match func(entry) bool) entry {
	s.t.Helper()
	lab.Eventually(s.t, "serve logs "+what, func() bool {
		select {
		case <-s.ended:
			return true
		default:
			return len(s.logged(match)) > 0
		}
	})
	found := s.logged(match)
	if len(found) == 0 {
		s.t.Fatalf("serve ended before it logged %s", what)
	}
	return found[0]
}

func isResult(e entry) bool { return e.Msg == "guard result" }

// stop wants a clean end on SIGTERM.
func (s *service) stop() {
	s.t.Helper()
	must(s.t, s.cmd.Process.Signal(syscall.SIGTERM))
	s.await("its end", func(e entry) bool { return e.Msg == "stopped" })
	<-s.ended
	if code := s.cmd.ProcessState.ExitCode(); code != 0 {
		s.t.Errorf("serve ended with %d", code)
	}
}

// recorded is the minion's history as another process reads it.
func recorded(t testing.TB, minion *lab.Minion) []link.Event {
	t.Helper()
	result := minion.Saltlink("history", "--json")
	var history struct{ Events []link.Event }
	if err := json.Unmarshal([]byte(result.Stdout), &history); err != nil {
		t.Fatalf("%v: %v", err, result)
	}
	return history.Events
}

// decisions are the guard's records in that history.
func decisions(t testing.TB, minion *lab.Minion) (records []link.Record) {
	t.Helper()
	for _, event := range recorded(t, minion) {
		if event.Record != nil && event.Record.Consent.Guard {
			records = append(records, *event.Record)
		}
	}
	return records
}
