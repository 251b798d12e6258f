package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"saltlink/backend/link"
)

// stub takes a second over an action, and notes when it began.
type stub struct {
	link.Minion
	plan    link.Plan
	outcome link.Outcome
	began   time.Time
}

func (s *stub) Plan(context.Context, link.Request) link.Plan { return s.plan }

func (s *stub) Apply(_ context.Context, plan link.Plan, consent link.Consent, progress func(link.Step)) link.Result {
	if refusal := plan.Unconsented(consent); refusal != nil {
		return plan.Result(link.Refused, refusal.String())
	}
	s.began = time.Now()
	progress(link.Step{Text: "Moving"})
	time.Sleep(time.Second)
	return plan.Result(s.outcome, "Done.")
}

var (
	failover  = link.Request{Action: link.Failover}
	confirmed = link.Consent{Confirmed: true}
)

func stubs(count int) []*stub {
	all := make([]*stub, count)
	for i := range all {
		all[i] = &stub{
			plan: link.Plan{Request: failover, ID: fmt.Sprint("web", i), From: "m1", To: "m2"}, outcome: link.Succeeded,
		}
	}
	return all
}

func prepare(all []*stub) Plan {
	minions := make([]link.Minion, len(all))
	for i, s := range all {
		minions[i] = s
	}
	return Prepare(context.Background(), minions, failover)
}

// wantStarts compares when each minion began, in seconds, or -1 for never.
func wantStarts(t *testing.T, all []*stub, start time.Time, want ...int) {
	t.Helper()
	got := make([]int, len(all))
	for i, s := range all {
		if got[i] = -1; !s.began.IsZero() {
			got[i] = int(s.began.Sub(start).Seconds())
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("began at %v, want %v", got, want)
	}
}

func TestBatchesRunApartAndRefusalsTakeNoPlace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, start := stubs(7), time.Now()
		all[1].plan.Refusal = &link.Refusal{Reason: "It is down."}
		all[2].plan.Risks = []link.Risk{{Name: link.RiskRandomOrder}}
		all[3].outcome = link.Refused
		var words []string
		results := prepare(all).Run(t.Context(), confirmed, Pace{Batch: 2, Pause: 10 * time.Second},
			func(news Progress) {
				if news.Member == Whole {
					words = append(words, news.Text)
				}
			})
		wantStarts(t, all, start, 0, -1, -1, 0, 11, 11, 22)
		if got := Tally(results); got != "4 succeeded, 3 refused" || results[1].Message != "It is down." ||
			time.Since(start) != 23*time.Second {
			t.Errorf("%s after %v: %v", got, time.Since(start), results)
		}
		if got := strings.Join(words, "; "); got != "Batch 1 of 3; Pausing for 10 s; "+
			"Batch 2 of 3: 2 done, about 12 s left; Pausing for 10 s; Batch 3 of 3: 4 done, about 1 s left" {
			t.Error(got)
		}
	})
}

func TestRunStopsAfterTheBatchThatWentWrong(t *testing.T) {
	for _, outcome := range []link.Outcome{link.Failed, link.Unverified, link.Elsewhere} {
		synctest.Test(t, func(t *testing.T) {
			all, start := stubs(6), time.Now()
			all[2].outcome = outcome
			results := prepare(all).Run(t.Context(), confirmed, Pace{Batch: 2}, nil)
			wantStarts(t, all, start, 0, 0, 1, 1, -1, -1)
			last := results[5]
			if Worst(results) != outcome || last.ID != "web5" || last.Outcome != link.Refused ||
				!strings.Contains(last.Message, "wrong on web2") {
				t.Error(results)
			}
		})
	}
}

func TestCancellingEndsThePause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all, start := stubs(3), time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		results := prepare(all).Run(ctx, confirmed, Pace{Pause: time.Hour}, nil)
		wantStarts(t, all, start, 0, -1, -1)
		if Tally(results) != "1 succeeded, 2 refused" || time.Since(start) != 5*time.Second {
			t.Errorf("after %v: %v", time.Since(start), results)
		}
	})
}

func TestNothingRunsUnconfirmed(t *testing.T) {
	all := stubs(3)
	if got := Tally(prepare(all).Run(t.Context(), link.Consent{}, Pace{}, nil)); got != "3 refused" {
		t.Error(got)
	}
	wantStarts(t, all, time.Now(), -1, -1, -1)
}

