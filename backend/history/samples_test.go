package history

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

// The samples are real logs. Each truth.json comes from the socket table.
const samples = "../../probes/saltlog/testdata"

type truth struct {
	Level    string `json:"log_level"`
	Switches []struct{ From, To, Kind, At string }
	Losses   int
	Starts   int
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(name string) string {
	return string(must(os.ReadFile(filepath.Join(samples, name, "minion.log"))))
}

func readLogs(query link.Query, texts ...string) (link.History, error) {
	var inputs []saltlog.Input
	for i, text := range texts {
		inputs = append(inputs, saltlog.Input{Name: fmt.Sprint("log", i), Reader: strings.NewReader(text)})
	}
	return ReadLogs(context.Background(), inputs, config.Config{}, query)
}

func readLog(texts ...string) link.History { return must(readLogs(link.Query{Zone: "UTC"}, texts...)) }

// outline writes events in short, such as "lost m1; failover m1>m2".
func outline(events []link.Event) string {
	short := strings.NewReplacer("192.0.2.1", "m", ".lab.test", "")
	var lines []string
	for _, e := range events {
		line := string(e.Kind) + " " + strings.Trim(short.Replace(e.From+">"+e.To), ">")
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "; ")
}

func only(events []link.Event, kinds ...link.EventKind) []link.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e link.Event) bool { return !slices.Contains(kinds, e.Kind) })
}

func codes(findings []link.Finding) string {
	var names []string
	for _, f := range findings {
		names = append(names, string(f.Code))
	}
	return strings.Join(names, " ")
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s:\n got %v\nwant %v", what, got, wanted)
	}
}

func packed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func wide(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
	return func(text string) string { return must(unicode.UTF16(order, bom).NewEncoder().String(crlf(text))) }
}

var anyHeader = regexp.MustCompile(
	`(?m)^\[?(\S+) (\S+),(\d+)\]? ?\[(\S+) *:\d+ *\]\[(\w+)( *)\]\[(?:.*\((\d+)\)\]\n|(\d+)\]) `)

func reshaped(template string) func(string) string {
	return func(text string) string { return anyHeader.ReplaceAllString(text, template) }
}

// savedForms change no line's meaning.
var savedForms = map[string]func(string) string{
	"clean":          strings.Clone,
	"crlf":           crlf,
	"cr":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
	"bom":            func(s string) string { return "\ufeff" + s },
	"utf-16":         wide(unicode.LittleEndian, unicode.UseBOM),
	"utf-16 big":     wide(unicode.BigEndian, unicode.UseBOM),
	"gzip":           packed,
	"gzip of utf-16": func(s string) string { return packed(wide(unicode.LittleEndian, unicode.UseBOM)(s)) },
	"stray bytes": func(s string) string {
		return "\x80\xff\xfe" + strings.ReplaceAll(s, "\n", "\xe9\n\x00\x00\xff")
	},
	"leading nuls": func(s string) string { return strings.Repeat("\x00", 600_000) + s },
	"cut last line": func(s string) string {
		return s + "2026-12-25 05:00:00,000 [salt.minion      :255 ][WARNING ][27453] Master ip address changed from " +
			"192.0.2.11 to 192.0."
	},
	"from a web page": strings.NewReplacer(" ", "\u00a0", "'", "\u2019").Replace,
	"no last break":   strings.TrimSpace,
	"blank lines":     func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n") },
	"huge line":       func(s string) string { return strings.Repeat("x", 700_000) + "\n" + s },
}

