package report

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"saltlink/backend/link"
	"saltlink/backend/words"
)

// format1 was saved from a real minion, with its paths shortened. Every later release must open it.
const format1 = "testdata/report-1.zip"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s:\n got %v\nwant %v", what, got, wanted)
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.3000s", part, text)
		}
	}
}

func fixture() link.Minion { return must(Open(format1))[0].Minions(context.Background())[0] }

// live stands for a running minion: the fixture, with every text passed through a replacer.
type live struct {
	link.Minion
	*strings.Replacer
}

func liveWith(replacements ...string) live {
	return live{fixture(), strings.NewReplacer(replacements...)}
}

func (m live) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	text := m.Replace(string(must(json.Marshal(must(m.Minion.Observe(ctx, depth))))))
	var seen link.Observation
	return seen, json.Unmarshal([]byte(text), &seen)
}

func (m live) History(ctx context.Context, query link.Query) (link.History, error) {
	var h link.History
	return h, json.Unmarshal([]byte(m.Replace(string(must(json.Marshal(must(m.Minion.History(ctx, query))))))), &h)
}

func written(o Options, minions ...link.Minion) []byte {
	var out bytes.Buffer
	must(0, Write(context.Background(), &out, minions, o))
	return out.Bytes()
}

func part(archive []byte, name string) string {
	return string(must(io.ReadAll(must(must(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))).Open(name)))))
}

func zipped(name, text string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	must(io.WriteString(must(archive.Create(name)), text))
	must(0, archive.Close())
	return out.String()
}

func readText(text string) (document, error) { return read(strings.NewReader(text), int64(len(text))) }

func TestOpensFormat1(t *testing.T) {
	minion := fixture()
	snapshot := minion.Check(t.Context(), link.Quick)
	want(t, "verdict", fmt.Sprint(snapshot.ID, " ", snapshot.SaltVersion, " ", snapshot.Status, " ",
		snapshot.AttachedTo), "web01 3008.4 ok [m1.example.com]")
	want(t, "observed daemon", must(minion.Observe(t.Context(), link.Quick)).Process.Daemon.PID, snapshot.Daemon.PID)
	h := must(minion.History(t.Context(), link.Query{}))
	want(t, "action", words.Event(h.Events[2]), "failover by root: succeeded")
	want(t, "switch", words.Event(h.Events[4]), "m1.example.com -> m2.example.com (operator, gap 1.5 s)")
	want(t, "events since", len(must(minion.History(t.Context(), link.Query{Since: h.Events[5].At})).Events),
		len(h.Events)-5)
	want(t, "events afterwards", len(must(minion.History(t.Context(), link.Query{})).Events), 10)
}

// frozen is a minion that had no master for 40 s.
type frozen struct{ live }

func (frozen) History(context.Context, link.Query) (link.History, error) {
	at := func(seconds int) time.Time { return time.Date(2026, 3, 4, 3, 12, seconds, 0, time.Local) }
	return link.History{
		Events: []link.Event{
			{At: at(4), Kind: link.EventFinding, Code: link.CodeMasterUnresponsive, From: "m|1", Until: new(at(50))},
			{At: at(43), Kind: link.EventAction, Detail: "failover by the guard: succeeded"},
			{At: at(44), Kind: link.EventFailover, From: "m|1", To: "m2", Cause: link.CauseGuard},
		},
		Periods: []link.Period{
			{Start: at(-60), End: at(4), Attached: link.Yes, Master: "m|1"},
			{Start: at(4), End: at(44), Attached: link.No},
			{Start: at(44), End: at(90), Attached: link.Yes, Master: "m2"},
		},
	}, nil
}

func TestTheSummaryOfManyOpensWithAPostmortem(t *testing.T) {
	text := part(written(Options{}, frozen{liveWith()}, frozen{liveWith("web01", "web02")}), summaryName)
	opening, _, _ := strings.Cut(text, "## web01 on local")
	wantIn(t, opening, "- Began: 2026-03-04 03:12:04", "- Ended: 2026-03-04 03:12:44", "after 40 s",
		"- Affected: 2 of 2 minions", `| master-unresponsive at m\|1 | 2 | web01 and web02 |`,
		"2 minions: failover by the guard: succeeded", `| Time | m2 | m\|1 | no master |`, "| 0 | 0 | ████████████ 2 |")
}

