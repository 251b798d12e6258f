package saltlog

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func appendTo(path, text string) {
	file := must(os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	must(file.WriteString(text))
	must(0, file.Close())
}

func poll(t *testing.T, source Source) (entries []Entry) {
	t.Helper()
	notes, err := source.Poll(t.Context(), func(e Entry) { entries = append(entries, e) })
	if err != nil || len(notes) > 0 {
		t.Fatal(notes, err)
	}
	return entries
}

func TestRotatedPartsAreReadOldestFirst(t *testing.T) {
	for _, suffixes := range [][]string{
		{".10.gz", ".2.gz", ".1", ""}, {"-20241231.gz", "-20250107.gz", "-20250114", ""},
	} {
		path := filepath.Join(t.TempDir(), "minion")
		for i, suffix := range suffixes {
			text := lost(fmt.Sprint("m", i))
			if strings.HasSuffix(suffix, ".gz") {
				text = packed(text)
			}
			appendTo(path+suffix, text)
		}
		for _, other := range []string{"2", "-3", "_4", "-5.1", ".bak", "-other", suffixes[2] + ".gz"} {
			appendTo(path+other, lost("stranger"))
		}
		var meter Meter
		var entries []Entry
		must(File(path, Options{}, Whole).Poll(WithMeter(t.Context(), &meter), func(e Entry) {
			entries = append(entries, e)
		}))
		want(t, "entries", masters(entries), "m0 m1 m2 m3")
		done, total := meter.Progress()
		want(t, "progress", done > 0 && done == total, true)
	}
}

// Each rotation comes between a line that has not been read yet and one in the new file.
func TestFollowsRotation(t *testing.T) {
	content := func(path string) string { return string(must(os.ReadFile(path))) }
	for name, c := range map[string]struct {
		rotate func(path string)
		wanted string
	}{
		"rename": {func(path string) { must(0, os.Rename(path, path+".1")) }, "m2 m3"},
		"rename and pack": {func(path string) {
			appendTo(path+".1.gz", packed(content(path)))
			must(0, os.Remove(path))
		}, "m2 m3"},
		"copy and truncate": {func(path string) {
			appendTo(path+".1", content(path))
			must(0, os.Truncate(path, 0))
		}, "m2 m3"},
		"twice": {func(path string) {
			must(0, os.Rename(path, path+".2"))
			appendTo(path+".1", lost("between"))
		}, "m2 between m3"},
		"truncate": {func(path string) { must(0, os.Truncate(path, 0)) }, "m3"},
	} {
		for _, pollInBetween := range []bool{false, true} {
			path := filepath.Join(t.TempDir(), "minion")
			appendTo(path, lost("m1"))
			source := File(path, Options{}, End)
			want(t, name+": before", masters(poll(t, source)), "m1")
			appendTo(path, lost("m2"))
			c.rotate(path)
			var entries []Entry
			if pollInBetween {
				entries = poll(t, source)
			}
			appendTo(path, lost("m3"))
			want(t, name, masters(append(entries, poll(t, source)...)), c.wanted)
			want(t, name+": afterwards", masters(poll(t, source)), "")
		}
	}
}

func TestHalfALineWaitsForItsEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "minion")
	line := strings.Replace(lost("m1"), "Connection to master m1 lost",
		"Master ip address changed from 192.0.2.1 to 192.0.2.12", 1)
	appendTo(path, line[:len(line)-2])
	must(0, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	source := File(path, Options{}, Whole)
	want(t, "entries of half a line", len(poll(t, source)), 0)
	appendTo(path, line[len(line)-2:])
	want(t, "address", poll(t, source)[0].To, "192.0.2.12")
}

func TestEndOfALargeLog(t *testing.T) {
	path := filepath.Join(t.TempDir(), "minion")
	noise := strings.Replace(lost("m0"), "Connection to", "LazyLoaded", 1)
	appendTo(path, lost("early")+strings.Repeat(noise, 2*maxEnd/len(noise))+lostAt(time.Now().Add(time.Minute), "late"))
	want(t, "end", masters(poll(t, File(path, Options{}, End))), "late")
	want(t, "whole", masters(poll(t, File(path, Options{}, Whole))), "early late")
}

func TestDaemonsZoneIsToldByTheLastWrite(t *testing.T) {
	tokyo, written := must(time.LoadLocation("Asia/Tokyo")), time.Now().Add(-time.Hour).Truncate(time.Second)
	for _, daemons := range []*time.Location{tokyo, time.UTC} {
		path := filepath.Join(t.TempDir(), "minion")
		appendTo(path, lostAt(written.In(daemons), "m1")+"  the rest of a traceback\n")
		must(0, os.Chtimes(path, written, written))
		source := &follower{
			path: path, scanner: newScanner(Options{Zone: tokyo}), zones: []*time.Location{tokyo, time.UTC},
		}
		want(t, daemons.String(), poll(t, source)[0].At.UTC(), written.UTC())
	}
}
