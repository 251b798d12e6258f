package serve

import (
	"testing"
	"time"

	"saltlink/backend/link"
)

func TestWhenAStatusIsNews(t *testing.T) {
	finding := func(status link.Status, code link.Code) link.Snapshot {
		return link.Snapshot{Status: status, Summary: "why", Findings: []link.Finding{{Code: code, Summary: "why"}}}
	}
	var (
		ok       = link.Snapshot{Status: link.StatusOK}
		gap      = finding(link.StatusCritical, link.CodeNotConnected)
		down     = finding(link.StatusCritical, link.CodeMinionDown)
		absent   = finding(link.StatusUnknown, link.CodeNoMinion)
		unsure   = link.Snapshot{Status: link.StatusUnknown}
		probing  = link.Snapshot{Status: link.StatusOK, Masters: []link.Master{{State: link.Probing}}}
		longHold = 2 * time.Second
	)
	type step struct {
		millis   int64
		snapshot link.Snapshot
		news     bool
	}
	for name, c := range map[string]struct {
		hold  time.Duration
		steps []step
	}{
		"the gap of a switch": {0, []step{
			{0, ok, true}, {100, gap, false}, {120, ok, false}, {200, gap, false}, {1300, gap, true}, {1400, ok, true},
		}},
		"a start within a switch": {longHold, []step{{0, gap, false}, {100, ok, true}}},
		"other trouble at once":   {0, []step{{0, ok, true}, {1, down, true}, {2, down, false}}},
		"answers that are out":    {0, []step{{0, unsure, false}, {5000, probing, false}, {5001, ok, true}}},
		"an explained unknown":    {0, []step{{0, absent, true}}},
		"a clock set back":        {0, []step{{9000, ok, true}, {9001, gap, false}, {0, gap, true}}},
		"a hold": {longHold, []step{
			{0, ok, true}, {1, down, false}, {1999, ok, false},
			{2000, down, false}, {3999, down, false}, {4000, down, true},
		}},
	} {
		statuses := Statuses{Hold: c.hold}
		for _, step := range c.steps {
			step.snapshot.At = time.UnixMilli(step.millis)
			if got := statuses.IsNews(step.snapshot); got != step.news {
				t.Errorf("%s: at %d ms, news is %v", name, step.millis, got)
			}
		}
	}
}
