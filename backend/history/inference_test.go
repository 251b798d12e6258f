package history

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func logLine(at time.Time, pid int, message string) string {
	return fmt.Sprintf("%s [salt.minion      :255 ][WARNING ][%d] %s\n",
		at.Format("2006-01-02 15:04:05,000"), pid, message)
}

// hops writes address lines: "12 13" is from master 1 to 2, then from 1 to 3.
func hops(at time.Time, pid int, pairs string) string {
	var text string
	for i, pair := range strings.Fields(pairs) {
		text += logLine(at.Add(time.Duration(i)*time.Millisecond), pid,
			fmt.Sprintf("Master ip address changed from 192.0.2.1%c to 192.0.2.1%c", pair[0], pair[1]))
	}
	return text
}

func after(seconds float64) time.Time { return noon.Add(time.Duration(seconds * float64(time.Second))) }

const (
	pendingLine = "The Salt Master has cached the public key for this node, this salt minion will wait for 10 " +
		"seconds before attempting to re-authenticate"
	sigterm = "Minion received a SIGTERM. Exiting."
)

func TestInferenceAtTheDefaultLevel(t *testing.T) {
	for name, c := range map[string]struct{ log, events, findings string }{
		"a start that passes over dead masters": {hops(noon, 7, "12") + hops(after(5), 7, "23"), "", ""},
		"a start with every master dead":        {hops(noon, 7, "12 21 12 21"), "", ""},
		"salt-call twice in a second":           {hops(noon, 8, "12") + hops(after(0.5), 9, "12"), "", ""},
		"salt-call amid a burst": {
			hops(noon, 7, "12") + hops(noon, 8, "12") + hops(after(0.01), 7, "12"), "lost m1; failover m1>m2", "",
		},
		"the next master is dead too": {
			hops(noon, 7, "12 13 12") + hops(after(60), 7, "23"), "lost m1; failover m1>m3", "",
		},
		"all are dead": {
			hops(noon, 7, "12 12") + hops(after(5), 7, "21") + hops(after(10), 7, "12"), "lost m1", "not-connected",
		},
		"all are dead, then one returns": {
			hops(noon, 7, "12 12") + hops(after(5), 7, "21") + hops(after(10), 7, "12") + hops(after(900), 7, "21 21"),
			"lost m1; failover m1>m2; lost m2; failover m2>m1", "",
		},
		"the key is pending on the next": {
			hops(noon, 7, "12 12") + logLine(after(1), 7, pendingLine), "lost m1", "key-pending not-connected",
		},
		"salt-call's key is pending": {
			hops(noon, 7, "12 12") + logLine(after(1), 8, pendingLine), "lost m1; failover m1>m2", "",
		},
		"a restart": {
			hops(noon, 7, "12 12") + logLine(after(9), 7, sigterm) + hops(after(20), 8, "12"),
			"lost m1; failover m1>m2; stopped", "",
		},
		"round three masters": {
			hops(noon, 7, "12 13 12") + hops(after(30), 7, "23 21 23") + hops(after(60), 7, "31 32 31"),
			"lost m1; failover m1>m2; lost m2; failover m2>m3; lost m3; failover m3>m1", "flapping",
		},
		"the file ends within the last address": {
			strings.TrimSuffix(hops(noon, 7, "12 12"), "2\n"), "lost m1; failover m1>m2", "",
		},
		"the file ends within a burst": {hops(noon, 7, "12 13"), "lost m1", "not-connected"},
	} {
		h := readLog(c.log)
		want(t, name, outline(h.Events), c.events)
		want(t, name+": findings", codes(h.Findings), c.findings)
	}
}

// Whatever salt-call writes in between, the daemon's switches come out as they were made.
func TestInferenceAmidNoise(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log string
		var wanted []link.Event
		on, order, at := 0, []int{0, 1, 2}, noon
		for i := range rapid.IntRange(1, 12).Draw(t, "switches") {
			at = at.Add(time.Duration(rapid.IntRange(1, 9000).Draw(t, "pause")) * time.Second)
			// Salt moves the master that it leaves to the end of its list.
			order = append(slices.DeleteFunc(order, func(master int) bool { return master == on }), on)
			next, last := order[0], order[1]
			log += hops(at, 7, fmt.Sprintf("%d%d %[1]d%[3]d %[1]d%[2]d", on, next, last))
			log += hops(at.Add(10*time.Millisecond), 100+i,
				rapid.SampledFrom([]string{"", "01", "01 12", "01 12 20 01"}).Draw(t, "salt-call"))
			if rapid.Bool().Draw(t, "next is dead") {
				at = at.Add(5 * time.Second)
				log += hops(at, 7, fmt.Sprintf("%d%d", next, last))
				next = last
			}
			wanted = append(wanted, link.Event{
				Kind: link.EventFailover, From: fmt.Sprint("m", on), To: fmt.Sprint("m", next),
			})
			on = next
		}
		got := outline(only(readLog(log).Events, link.EventFailover, link.EventFailback, link.EventReconnect))
		if got != outline(wanted) {
			t.Fatalf("got %s, want %s, from\n%s", got, outline(wanted), log)
		}
	})
}