// shapes are the other ways in which people bring the same lines.
var shapes = map[string]func(string) string{
	"older":   reshaped("$1 $2,$3 [$4][$5$6] "),
	"journal": reshaped("Dec 25 $2 web1 salt-minion[$7$8]: [$5$6] "),
	"rsyslog": reshaped("${1}T$2.${3}345+00:00 web1 salt-minion[$7$8]: [$5$6] "),
	"plain":   reshaped("$1 $2,$3 - $4 - $5 - "),
	"json":    reshaped(`{"time": "$1 $2", "name": "$4", "level": "$5", "message": "`),
	"console": reshaped("[$5$6] "),
	"colours": reshaped("\x1b[1;31m[$5$6]\x1b[0m \x1b[0;31m"),
	"compose": reshaped("minion_1  | [$5$6] "),
	"pasted": func(s string) string {
		return "Hi, we keep seeing Connection to master m9 lost, see below:\n\n```\n" + reshaped("\n[$5] ")(s) +
			"```\nAny idea?\n"
	},
}

func eachSample(t *testing.T, test func(t *testing.T, text string, truth truth)) {
	for _, dir := range must(os.ReadDir(samples)) {
		data, err := os.ReadFile(filepath.Join(samples, dir.Name(), "truth.json"))
		if err != nil {
			continue
		}
		var truth truth
		must(0, json.Unmarshal(data, &truth))
		t.Run(dir.Name(), func(t *testing.T) { test(t, sample(dir.Name()), truth) })
	}
}

func wantTruth(t *testing.T, form string, h link.History, truth truth) {
	t.Helper()
	var wanted []link.Event
	for _, s := range truth.Switches {
		wanted = append(wanted, link.Event{
			Kind: link.EventKind(s.Kind), From: s.From, To: s.To, At: must(time.Parse(time.DateTime, s.At)),
		})
	}
	got := only(h.Events, link.EventFailover, link.EventFailback)
	want(t, form+": switches", outline(got), outline(wanted))
	want(t, form+": losses", Total(h).Losses, truth.Losses)
	if truth.Level != "warning" {
		want(t, form+": starts", len(only(h.Events, link.EventStarted)), truth.Starts)
	}
	for i, e := range got[:min(len(got), len(wanted))] {
		want(t, form+": inferred", e.Inferred, truth.Level == "warning")
		if !e.At.IsZero() && !source.Within(e.At.AddDate(2026-e.At.Year(), 0, 0), wanted[i].At, 2*time.Second) {
			t.Errorf("%s: switch %d at %s, want %s", form, i, e.At, wanted[i].At)
		}
	}
}

func TestSamplesGiveTheirTruthInEverySavedForm(t *testing.T) {
	eachSample(t, func(t *testing.T, text string, truth truth) {
		clean := readLog(text)
		wantTruth(t, "clean", clean, truth)
		for form, save := range savedForms {
			got := readLog(save(text))
			want(t, form, string(must(json.Marshal(got.Events))), string(must(json.Marshal(clean.Events))))
			want(t, form+": findings", codes(got.Findings), codes(clean.Findings))
		}
	})
}

func TestSamplesGiveTheirTruthInEveryShape(t *testing.T) {
	eachSample(t, func(t *testing.T, text string, truth truth) {
		for shape, reshape := range shapes {
			h := readLog(reshape(text))
			wantTruth(t, shape, h, truth)
			timed := !slices.Contains([]string{"console", "colours", "compose", "pasted"}, shape)
			for _, e := range h.Events {
				want(t, shape+": has a time", !e.At.IsZero(), timed)
			}
		}
	})
}

func TestSampleFindings(t *testing.T) {
	for name, wanted := range map[string]string{
		"active-active-exit-3006.29-info":   "master-unreachable not-connected",
		"custom-format-3006.9-debug":        "",
		"dns-failure-3006.29-info":          "",
		"failover-failback-3006.29-warning": "",
		"failover-failback-3008.4-info":     "",
		"healthy-3008.4-debug":              "",
		"key-pending-3007.16-warning":       "key-pending",
		"laddr-one-master-3006.9-info":      "flapping",
		"laddr-two-masters-3006.9-info":     "flapping",
		"master-key-changed-3006.29-info":   "master-key-mismatch not-connected",
		"salt-call-3007.1-warning":          "",
		"tcp-failover-3006.29-info":         "",
	} {
		want(t, name, codes(readLog(sample(name)).Findings), wanted)
	}
	flapping := readLog(sample("laddr-two-masters-3006.9-info")).Findings[0]
	want(t, "period", flapping.Summary, "The minion lost its connection 10 times, about every 6 s.")
}

