package tui

import (
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
)

func planned(t *testing.T, plan link.Plan) (*desk, *standIn) {
	minion := newStandIn(flapping(), eventful())
	minion.plan, minion.hold = plan, make(chan struct{})
	return watch(t, minion).play("f", "[ Fail over ]"), minion
}

func wantConsents(t *testing.T, minion *standIn, want ...link.Consent) {
	t.Helper()
	same := func(a, b link.Consent) bool { return a.Confirmed == b.Confirmed && slices.Equal(a.Accept, b.Accept) }
	if _, got := minion.asked(); !slices.EqualFunc(got, want, same) {
		t.Fatalf("applied with %+v, want %+v", got, want)
	}
}

func TestKeysPlanTheRightRequest(t *testing.T) {
	for typed, want := range map[string]link.Request{
		"f":         {Action: link.Failover},
		"G f":       {Action: link.Failover, To: m3},
		"G kk f":    {Action: link.Failover}, // The selected master is the present one.
		"G 2 f":     {Action: link.Failover}, // The selection is out of sight.
		"b":         {Action: link.Failback},
		"G kk r":    {Action: link.Reconnect},
		"R":         {Action: link.Restart},
		"x":         {Action: link.Fix, Code: link.CodeWrongEnd},
		"enter x":   {Action: link.Fix, Code: link.CodeWrongEnd},
		"u":         {Action: link.Fix, Code: link.CodeWrongEnd, Undo: true},
		"j x esc f": {Action: link.Failover}, // The second finding has no cure.
	} {
		minion := newStandIn(flapping(), eventful())
		watch(t, minion).play(typed, "Rehearsed")
		if got, _ := minion.asked(); !slices.Equal(got, []link.Request{want}) {
			t.Errorf("%q planned %+v, want %+v", typed, got, want)
		}
	}
}

func TestReconnectPicksOneOfSeveralLinks(t *testing.T) {
	snapshot := healthy()
	snapshot.AttachedTo = []string{m1, m2, m3}
	minion := newStandIn(snapshot, link.History{})
	watch(t, minion).play("G r", "Rehearsed")
	if got, _ := minion.asked(); got[0].To != m3 {
		t.Errorf("planned %+v", got)
	}
}

func TestTheSelectionStaysOnItsMaster(t *testing.T) {
	minion := newStandIn(flapping(), link.History{})
	d := watch(t, minion).play("G k", "failover to m2")
	minion.send(healthy())
	d.wait(" OK ")
	d.want("failover to m2")
}

func TestNothingIsAppliedWithoutMovingOffCancel(t *testing.T) {
	for _, typed := range []string{"enter", "esc", "q", "space y enter", "tab tab enter", "right left enter"} {
		d, minion := planned(t, failoverPlan())
		d.keys(typed)
		d.wantNo("Fail over web01")
		wantConsents(t, minion)
	}
}

func TestKeysTypedAheadOfThePlanConfirmNothing(t *testing.T) {
	minion := newStandIn(flapping(), eventful())
	d := watch(t, minion)
	d.keys("f tab right enter")
	d.wantNo("Fail over web01")
	wantConsents(t, minion)
}

func TestPastedTextIsNoCommand(t *testing.T) {
	d := watch(t, newStandIn(healthy(), link.History{}))
	d.deliver(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("f"), Paste: true})
	d.wantNo("Fail over")
}

func TestARiskMustBeTickedAndAnOfferNeedNot(t *testing.T) {
	d, minion := planned(t, riskyPlan())
	d.keys("right enter")
	d.want("▸[ ] will-fail-back", "1 risk to tick first")
	d.play("space right enter", "Waiting for it to attach")
	wantConsents(t, minion, link.Consent{Confirmed: true, Accept: []link.RiskName{link.RiskWillFailBack}})
}

func TestASmallDialogScrollsToEachRisk(t *testing.T) {
	d, _ := planned(t, riskyPlan())
	d.resize(60, 15)
	d.wantNo("will-fail-back")
	d.keys("tab tab")
	d.want("running jobs may end", "[ Cancel ]", m1, m2)
	d.keys("g")
	d.want("Rehearsed")
}

func TestADialogThatCannotBeReadCannotBeConfirmed(t *testing.T) {
	d, _ := planned(t, failoverPlan())
	d.resize(40, 10)
	d.keys("tab enter")
	d.want("The window is 40x10")
	d.resize(80, 24)
	d.want("▸[ Cancel ]")
}

func TestARefusalIsRecordedWithNoConsent(t *testing.T) {
	minion := newStandIn(flapping(), eventful())
	minion.plan = refusedPlan
	d := watch(t, minion).play("f", "REFUSED")
	d.want("key is pending", "salt-key -a")
	d.until("the record", func() bool { _, consents := minion.asked(); return len(consents) > 0 })
	wantConsents(t, minion, link.Consent{})
}

func TestEachOutcomeIsShownAsItIs(t *testing.T) {
	for _, outcome := range []link.Outcome{link.Succeeded, link.Refused, link.Failed, link.Unverified, link.Elsewhere} {
		d, minion := planned(t, failoverPlan())
		minion.outcome = outcome
		d.play("tab enter", "Waiting for it to attach", "esc enter", "Fail over web01")
		close(minion.hold)
		d.wait(strings.ToUpper(string(outcome)))
		if ticked := strings.Contains(d.text(), "✓"); ticked != (outcome == link.Succeeded) {
			t.Errorf("%s: steps ticked off: %v", outcome, ticked)
		}
		d.keys("enter")
		d.want("Fail over web01: " + string(outcome))
	}
}

func TestQuittingInTheMiddleOfAnActionAsksFirst(t *testing.T) {
	d, _ := planned(t, failoverPlan())
	d.suspends = true
	d.play("tab enter", "Waiting for it to attach", "ctrl+z", "Not while", "q", "Quit now?", "enter", "Waiting for it to attach")
	d.keys("ctrl+c tab enter")
	d.until("the quit", func() bool { return d.quit })
	var printed strings.Builder
	if err := d.close(&printed); err != nil || printed.String() != "failover of web01: unknown: Cut off.\n" {
		t.Errorf("on exit: %q, %v", printed.String(), err)
	}
}