func TestOnePlanForAll(t *testing.T) {
	all := stubs(5)
	all[0].plan.Refusal = &link.Refusal{Reason: "It is down."}
	all[0].plan.Risks = []link.Risk{{Name: link.RiskRandomOrder}}
	all[1].plan.Risks = []link.Risk{{Name: link.RiskRestart, Why: "Jobs end.", Optional: true}}
	all[2].plan.Risks = []link.Risk{{Name: link.RiskRestart}}
	all[3].plan.To = "m3"
	plan := prepare(all)

	var groups []string
	for _, group := range plan.Groups() {
		groups = append(groups, strings.Join(group.Names, " "))
	}
	if want := []string{"web1 web2 web4", "web3", "web0"}; !slices.Equal(groups, want) {
		t.Errorf("groups %q, want %q", groups, want)
	}
	if want := []link.Risk{
		{Name: link.RiskRestart, Why: "For web1 and web2. On web1: Jobs end."},
	}; !slices.Equal(plan.Risks(), want) {
		t.Errorf("risks %v, want %v", plan.Risks(), want)
	}
	for typed, want := range map[string]bool{
		"failover 4": true, " Failover  4 ": true, "failover 5": false, "failover": false, "y": false, "": false,
	} {
		if plan.Confirms(typed) != want {
			t.Errorf("%q confirms: %v", typed, !want)
		}
	}
	if got := Tally(plan.Rehearsed(link.Consent{})); got != "3 succeeded, 2 refused" {
		t.Error(got)
	}
}

func TestMastersTellDownFromCutOff(t *testing.T) {
	var masters Masters
	for i := range 40 {
		state := link.Attached
		if i == 7 {
			state = link.DeadLink
		}
		masters.Add(&link.Snapshot{ID: fmt.Sprintf("web%02d", i), Masters: []link.Master{
			{Name: []string{"m1", "M1"}[i%2], Answers: link.AnswerOf(i != 7), State: state},
			{Name: "m2", Answers: link.No}, {Name: "m3", Answers: link.AnswerOf(i >= 10)},
			{Name: "m4", Answers: link.Yes}, {Name: "m5"},
		}})
	}
	masters.Add(&link.Snapshot{
		Findings: []link.Finding{{Code: link.CodeHostUnreachable}},
		Masters:  []link.Master{{Name: "m2", Answers: link.Yes}},
	})
	var got []string
	for _, master := range masters.List() {
		got = append(got, fmt.Sprint(master.Status(), " ", master.Attached, " ", master.Name, " ", master.Verdict()))
	}
	if want := []string{
		"warning 39 m1 answers 39; only web07 is cut off", "critical 0 m2 is down for all 40",
		"warning 0 m3 answers 30; 10 are cut off: web00, web01, web02 and 7 more", "ok 0 m4 answers all 40",
		"unknown 0 m5 has not been probed",
	}; !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}

// distant is a minion whose record takes a while to reach, and which gives up when its context ends.
type distant struct {
	link.Minion
	delay    time.Duration
	recorded bool
}

func (d *distant) Apply(ctx context.Context, plan link.Plan, _ link.Consent, _ func(link.Step)) link.Result {
	select {
	case <-time.After(d.delay):
		d.recorded = true
	case <-ctx.Done():
	}
	return plan.Result(link.Refused, "No.")
}

func TestAnInterruptedRunStillRecordsItsRefusals(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, hung, start := &distant{delay: time.Second}, &distant{delay: time.Hour}, time.Now()
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		Plan{Members: []Member{{Minion: near}, {Minion: hung}}}.Run(ctx, link.Consent{}, Pace{}, nil)
		if !near.recorded || time.Since(start) != 3*time.Second {
			t.Errorf("recorded: %v, after %v", near.recorded, time.Since(start))
		}
	})
}

func TestAskingForConsent(t *testing.T) {
	const must, may = link.RiskWillFailBack, link.RiskRestart
	for _, c := range []struct {
		minions     int
		given, want link.Consent
		typed       []string
	}{
		{1, confirmed, confirmed, nil},
		{0, link.Consent{}, link.Consent{}, nil},
		{1, link.Consent{}, link.Consent{}, []string{"y"}},
		{1, link.Consent{}, consenting(true, must), []string{" Will-Fail-Back\n", "", "YES"}},
		{1, consenting(false, must), consenting(false, must, may), []string{"restart", ""}},
		{2, consenting(false, must, may), consenting(false, must, may), []string{"y"}},
		{2, consenting(false, must, may), consenting(true, must, may), []string{"failover 2"}},
	} {
		all, typed := stubs(c.minions), c.typed
		for _, s := range all {
			s.plan.Risks = []link.Risk{{Name: must}, {Name: may, Optional: true}}
		}
		got := prepare(all).Ask(c.given, func(question string) (answer string) {
			if len(typed) == 0 {
				t.Fatalf("after %q it also asked %q", c.typed, question)
			}
			answer, typed = typed[0], typed[1:]
			return answer
		})
		if len(typed) > 0 || got.Confirmed != c.want.Confirmed || !slices.Equal(got.Accept, c.want.Accept) {
			t.Errorf("%q gave %+v with %q unread, want %+v", c.typed, got, typed, c.want)
		}
	}
}

func consenting(confirmed bool, risks ...link.RiskName) link.Consent {
	return link.Consent{Confirmed: confirmed, Accept: risks}
}
