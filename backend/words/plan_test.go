package words

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// mixedFleet has two minions with one plan, one with a risk on its way to another master, and one that refuses.
func mixedFleet() (plan fleet.Plan) {
	for _, id := range []string{"web1", "web2", "web3", "web4"} {
		plan.Members = append(plan.Members, fleet.Member{Plan: link.Plan{
			Request: link.Request{Action: link.Failover}, Host: link.LocalHost, ID: id,
			From: "m1", To: "m2", Steps: []string{"It moves."},
		}})
	}
	third := &plan.Members[2].Plan
	third.Host, third.To, third.Risks = "db", "m3", []link.Risk{{Name: link.RiskRestart, Why: "Jobs end."}}
	plan.Members[3].Plan.Refusal = &link.Refusal{Reason: "It is down.", Instead: "Start it."}
	return plan
}

func TestAPlanSaysOnceWhatMinionsShare(t *testing.T) {
	consent, pace := link.Consent{Accept: []link.RiskName{link.RiskRestart}}, fleet.Pace{Batch: 3, Pause: time.Second}
	wantText(t, Plan(mixedFleet(), consent, pace), `2 minions: failover from m1 to m2
  web1 web2
  As tested on web1:
  - It moves.
web3 on db: failover from m1 to m3
  - It moves.
  Risk restart (accepted): For web3. On web3: Jobs end.
1 minion is left out:
  web4: It is down.
3 minions in one batch.
`)
	_, refused := mixedFleet().Split()
	wantText(t, Plan(refused, consent, pace), "")
}

func TestProgressNamesTheMinionOnlyAmongSeveral(t *testing.T) {
	several := mixedFleet()
	one := fleet.Plan{Members: several.Members[:1]}
	for _, c := range []struct {
		news         fleet.Progress
		one, several string
	}{
		{fleet.Progress{Member: fleet.Whole, Text: "Batch 1"}, "Batch 1\n", "Batch 1\n"},
		{fleet.Progress{Text: "Moving"}, "  ... Moving\n", "  ... web1: Moving\n"},
		{fleet.Progress{Result: &link.Result{Outcome: link.Failed}}, "", "  ... web1: failed\n"},
		{fleet.Progress{Result: &link.Result{Outcome: link.Refused}}, "", ""},
	} {
		wantText(t, Progress(one, c.news), c.one)
		wantText(t, Progress(several, c.news), c.several)
	}
}

func TestADryRunClaimsNoSuccess(t *testing.T) {
	results := []link.Result{
		{Host: "web1", Outcome: link.Succeeded, Message: "Fine."},
		{Host: "web2", Outcome: link.Refused, Message: "No."},
	}
	wantText(t, Results(results, false), "SUCCEEDED  web1: Fine.\nREFUSED  web2: No.\n1 succeeded, 1 refused\n")
	wantText(t, Results(results, true), "web1: Fine.\nREFUSED  web2: No.\n")
}