func TestSummary(t *testing.T) {
	wantIn(t, part(written(Options{Version: "1.2.3"}, liveWith()), summaryName), "by saltlink 1.2.3",
		"## web01 on local\n\n**OK**: Connected to m1.example.com",
		"| 3008.4 | linux | zeromq | failover |", "- Evidence: tcp_keepalive_idle is 300",
		"| m2.example.com | 192.0.2.12 | standby | 1 ms | - | - | accepted |",
		"| failover | m1.example.com -> m2.example.com (operator, gap 1.5 s) |",
		"| master_alive_interval | 30 | minion:10 |")
}

func TestOutsideTextIsNoMarkup(t *testing.T) {
	summary := part(written(Options{}, liveWith("web01", `<b>|[x](http://y) _a_ *b* @all\n# c\u001b[2J`)), summaryName)
	wantIn(t, summary, `## \<b>\|\[x\](http\://y) \_a\_ \*b\* \@all \# c on local`)
}

// unreachable is a host that cannot be asked.
type unreachable struct{ link.Minion }

func (unreachable) Observe(context.Context, link.Depth) (link.Observation, error) {
	return link.Observation{}, errors.New("no route")
}

func (unreachable) History(context.Context, link.Query) (link.History, error) {
	return link.History{}, errors.New("no route")
}

func (unreachable) Check(context.Context, link.Depth) link.Snapshot {
	return link.Snapshot{Host: "deploy@db7", Status: link.StatusUnknown, Summary: "ssh to db7 as deploy failed."}
}

func TestUnreachableHostDoesNotSpoilTheReport(t *testing.T) {
	archive := written(Options{}, liveWith(), unreachable{})
	wantIn(t, part(archive, summaryName), "**OK**", "**UNKNOWN**", "The timeline could not be read: no route")
	hosts := hostsOf(must(readText(string(archive))))
	want(t, "hosts", hosts[0].Name()+" "+hosts[1].Name(), "local deploy@db7")
	_, err := hosts[1].Minions(t.Context())[0].Observe(t.Context(), link.Quick)
	wantIn(t, fmt.Sprint(err), "no observation")
}

func TestLongTimelineKeepsItsNewest(t *testing.T) {
	var h link.History
	for i := range 30 {
		at := time.Unix(int64(i), 0)
		h.Events = append(h.Events, link.Event{At: at})
		h.Periods = append(h.Periods, link.Period{Start: at, End: at.Add(time.Millisecond)})
	}
	h = newest(h, 20)
	want(t, "kept", fmt.Sprint(h.Events[0].At.Unix(), len(h.Events), len(h.Periods), h.Notes),
		"10 20 20 [The report leaves out the oldest 10 events.]")
}

func TestOpensAReportAsPeoplePassItOn(t *testing.T) {
	text := part(must(os.ReadFile(format1)), documentName)
	for name, form := range map[string]string{
		"the JSON alone":     text,
		"saved on Windows":   "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"),
		"through PowerShell": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
		"packed again":       zipped("incident/"+documentName, text),
	} {
		want(t, name, must(readText(form)).Minions[0].Snapshot.ID, "web01")
	}
}

func TestRefusesWhatIsNoReport(t *testing.T) {
	archive := string(must(os.ReadFile(format1)))
	for text, wanted := range map[string]string{
		"":                                       "not a saltlink report",
		"[ERROR   ] No master could be reached":  "history --log",
		`{"schema": 1, "minions": [{}]}`:         "not a saltlink report",
		zipped("other.txt", "x"):                 "has no report.json",
		archive[:len(archive)/2]:                 "cut short",
		part([]byte(archive), documentName)[:99]: "cut short",
		`{"format": 2, "minions": {"a": 1}}`:     "format 2, from a newer saltlink",
		`{"format": 1, "minions": [7]}`:          "damaged",
		`{"format": 1}`:                          "no minion",
	} {
		_, err := readText(text)
		wantIn(t, fmt.Sprint(err), wanted)
	}
}

