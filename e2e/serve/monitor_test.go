//go:build linux

package serve

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

const rulesDir = "../../packaging/prometheus"

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func TestAlertRules(t *testing.T) {
	if testing.Short() {
		t.Skip("-short leaves out the tests that need more than Go")
	}
	lab.NeedProgram(t, "promtool", "prometheus")
	promtool(t, "", "check", "rules", rulesDir+"/saltlink.rules.yml")
	promtool(t, "", "test", "rules", rulesDir+"/saltlink.rules.test.yml")
}

// scrape fetches a URL on a host. It is empty while nothing answers.
func scrape(l *lab.Lab, host *lab.Host, url string) string {
	const program = "import sys, urllib.request as r; " +
		"sys.stdout.buffer.write(r.build_opener(r.ProxyHandler({})).open(sys.argv[1], timeout=10).read())"
	output, _ := host.Command(l.Python(), "-S", "-c", program, url).Output()
	return string(output)
}

func recordAndScrape(t *testing.T, l *lab.Lab) {
	lab.NeedProgram(t, "prometheus", "prometheus")
	minion, textfile := l.Minion, filepath.Join(l.Minion.StateDir, "saltlink.prom")
	must(t, os.RemoveAll(minion.StateDir))
	s := launch(t, confined(t, minion, "--json", "--guard", "--dry-run", "--listen", "9845", "--textfile", textfile))
	url := s.await("its address", func(e entry) bool { return e.Msg == "listening" }).URL
	if url != "http://127.0.0.1:9845/metrics" {
		t.Errorf("a bare port is served at %s", url)
	}
	holds := startPrometheus(t, l)
	holds(`saltlink_status{minion="web01",status="critical"} == 0 ` +
		`and on () saltlink_master_attached{master="m1.example.com"} == 1`)

	for _, args := range [][]string{{"serve", "pause"}, {"failover", "--yes", "--hold"}} {
		if run := minion.Saltlink(args...); run.Code != 0 {
			t.Fatal(run)
		}
	}
	holds(`saltlink_guard_paused == 1 and saltlink_held == 1`)
	holds(`saltlink_switches_total{kind="failover"} == 1 ` +
		`and on () saltlink_master_attached{master="m2.example.com"} == 1`)
	minion.Kill()
	holds(`ALERTS{alertname="SaltMinionDown",minion="web01"} and on () saltlink_findings{code="minion-down"} ` +
		`and on () saltlink_unattached_seconds > 0`)
	for _, query := range dashboardQueries(t) {
		holds(query)
	}
	minion.Start()
	minion.WaitAttached()
	holds(`saltlink_attached == 1 and saltlink_unattached_seconds == 0 and saltlink_unattached_seconds_total > 0`)

	promtool(t, scrape(l, minion.Host, url), "check", "metrics")
	s.stop()
	text, err := os.ReadFile(textfile)
	must(t, err)
	promtool(t, string(text), "check", "metrics")
	if !strings.Contains(string(text), `saltlink_attached{minion="web01"} 1`) {
		t.Errorf("the textfile is out of date:\n%s", text)
	}
	// Without the log, only what serve has stored can tell.
	must(t, os.Remove(minion.LogFile))
	events := recorded(t, minion)
	for _, kind := range []link.EventKind{link.EventFailover, link.EventStopped, link.EventFinding,
		link.EventConnected} {
		if !slices.ContainsFunc(events, func(e link.Event) bool { return e.Kind == kind }) {
			t.Errorf("the history has no %s event: %+v", kind, events)
		}
	}
}

// dashboardQueries gives those of every panel, for all jobs.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	text, err := os.ReadFile("../../packaging/grafana/saltlink.json")
	must(t, err)
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	must(t, json.Unmarshal(text, &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$job", ".*"))
		}
	}
	if len(queries) == 0 || len(queries) < len(dashboard.Panels) {
		t.Fatalf("%d panels have %d queries", len(dashboard.Panels), len(queries))
	}
	return queries
}

// startPrometheus runs the real one with the shipped rules, and returns a wait for a query to have a result.
func startPrometheus(t *testing.T, l *lab.Lab) func(query string) {
	t.Helper()
	rules, err := filepath.Abs(rulesDir + "/saltlink.rules.yml")
	must(t, err)
	config := filepath.Join(l.Dir, "prometheus.yml")
	must(t, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: saltlink, static_configs: [{targets: ["127.0.0.1:9845"]}]}]
`, rules), 0o644))
	host := l.Minion.Host
	server := host.Command("prometheus", "--config.file", config, "--storage.tsdb.path", filepath.Join(l.Dir, "tsdb"),
		"--web.listen-address", "127.0.0.1:9090")
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	return func(query string) {
		t.Helper()
		lab.Eventually(t, "Prometheus has "+query, func() bool {
			output, _ := host.Command("promtool", "query", "instant", "http://127.0.0.1:9090", query).Output()
			return strings.Contains(string(output), "=>")
		})
	}
}
