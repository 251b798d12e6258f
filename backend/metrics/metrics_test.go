package metrics

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
	"saltlink/probes/master"
)

func healthy() *linktest.Scene { return linktest.New("3008.4", linktest.Failover).Attach(1) }

func updateOf(s *linktest.Scene, events ...link.Event) link.Update {
	return link.Update{Snapshot: diagnose.Diagnose(s.Observation), Events: events}
}

func request(m *Metrics, method, path string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	m.Handler().ServeHTTP(answer, httptest.NewRequest(method, path, nil))
	return answer
}

// want takes the starts of lines, less "saltlink_". One behind "!" must be absent.
func want(t *testing.T, m *Metrics, lines ...string) {
	t.Helper()
	text := request(m, http.MethodGet, "/metrics").Body.String()
	for _, line := range lines {
		if start, absent := strings.CutPrefix(line, "!"); strings.Contains(text, "\nsaltlink_"+start) == absent {
			t.Errorf("want %s in\n%s", line, text[max(0, strings.Index(text, "# HELP saltlink")):])
		}
	}
	if problems, err := testutil.GatherAndLint(m.registry); err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", err, problems)
	}
}

func TestMetricsFollowAnOutage(t *testing.T) {
	m, s := New("1.2"), healthy()
	minion := m.Add()
	want(t, m, `build_info{version="1.2"} 1`, "!status")
	minion.Update(updateOf(s))
	want(t, m, `attached{minion="web01"} 1`, `master_ping_seconds{master="m1.example.com",minion="web01"} 0.001`,
		`status{minion="web01",status="ok"} 1`, `switches_total{kind="failover",minion="web01"} 0`,
		`unattached_seconds{minion="web01"} 0`+"\n", "!guard_actions", `guard_paused{minion="web01"} 0`)

	s.Fail(1, master.NoGreeting)
	minion.Update(updateOf(s))
	s.At = s.At.Add(7 * time.Second)
	minion.Update(updateOf(s))
	want(t, m, `attached{minion="web01"} 0`, `master_answers{master="m1.example.com",minion="web01"} 0`,
		`!master_ping_seconds{master="m1`,
		`findings{code="master-unresponsive",minion="web01",severity="critical"} 1`,
		`unattached_seconds{minion="web01"} 7`)

	s.Attach(2).At = s.At.Add(2 * time.Second)
	minion.Update(updateOf(s, link.Event{Kind: link.EventLost}, link.Event{Kind: link.EventFailover}))
	minion.Ended(link.Result{Action: link.Failover, Outcome: link.Succeeded})
	minion.Allowance(5)
	want(t, m, `master_attached{master="m2.example.com",minion="web01"} 1`, `losses_total{minion="web01"} 1`,
		`switches_total{kind="failover",minion="web01"} 1`,
		`unattached_seconds{minion="web01"} 0`, `unattached_seconds_total{minion="web01"} 9`,
		`guard_actions_left{minion="web01"} 5`,
		`guard_actions_total{action="failover",minion="web01",outcome="succeeded"} 1`,
		`guard_actions_total{action="failback",minion="web01",outcome="failed"} 0`)
}

func TestEachStepOfThePathHasOneState(t *testing.T) {
	m, s := New("1.2"), healthy().Prove()
	s.Drop(1)
	m.Add().Update(updateOf(s))
	const step = `path_step{master="m1.example.com",minion="web01",state=`
	want(t, m, step+`"broken",step="subscription"} 1`, step+`"ok",step="subscription"} 0`,
		step+`"ok",step="publisher"} 1`, `attached{minion="web01"} 0`)
}

func TestAJumpOfTheClockIsNoTimeWithoutALink(t *testing.T) {
	for _, jump := range linktest.Jumps {
		m, s := New("1.2"), healthy().Attach()
		minion := m.Add()
		minion.Update(updateOf(s))
		s.At = linktest.Jumped(s.At.Add(7*time.Second), jump)
		minion.Update(updateOf(s))
		want(t, m, `unattached_seconds{minion="web01"} 7`+"\n", `unattached_seconds_total{minion="web01"} 7`+"\n")
	}
}

func TestWhatIsUnknownIsLeftOut(t *testing.T) {
	m, s := New(""), healthy()
	s.Sockets.Denied, s.At = true, s.At.Add(-1000*time.Second)
	s.Fail(2, master.TLS)
	m.Add().Update(updateOf(s))
	want(t, m, `status{minion="web01",status="unknown"} 1`, "!attached", "!master_attached", "!unattached_seconds{",
		`!master_answers{master="m2`,
		`observation_age_seconds{minion="web01"} 10`)
}

func TestOddNamesBreakNoScrape(t *testing.T) {
	m := New("")
	for _, dir := range []string{"/a", "/b"} {
		update := updateOf(healthy())
		update.Snapshot.ID, update.Snapshot.ConfigDir = `w"e\b`, dir
		update.Snapshot.Masters = append(update.Snapshot.Masters, update.Snapshot.Masters[0])
		m.Add().Update(update)
	}
	want(t, m, `attached{minion="w\"e\\b"} 1`, `attached{minion="w\"e\\b /b"} 1`)
}

func TestHTTPOnlyReads(t *testing.T) {
	for call, code := range map[string]int{
		"GET /metrics": 200, "POST /metrics": 405, "DELETE /metrics": 405, "GET /": 404, "GET /debug/pprof/": 404,
	} {
		method, path, _ := strings.Cut(call, " ")
		if got := request(New(""), method, path).Code; got != code {
			t.Errorf("%s: %d, want %d", call, got, code)
		}
	}
}

func TestTextfile(t *testing.T) {
	m, dir := New(""), t.TempDir()
	m.Add().Update(updateOf(healthy()))
	path := filepath.Join(dir, "saltlink.prom")
	for range 2 {
		if err := m.WriteFile(path); err != nil {
			t.Fatal(err)
		}
	}
	text, _ := os.ReadFile(path)
	if !strings.Contains(string(text), `saltlink_attached{minion="web01"} 1`) || strings.Contains(string(text), "go_") {
		t.Errorf("the file holds:\n%s", text)
	}
	if info, err := os.Stat(path); err != nil || (runtime.GOOS != "windows" && info.Mode().Perm() != 0o644) {
		t.Errorf("node_exporter could not read it: %v %v", info, err)
	}

	blocked := filepath.Join(dir, "blocked.prom")
	if err := os.MkdirAll(filepath.Join(blocked, "inside"), 0o700); err != nil {
		t.Fatal(err)
	}
	err := m.WriteFile(blocked)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 2 {
		t.Errorf("a failed write gave %v and left %v", err, entries)
	}
}