func TestClockChange(t *testing.T) {
	wall := func(clock string) time.Time { return must(time.Parse(time.DateTime, "2025-10-26 "+clock)) }
	log := hops(wall("02:30:00"), 7, "12 12") + hops(wall("02:59:00"), 7, "21 21") + hops(wall("02:30:00"), 7,
		"12 12") + hops(wall("03:10:00"), 7, "21 21")
	var times []string
	for _, e := range only(must(readLogs(link.Query{Zone: "Europe/Berlin"}, log)).Events, link.EventFailover) {
		times = append(times, e.At.Format("15:04-07"))
	}
	want(t, "times", strings.Join(times, " "), "02:30+02 02:59+02 02:30+01 03:10+01")

	h := readLog(log)
	want(t, "order in the wrong zone", outline(only(h.Events, link.EventFailover)),
		"failover m1>m2; failover m2>m1; failover m1>m2; failover m2>m1")
	want(t, "advice in the wrong zone", strings.Contains(strings.Join(h.Notes, ""), "--tz"), true)
}

func TestZoneByOffsetAndUnknownZone(t *testing.T) {
	h := must(readLogs(link.Query{Zone: "+05:30"}, hops(noon, 7, "12 12")))
	want(t, "time", h.Events[0].At.UTC(), noon.Add(-330*time.Minute))
	_, err := readLogs(link.Query{Zone: "Mars/Olympus"}, "")
	want(t, "error", strings.Contains(fmt.Sprint(err), "Europe/Berlin"), true)
}

func TestTimeBetweenDaemonsIsUnknown(t *testing.T) {
	h := readLog(hops(noon, 7, "12 12") + hops(after(600), 7, "21 21") + hops(after(1800), 9, "12 12"))
	want(t, "totals", Total(h).String(), "3 switches, 3 losses; 10 min on 192.0.2.12; 20 min unknown")
}

func TestFold(t *testing.T) {
	var log strings.Builder
	for i := range 1000 {
		log.WriteString(hops(after(float64(30*i)), 7, []string{"12 12", "21 21"}[i%2]))
	}
	log.WriteString(hops(after(40000), 7, "12 12") + logLine(after(40001), 7, pendingLine))
	var lines []string
	for _, run := range Fold(readLog(log.String()).Events) {
		lines = append(lines, string(run.Kind())+" "+run.String())
	}
	want(t, "lines", strings.Join(lines, "\n"),
		"failover 1000 times to 192.0.2.12 and 192.0.2.11, every 30 s until 2026-03-04 20:19:30 (inferred)\n"+
			"lost 192.0.2.11 (inferred)")
}

func FuzzReadLogs(f *testing.F) {
	f.Add(sample("master-key-changed-3006.29-info"))
	f.Add(sample("failover-failback-3006.29-warning") + sample("key-pending-3007.16-warning"))
	f.Add(shapes["journal"](sample("tcp-failover-3006.29-info")))
	f.Add(savedForms["utf-16"](sample("salt-call-3007.1-warning")))
	f.Fuzz(func(t *testing.T, text string) {
		h, err := readLogs(link.Query{Zone: "Europe/Berlin"}, text)
		if err != nil {
			return
		}
		want(t, "scrubbed", string(must(json.Marshal(link.Scrub(h)))), string(must(json.Marshal(h))))
		folded := 0
		for _, run := range Fold(h.Events) {
			folded += len(run.Events)
			want(t, "line", link.Clean(run.String()), run.String())
		}
		want(t, "folded events", folded, len(h.Events))
	})
}

func TestSwitchesFarApartAreNotFolded(t *testing.T) {
	var log string
	for i := range 8 {
		log += hops(noon.AddDate(0, 0, i), 7, []string{"12 12", "21 21"}[i%2])
	}
	want(t, "lines", len(Fold(readLog(log).Events)), 16)
}

func TestOldEventsLoseOnlyTheirLines(t *testing.T) {
	var log strings.Builder
	for i := range source.KeepsLines + 10 {
		log.WriteString(hops(after(float64(30*i)), 7, []string{"12 12", "21 21"}[i%2]))
	}
	h := readLog(log.String())
	want(t, "switches", Total(h).Switches, source.KeepsLines+10)
	want(t, "lines of the oldest and the newest",
		fmt.Sprint(len(h.Events[0].Sources), len(h.Events[len(h.Events)-1].Sources)), "0 2")
	want(t, "note", strings.Contains(strings.Join(h.Notes, ""), "--until"), true)
	h = must(readLogs(link.Query{Zone: "UTC", Until: after(60)}, log.String()))
	want(t, "lines of the oldest with --until", len(h.Events[0].Sources), 2)
}

func TestMoment(t *testing.T) {
	now := time.Date(2026, 3, 4, 12, 30, 0, 0, must(Zone("Europe/Berlin")))
	for text, wanted := range map[string]string{
		"90m": "03-04 11:00:00", "-2h": "03-04 10:30:00", "2 d ago": "03-02 12:30:00", "1w": "02-25 12:30:00",
		"10 min":    "03-04 12:20:00",
		"Yesterday": "03-03 00:00:00", "03:12": "03-04 03:12:00", "2026-01-02": "01-02 00:00:00",
		" 2026-01-02  03:12":      "01-02 03:12:00",
		"2026-01-02 03:12:45,120": "01-02 03:12:45", "2026-01-02T03:12:45Z": "01-02 04:12:45",
		"2026-01-02 03:12:45 -05:00": "01-02 09:12:45",
	} {
		want(t, text, must(Moment(text, now)).In(now.Location()).Format("01-02 15:04:05"), wanted)
	}
	for _, text := range []string{"5", "01/02/2026", "2026-13-01", "99999999d", "soon"} {
		_, err := Moment(text, now)
		want(t, text+" is refused", err != nil, true)
	}
}
