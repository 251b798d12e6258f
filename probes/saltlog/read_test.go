package saltlog

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"
)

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

func lostAt(at time.Time, master string) string {
	return at.Format("2006-01-02 15:04:05,000") + " [salt.minion      :284 ][INFO    ][7] Connection to master " +
		master + " lost\n"
}

func lost(master string) string { return lostAt(time.Now(), master) }

func packed(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(w.Write([]byte(text)))
	must(0, w.Close())
	return out.String()
}

func read(r io.Reader, o Options) (entries []Entry, notes []string, err error) {
	notes, err = Read(context.Background(), []Input{{Name: "log", Reader: r}}, o, func() {}, func(e Entry) {
		if e.Kind < OtherError || e.Kind > BrokeOff {
			entries = append(entries, e)
		}
	})
	return entries, notes, err
}

func masters(entries []Entry) string {
	var names []string
	for _, e := range entries {
		names = append(names, e.Master)
	}
	return strings.Join(names, " ")
}

func TestFormatsOfTheConfig(t *testing.T) {
	const timed = "%(asctime)s %(process)d %(levelname)s %(message)s"
	for _, c := range []struct{ format, date, line, wanted string }{
		{timed, "%d/%m/%Y %H:%M:%S", "04/03/2025 15:12:45 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%m/%d/%y %I:%M:%S %p", "03/04/25 03:12:45 PM 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%Y%m%d%H%M%S", "20250304151245 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%Y-%m-%dT%H:%M:%S%z", "2025-03-04T10:12:45-0500 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%Y-%m-%d %H:%M:%S %Z", "2025-03-04 15:12:45 UTC 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%Y-%m-%d %H:%M:%S %Z", "2025-03-04 15:12:45 +00 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%A %e %B %Y %T", "Tuesday  4 March 2025 15:12:45 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%c", "Tue Mar  4 15:12:45 2025 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%x %X", "03/04/25 15:12:45 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%Y-%j %H:%M", "2025-063 15:12 7 INFO MSG", "03-04 15:12:00.000 7"},
		{timed, "%b %d %H:%M:%S", "Mar 04 15:12:45 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%s", "1741101165 7 INFO MSG", "03-04 15:12:45.000 7"},
		{timed, "%H:%M:%S", "15:12:45 7 INFO MSG", "no time 7"},
		{"%(created)f|%(name)s|%(process)5d|%(message)s", "", "1741101165.250000|salt.minion|    7|MSG",
			"03-04 15:12:45.250 7"},
		{"%(asctime)s.%(msecs)03.0f %(message)s", "", "2025-03-04 15:12:45.120 MSG", "03-04 15:12:45.120 0"},
		{"%(asctime)s.%(msecs)d %(message)s", "", "2025-03-04 15:12:45.12 MSG", "03-04 15:12:45.012 0"},
		{"%(message)s (%(levelname)s at %(asctime)s by %(process)d)", "", "MSG (INFO at 2025-03-04 15:12:45 by 7)",
			"03-04 15:12:45.000 7"},
		{"100%% salt on my own host %(asctime)s %(bracketprocess)s %(jid)s %(message)s", "",
			"100% salt on my own host 2025-03-04 15:12:45 [7]  MSG", "03-04 15:12:45.000 7"},
		{"%(asctime)s\n%(process)d\n  %(message)s", "", "2025-03-04 15:12:45\r\n7\r\n  MSG", "03-04 15:12:45.000 7"},
		{"%(message)s", "", "MSG", "no time 0"},
	} {
		line := strings.Replace(c.line, "MSG", "Connection to master m1 lost", 1) + "\n"
		entries, _, err := read(strings.NewReader(line+line),
			Options{Format: c.format, DateFormat: c.date, Zone: time.UTC})
		if err != nil || len(entries) != 2 {
			t.Errorf("%q with %q: %v, %v", c.format, c.date, entries, err)
			continue
		}
		got := "no time"
		if at := entries[1].At; !at.IsZero() {
			got = at.Format("01-02 15:04:05.000")
		}
		want(t, c.format+" with "+c.date, fmt.Sprint(got, " ", entries[1].PID), c.wanted)
	}
}

func TestJobDataIsNotTakenForAMessage(t *testing.T) {
	const header, message = "2025-03-04 15:12:45,120 [salt.loaded.int.module.cmdmod:905 ]", "Connection to master " +
		"secret lost"
	for _, text := range []string{
		header + "[DEBUG   ][7] " + message,
		header + "[ERROR   ][7] stdout: " + message,
		header + "[ERROR   ][7] stdout: first line\n" + message,
		header + "[INFO    ][7] Executing command 'echo " + message + "' in directory '/root'",
		header + "[INFO    ][7] {'ret': '" + message + "'}",
		header + "[ERROR   ][7] output: " + lost("secret"),
	} {
		entries, _, _ := read(strings.NewReader(lost("m1")+text+"\n"+lost("m2")), Options{})
		want(t, text, masters(entries), "m1 m2")
	}
}