func TestCausesAndGaps(t *testing.T) {
	for name, wanted := range map[string]string{
		"custom-format-3006.9-debug": "m1.lab.test -> m2.lab.test (alive check, gap 686 ms)",
		"tcp-failover-3006.29-info":  "m1.lab.test -> m2.lab.test (closed stream, gap 653 ms)",
		"salt-call-3007.1-warning":   "192.0.2.11 -> 192.0.2.12 (inferred)",
	} {
		want(t, name, words.Event(only(readLog(sample(name)).Events, link.EventFailover)[0]), wanted)
	}
}

func atWarningLevel(text string) string {
	return regexp.MustCompile(`(?m)^.*\[(INFO|DEBUG) *\].*\n`).ReplaceAllString(text, "")
}

func TestInfoLogsCutDownToWarnings(t *testing.T) {
	for name, wanted := range map[string]string{
		"failover-failback-3008.4-info":   "lost m1; failover m1>m2; finding; failback m2>m1",
		"tcp-failover-3006.29-info":       "lost m1; failover m1>m2",
		"master-key-changed-3006.29-info": "lost m1",
		"laddr-two-masters-3006.9-info": strings.TrimSuffix(
			strings.Repeat("lost m1; failover m1>m2; lost m2; failover m2>m1; ", 5), "; "),
	} {
		want(t, name, outline(readLog(atWarningLevel(sample(name))).Events), wanted)
	}
}

func TestPartsInAnyOrderAndOverlapping(t *testing.T) {
	text := sample("laddr-two-masters-3006.9-info")
	lines := strings.SplitAfter(text, "\n")
	older, newer := strings.Join(lines[:43], ""), strings.Join(lines[43:], "")
	whole := outline(readLog(text).Events)
	want(t, "newest first", outline(readLog(newer, packed(older)).Events), whole)
	want(t, "twice", outline(readLog(text, text).Events), whole)
}

func TestFileWithNoSaltLines(t *testing.T) {
	unmarked := wide(unicode.LittleEndian, unicode.IgnoreBOM)(sample("salt-call-3007.1-warning"))
	for _, text := range []string{
		"", "Dear all,\nthe minion is down.\n", "2026/03/04 03:12:45 [error] 7#7: connect() failed\n",
		"[ERROR] Build failed\n", "\x7fELF\x02\x01\x01\x00", unmarked,
	} {
		if _, err := readLogs(link.Query{}, text); !errors.Is(err, saltlog.ErrNotSalt) {
			t.Errorf("%q: got %v", text, err)
		}
	}
	h := readLog("prose", sample("salt-call-3007.1-warning"))
	want(t, "note", strings.Join(h.Notes, ""), "log0: "+saltlog.ErrNotSalt.Error())
	want(t, "noise only", len(readLog("[ERROR   ] Skipping req for other master: cmd=_return\n").Events), 0)
}

func TestSinceAndUntil(t *testing.T) {
	at := func(clock string) time.Time { return must(time.Parse(time.DateTime, "2026-12-25 "+clock)) }
	h := must(readLogs(link.Query{
		Zone: "UTC", Since: at("04:29:40"), Until: at("04:29:55"),
	}, sample("laddr-two-masters-3006.9-info")))
	want(t, "events", outline(h.Events), "lost m2; failover m2>m1; lost m1; failover m1>m2")
	want(t, "totals", Total(h).String(),
		"2 switches, 2 losses; 6.7 s on m2.lab.test; 6.2 s on m1.lab.test; 2.1 s on no master")
}