func TestLimitsAreRefusedInLittleMemory(t *testing.T) {
	claiming := func(size uint64, body string) string {
		var out bytes.Buffer
		archive := zip.NewWriter(&out)
		must(io.WriteString(must(archive.CreateRaw(&zip.FileHeader{
			Name: documentName, CompressedSize64: uint64(len(body)), UncompressedSize64: size,
		})), body))
		must(0, archive.Close())
		return out.String()
	}
	for name, c := range map[string]struct{ text, wanted string }{
		"unpacked size":       {claiming(maxSize+1, "{}"), "over the limit"},
		"longer than it says": {claiming(10, strings.Repeat(" ", 1<<20)), "damaged"},
		"minions": {
			`{"format":1,"minions":[{}` + strings.Repeat(",{}", maxMinions) + "]}", "over the limit",
		},
		"events": {
			`{"format":1,"minions":[{"history":{"events":[{}` + strings.Repeat(",{}", maxItems+1) + "]}}]}",
			"over the limit",
		},
		"nesting": {`{"format":1,"minions":` + strings.Repeat("[", maxItems+1), "over the limit"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := readText(c.text)
		runtime.ReadMemStats(&after)
		wantIn(t, name+": "+fmt.Sprint(err), c.wanted)
		want(t, name+": allocated under 32 MB", after.TotalAlloc-before.TotalAlloc < 32<<20, true)
	}
}

func TestSaveReplacesOnlyAReport(t *testing.T) {
	dir, minions := t.TempDir(), []link.Minion{liveWith()}
	first := must(Save(t.Context(), dir, minions, Options{}))
	want(t, "a second gets its own name", must(Save(t.Context(), dir, minions, Options{})) != first, true)
	want(t, "a report is replaced", must(Save(t.Context(), first, minions, Options{})), first)
	if runtime.GOOS != "windows" {
		want(t, "mode", must(os.Stat(first)).Mode().Perm(), 0o600)
	}
	notes := filepath.Join(dir, "notes.txt")
	must(0, os.WriteFile(notes, []byte("mine"), 0o600))
	_, err := Save(t.Context(), notes, minions, Options{})
	wantIn(t, fmt.Sprint(err), "no report")
	want(t, "the other file", string(must(os.ReadFile(notes))), "mine")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Save(cancelled, first, minions, Options{})
	want(t, "cancelled", errors.Is(err, context.Canceled), true)
	want(t, "the earlier report", len(must(Open(first))), 1)
	want(t, "files", len(must(os.ReadDir(dir))), 3)
}

func TestKeepDropsTheOldest(t *testing.T) {
	state := filepath.Join(t.TempDir(), "state")
	dir := filepath.Dir(must(Keep(t.Context(), state, liveWith(), Options{})))
	for i := range maxKept {
		must(0, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s2020%02d.zip", namePrefix, i)), nil, 0o600))
	}
	want(t, "the new one opens", len(must(Open(must(Keep(t.Context(), state, liveWith(), Options{}))))), 1)
	left := must(os.ReadDir(dir))
	want(t, "left", fmt.Sprint(len(left), " ", left[0].Name()), "20 saltlink-report-202002.zip")
}

func FuzzOpen(f *testing.F) {
	archive := must(os.ReadFile(format1))
	f.Add(string(archive))
	f.Add(part(archive, documentName))
	f.Add(`{"format":1,"minions":[{"snapshot":{"id":"\u001b[2J"},` +
		`"history":{"events":[{"kind":"action"},{"kind":"started"},{"kind":"started"},{"kind":"started"}]}}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		d, err := readText(text)
		if err != nil {
			return
		}
		for line := range strings.SplitSeq(string(summary(d)), "\n") {
			want(t, "a line of the summary", link.Clean(line), line)
		}
		for _, host := range hostsOf(d) {
			for _, minion := range host.Minions(t.Context()) {
				snapshot := minion.Check(t.Context(), link.Quick)
				want(t, "name", link.Clean(host.Name()+snapshot.ID), host.Name()+snapshot.ID)
				must(minion.History(t.Context(), link.Query{Since: d.Created}))
				_, _ = minion.Observe(t.Context(), link.Quick)
			}
		}
		_, _ = mask(d)
	})
}