func TestYearTurnsInAJournal(t *testing.T) {
	const rest = " web1 salt-minion[7]: [INFO    ] Connection to master m1 lost\n"
	entries, _, _ := read(strings.NewReader("Dec 31 23:59:50"+rest+"Jan 01 00:00:10"+rest), Options{Zone: time.UTC})
	want(t, "time between", entries[1].At.Sub(entries[0].At), 20*time.Second)
}

func TestLinesAcrossBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		padding := rapid.IntRange(blockSize+2*maxHeader-500, blockSize+2*maxHeader+100).Draw(t, "padding")
		filler := strings.Repeat(strings.Repeat(".", 99)+"\n", padding/100) + strings.Repeat("\n", padding%100)
		text := filler + lost("m1") + strings.Replace(lost("m2"), "] Conn", "]\n Conn", 1) + lost("m3")
		entries, _, _ := read(iotest.HalfReader(strings.NewReader(text)), Options{})
		if masters(entries) != "m1 m2 m3" {
			t.Fatalf("got %s", masters(entries))
		}
	})
}

// endless is one line that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func TestOverlongLineIsPassedOverInLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	entries, notes, _ := read(io.MultiReader(strings.NewReader(lost("m1")), io.LimitReader(endless{}, 64<<20),
		strings.NewReader("\n"+lost("m2"))), Options{})
	runtime.ReadMemStats(&after)
	want(t, "entries", masters(entries), "m1 m2")
	want(t, "note", strings.Join(notes, ""), "log: of each line over 256 KB, only the beginning was read")
	want(t, "allocated under 4 MB", after.TotalAlloc-before.TotalAlloc < 4<<20, true)
}

func TestEndlessInputEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Read(ctx, []Input{{Reader: io.MultiReader(strings.NewReader(lost("m1")), endless{})}}, Options{},
		func() {}, func(Entry) { cancel() })
	want(t, "cancelled", errors.Is(err, context.Canceled), true)
}

func TestPackedFilesThatCannotBeReadWhole(t *testing.T) {
	whole := packed(lost("m1") + lost("m2"))
	entries, notes, _ := read(strings.NewReader(whole[:len(whole)-4]), Options{})
	want(t, "entries of a cut gzip", masters(entries), "m1 m2")
	want(t, "note", strings.Join(notes, ""), "log: unexpected EOF")
	_, _, err := read(strings.NewReader("PK\x03\x04"), Options{})
	want(t, "zip", fmt.Sprint(err), "log: it is a zip archive: unpack it first")
}

func FuzzRead(f *testing.F) {
	f.Add(string(must(os.ReadFile("testdata/tcp-failover-3006.29-info/minion.log"))), "", "")
	f.Add(packed(lost("[2001:db8::1]:4506")), "", "")
	f.Add("04/03/2025 3:12 PM\n7 Connection to master m1 lost", "%(asctime)s\n%(process)d %(message)s",
		"%d/%m/%Y %I:%M %p")
	f.Add("Mar  4 03:12:45 h salt-minion[7]: [WARNING]\u00a0Master ip address changed from 192.0.2.1 to 192.0.",
		"%(created)f %(message)s", "%s")
	f.Fuzz(func(t *testing.T, text, format, date string) {
		entries, _, _ := read(strings.NewReader(text), Options{Format: format, DateFormat: date})
		for _, e := range entries {
			line := e.Line()
			if len(line) > 3*maxHeader ||
				strings.ContainsFunc(line, func(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 }) {
				t.Errorf("an entry reads %q", line)
			}
		}
	})
}

func TestFailuresAreToldByTheirKind(t *testing.T) {
	const (
		head  = "2026-03-04 03:12:45,120 [salt.minion      :1448][ERROR   ][4120] "
		crash = head + "An un-handled exception from the multiprocessing process 'Job' was caught:\n" +
			"Traceback (most recent call last):\n  File \"minion.py\", line 1, in run\n    secret()\n"
	)
	for text, kind := range map[string]Kind{
		head + "Error dispatching event. message authentication failed\n":               RequestFailed,
		head + "Some other sentence of a later release: SaltReqTimeoutError, at last\n": RequestFailed,
		head + "Master did not return a session key for pillar request\n":               RequestFailed,
		head + "stderr: message authentication failed\n":                                0,
		head + "Output:\nsecret message authentication failed\n":                        0,
		crash + "OSError: [Errno 122] Disk quota exceeded: '/secret'\n":                 JobCrashed,
		crash + "PermissionError: [WinError 5] Access is denied: 'secret'\n":            JobCrashed,
		crash + "TypeError: secret\n" + head + "x\nOSError: [Errno 28] No space\n":      0,
	} {
		for _, text := range []string{text, strings.ReplaceAll(text, "\n", "\r\n")} {
			entries, _, _ := read(strings.NewReader(text), Options{})
			got := append(entries, Entry{})[0]
			if got.Kind != kind || strings.Contains(got.Message, "secret") || kind != 0 && got.PID != 4120 {
				t.Errorf("got %+v from %s", got, text)
			}
		}
	}
}
