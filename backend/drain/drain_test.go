package drain

import (
	"cmp"
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
)

// standIn is on the first of its masters unless told otherwise, and plans to the next.
type standIn struct {
	link.Minion
	id      string
	version string
	masters []link.Master
	on      int
	err     error
	risks   []link.Risk
	answers link.Answer
}

func (s *standIn) ID() string                          { return s.id }
func (s *standIn) Answers(context.Context) link.Answer { return s.answers }

func (s *standIn) Look(context.Context, link.Depth) (link.Snapshot, error) {
	if s.err != nil {
		return link.Snapshot{}, s.err
	}
	return link.Snapshot{SaltVersion: s.version, Masters: s.masters, AttachedTo: []string{s.masters[s.on].Name}}, nil
}

func (s *standIn) Refusal(_ link.Request, reason string) link.Plan {
	return link.Plan{ID: s.id, Refusal: &link.Refusal{Reason: reason}}
}

func (s *standIn) Plan(_ context.Context, r link.Request) link.Plan {
	return link.Plan{
		ID: s.id, Request: r, From: r.From, To: cmp.Or(r.To, s.masters[(s.on+1)%len(s.masters)].Name), Risks: s.risks,
	}
}

func (s *standIn) Apply(_ context.Context, plan link.Plan, _ link.Consent, _ func(link.Step)) link.Result {
	return plan.Result(link.Succeeded, "Moved.")
}

// thisMaster listens at 192.0.2.1 and 192.0.2.101, and has no socket for the minion "away".
type thisMaster struct{}

func (thisMaster) Absent(context.Context, map[string]bool) map[string]bool {
	return map[string]bool{"away": true}
}

func (thisMaster) Reaches(context.Context) func(netip.Addr, int) bool {
	return func(a netip.Addr, port int) bool { return a.As4()[3]%100 == 1 && (port == 0 || port == 4506) }
}

// masters reads name=last pairs.
func masters(text string) (list []link.Master) {
	for _, pair := range strings.Fields(text) {
		name, last, _ := strings.Cut(pair, "=")
		list = append(list, link.Master{Name: name, Address: "192.0.2." + last, Answers: link.Yes})
	}
	return list
}

func TestAMinionIsNeverMovedToAnotherNameOfThisMaster(t *testing.T) {
	for _, c := range []struct{ masters, to, want string }{
		{"m1=1 m2=2", "", "m2"},
		{"nat=50 m2=2", "", "m2"},
		{"nat=50 alias=50 m2=2", "", "m2"},
		{"m1=1 other-interface=101 m2=2", "", "m2"},
		{"m:4506=1 m:4516=1", "", "m:4516"},
		{"m1=1 alias=1", "", "refused"},
		{"m1=1 alias=101 m2=2", "alias", "refused"},
	} {
		minion := &standIn{id: "a", masters: masters(c.masters)}
		plan := Prepare(t.Context(), thisMaster{}, []*standIn{minion}, c.to).Members[0].Plan
		if plan.Refusal != nil {
			plan.To = "refused"
		} else if plan.Request.From != minion.masters[0].Name {
			t.Errorf("%s: the request does not name this master: %+v", c.masters, plan.Request)
		}
		if plan.To != c.want {
			t.Errorf("%s: %s, want %s", c.masters, plan.To, c.want)
		}
	}
}

func TestOnlyAMinionThatIsSurelyAwayIsLeftOut(t *testing.T) {
	silent := errors.New("no return")
	plan := Prepare(t.Context(), thisMaster{}, []*standIn{{id: "away", err: silent}, {id: "deaf", err: silent}}, "")
	if !slices.Equal(plan.Absent, []string{"away"}) || len(plan.Members) != 1 ||
		!strings.Contains(plan.Members[0].Plan.Refusal.Reason, "may be on this master") {
		t.Errorf("%+v", plan)
	}
}

func TestFailbackToThisMasterIsTold(t *testing.T) {
	risks := []link.Risk{{Name: link.RiskWillFailBack, Why: "Back in 30 s."}}
	plan := Prepare(t.Context(), thisMaster{}, []*standIn{
		{id: "first", masters: masters("m1=1 m2=2"), risks: risks, answers: link.No},
		{id: "second", masters: masters("m2=2 m1=1 m3=3"), on: 1, risks: risks},
		{id: "hasty", masters: masters("m1=1 m2=2"), risks: risks, version: "3008.4"},
	}, "")
	if refusal := plan.Members[2].Plan.Refusal; refusal == nil || !strings.Contains(refusal.Reason, "at once") {
		t.Errorf("a move that would be undone at once: %v", refusal)
	}
	member := plan.Members[0]
	result := member.Minion.Apply(t.Context(), member.Plan, link.Consent{}, nil)
	if !slices.Equal(plan.Returning, []string{"first"}) || result.Message != "Moved. Back in 30 s." {
		t.Errorf("%v: %+v", plan.Returning, result)
	}
}

func TestAMoveCountsOnlyOnceTheMinionNoLongerAnswers(t *testing.T) {
	for answers, want := range map[link.Answer]link.Outcome{
		link.No: link.Succeeded, link.Yes: link.Failed, link.Unsure: link.Unverified,
	} {
		member := Prepare(t.Context(), thisMaster{}, []*standIn{
			{id: "a", masters: masters("m1=1 balancer=60"), answers: answers},
		}, "").Members[0]
		if result := member.Minion.Apply(t.Context(), member.Plan, link.Consent{}, nil); result.Outcome != want {
			t.Errorf("%+v, want %s", result, want)
		}
	}
}

func TestOnlyAHostAndPortEntryHasAPort(t *testing.T) {
	for entry, wanted := range map[string]int{"m": 0, "m:4516": 4516, "fd00::1": 0, "[fd00::1]": 0, "[fd00::1]:7": 7} {
		if got := portOf(link.Master{Name: entry}); got != wanted {
			t.Errorf("%s has port %d, want %d", entry, got, wanted)
		}
	}
}
