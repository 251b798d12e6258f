//go:build linux && matrix

package serve

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
	"saltlink/internal/list"
)

// agreement is the claim: how far the history may be from what a job every second shows.
const agreement = 3 * time.Second

// TestAnIncidentAsJobsSawIt freezes a master. Guards rescue two minions, the third waits, and one is failed back.
func TestAnIncidentAsJobsSawIt(t *testing.T) {
	lab.OnSetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		minion := lab.MinionSpec{OwnHost: true, Options: lab.Options{"master_alive_interval": 30}}
		spec.Masters, spec.Minions = lab.Masters(2), []lab.MinionSpec{minion, minion, minion}
		l := lab.Start(t, spec)
		first, standby := l.Masters[0], l.Masters[1]
		services := []*service{
			serve(t, l.Minions[0], "--guard"), serve(t, l.Minions[1], "--guard"), serve(t, l.Minions[2]),
		}
		stop := l.KeepBusy(time.Second)
		steady := func() {
			lab.Throughout(t, 8*time.Second, "the minions run", l.Minions[0].Running)
		}
		steady()
		began := time.Now()
		steady()
		first.Freeze()
		services[0].await("a rescue", isResult)
		services[1].await("a rescue", isResult)
		steady()
		first.Thaw()
		first.WaitPing(l.Minions[2])
		steady()
		standby.WaitPing(l.Minions[0])
		move(t, l.Minions[0], "failback", first)
		steady()
		jobs := stop()

		read := []string{"history", "--since", began.Format(time.RFC3339), "--master-log", standby.LogFile}
		for i, m := range l.Minions {
			services[i].stop()
			path := filepath.Join(t.TempDir(), "report.zip")
			if saved := m.Saltlink("report", "-o", path); saved.Code != 0 {
				t.Fatal(saved)
			}
			read = append(read, "--report", path)
		}
		text := l.Minions[0].Saltlink(read...)
		t.Log(text)
		for _, line := range []string{"2 minions left " + first.Name + " for " + standby.Name, "failback by root"} {
			if !strings.Contains(text.Stdout, line) {
				t.Errorf("the timeline lacks %q", line)
			}
		}
		var got merged
		must(t, json.Unmarshal([]byte(l.Minions[0].Saltlink(append(read, "--json")...).Stdout), &got))
		for _, m := range l.Minions {
			got.wantAsJobs(t, m.ID, gapsOf(t, jobs, m, began))
		}
	})
}

type merged struct {
	Events []struct {
		Source, Kind string
		At           time.Time
		Until        *time.Time
	}
	Totals []struct {
		Source string
		Losses int
		None   link.Millis `json:"none_ms"`
	}
}

// A gap is the time from the first job that did not come back to the next that did.
type gap struct{ from, to time.Time }

func gapsOf(t *testing.T, jobs []lab.Job, minion *lab.Minion, since time.Time) (gaps []gap) {
	t.Helper()
	times := list.Map(list.Where(jobs, func(j lab.Job) bool { return j.Returned(minion) }), func(j lab.Job) time.Time {
		at, err := time.Parse("20060102150405.000000", j.ID[:14]+"."+j.ID[14:])
		must(t, err)
		return at
	})
	slices.SortFunc(times, time.Time.Compare)
	for i := 1; i < len(times); i++ {
		if times[i].After(since) && times[i].Sub(times[i-1]) > 2*time.Second {
			gaps = append(gaps, gap{times[i-1].Add(time.Second), times[i]})
		}
	}
	return gaps
}

func (m merged) wantAsJobs(t *testing.T, id string, gaps []gap) {
	t.Helper()
	var none, said time.Duration
	for _, g := range gaps {
		none += g.to.Sub(g.from)
	}
	outage := slices.MaxFunc(gaps, func(a, b gap) int { return int(a.to.Sub(a.from) - b.to.Sub(b.from)) })
	for _, total := range m.Totals {
		if total.Source == id {
			if said = total.None.Duration(); total.Losses > 1 {
				t.Errorf("%s has %d losses", id, total.Losses)
			}
		}
	}
	var began, ended time.Time
	for _, e := range m.Events {
		switch {
		case e.Source != id:
		case e.Kind == "finding" && began.IsZero() && e.Until != nil:
			began, ended = e.At, *e.Until
		case e.Kind == "failover":
			ended = e.At
		}
	}
	for what, off := range map[string]time.Duration{
		"the time without a master": said - none,
		"the beginning":             began.Sub(outage.from),
		"the end":                   ended.Sub(outage.to),
	} {
		if t.Logf("%s, %s without jobs: %s is off by %s", id, link.Span(none), what, off); off.Abs() > agreement {
			t.Errorf("that is more than %v", agreement)
		}
	}
}
