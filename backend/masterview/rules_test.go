package masterview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/probes/bus"
	"saltlink/probes/sockets"
)

func TestFindingsAndWhatIsDerivedFromThem(t *testing.T) {
	if !sockets.CanDestroy {
		t.Skip("elsewhere every view has one more note")
	}
	healthy := func(change func(*facts)) facts { return scene([]int{1}, socket(1, 1)).pingedWith("a").with(change) }
	now := time.Now()
	for name, c := range map[string]struct {
		facts facts
		// findings name their rules. state is the first minion's, and notes a part of each note.
		findings, state, summary string
		notes                    []string
	}{
		"healthy": {healthy(func(*facts) {}), "", "connected ok", "1 of 1 accepted minion connected.", nil},
		"not pinged": {
			scene([]int{1}, socket(1, 1)), "",
			"connected ok", "1 of 1 accepted minion connected.", []string{"Only a ping tells"},
		},
		"a dead socket": {
			scene([]int{1}, socket(1, 1, unanswered)).pingedWith(), "absent; dead socket",
			"absent warning", "0 of 1 accepted minion connected, 1 dead socket.", nil,
		},
		"pending keys": {
			healthy(func(f *facts) { f.keys.Pending = []string{"x", "y"} }), "key pending; key pending",
			"connected ok", "1 of 1 accepted minion connected, 2 keys pending.", nil,
		},
		"flapping behind NAT": {
			scene([]int{1}, socket(9, 1)).pingedWith().with(func(f *facts) {
				f.starts, f.listened = map[string][]time.Time{"a": {now, now, now}}, time.Minute
			}),
			"unknown; flapping",
			"flapping critical", "0 of 1 accepted minion connected, 1 unknown, 1 flapping.",
			[]string{"1 publish socket fits no", "counted for 60 s. It takes 3 min"},
		},
		"not running": {
			scene([]int{1}).with(func(f *facts) { f.service.Listening, f.bus = nil, bus.Answer{} }),
			"absent",
			"absent warning", "The master is not running: nothing listens on port 4505.", nil,
		},
		"in a container": {
			scene([]int{1}).with(func(f *facts) { f.service.Listening = nil }),
			"unknown",
			"unknown unknown", "0 of 1 accepted minion connected, 1 unknown.",
			[]string{"another network namespace"},
		},
		"nothing can be read": {
			facts{keysErr: errors.New("denied"), serviceErr: errors.New("no table"), bus: bus.Answer{Detail: "no bus"}},
			"",
			"", "The accepted minions are not known.",
			[]string{"listed: denied.", "read: no table.", "counted: no bus."},
		},
	} {
		v, state := judge(c.facts), ""
		var findings []string
		for _, r := range rules {
			for range r.findings(v) {
				findings = append(findings, cmp.Or(r.state, r.one))
			}
		}
		if len(v.Minions) > 0 {
			word, status := v.Minions[0].State()
			state = fmt.Sprint(word, " ", status)
		}
		if got := strings.Join(findings, "; "); got != c.findings {
			t.Errorf("%s: findings %q, want %q", name, got, c.findings)
		}
		if state != c.state || v.Summary() != c.summary || !slices.EqualFunc(v.Notes, c.notes, strings.Contains) {
			t.Errorf("%s: %q, %q, notes %q", name, state, v.Summary(), v.Notes)
		}
	}
}
