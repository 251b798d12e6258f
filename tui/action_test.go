package tui

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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
		"f":          {Action: link.Failover},
		"G f":        {Action: link.Failover, To: m3},
		"G kk f":     {Action: link.Failover}, // The selected master is the present one.
		"G 2 f":      {Action: link.Failover}, // The selection is out of sight.
		"b":          {Action: link.Failback},
		"G kk r":     {Action: link.Reconnect},
		"R":          {Action: link.Restart},
		"x":          {Action: link.Fix, Code: link.CodeWrongEnd},
		"enter x":    {Action: link.Fix, Code: link.CodeWrongEnd},
		"u":          {Action: link.Fix, Code: link.CodeWrongEnd, Undo: true},
		"jj x esc f": {Action: link.Failover}, // The second finding has no cure.
	} {
		minion := newStandIn(flapping(), eventful())
		watch(t, minion).play(typed, "Tested")
		if got, _ := minion.asked(); !slices.Equal(got, []link.Request{want}) {
			t.Errorf("%q planned %+v, want %+v", typed, got, want)
		}
	}
}

func TestReconnectPicksOneOfSeveralLinks(t *testing.T) {
	snapshot := healthy()
	snapshot.AttachedTo = []string{m1, m2, m3}
	minion := newStandIn(snapshot, link.History{})
	watch(t, minion).play("G r", "Tested")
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

func TestNothingIsAppliedWithoutAYes(t *testing.T) {
	for _, typed := range []string{"enter", "esc", "q", "n", "space enter", "tab tab enter", "right left enter"} {
		d, minion := planned(t, failoverPlan())
		d.keys(typed)
		d.wantNo("Fail over web01")
		wantConsents(t, minion)
	}
}

func TestKeysTypedAheadOfThePlanConfirmNothing(t *testing.T) {
	minion := newStandIn(flapping(), eventful())
	d := watch(t, minion)
	d.keys("f y tab right enter")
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
	d.want("▸[ ] will-fail-back", "1 risk to accept first")
	d.play("space right enter", "Waiting for it to connect")
	wantConsents(t, minion, link.Consent{Confirmed: true, Accept: []link.RiskName{link.RiskWillFailBack}})
}

func TestYConfirmsOnceEachRiskIsAccepted(t *testing.T) {
	d, minion := planned(t, riskyPlan())
	d.keys("y")
	d.want("▸[ ] will-fail-back")
	wantConsents(t, minion)
	d.play("space", "Press y to confirm", "y", "Waiting for it to connect")
	wantConsents(t, minion, link.Consent{Confirmed: true, Accept: []link.RiskName{link.RiskWillFailBack}})
}

func TestASmallDialogScrollsToEachRisk(t *testing.T) {
	d, _ := planned(t, riskyPlan())
	d.resize(60, 15)
	d.wantNo("will-fail-back")
	d.keys("tab tab")
	d.want("running jobs may end", "[ Cancel ]", m1, m2)
	d.keys("g")
	d.want("Tested")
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
		d.play("tab enter", "Waiting for it to connect", "esc enter", "Fail over web01")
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
	d.play("tab enter", "Waiting for it to connect", "ctrl+z", "Not while", "q", "Quit now?", "enter",
		"Waiting for it to connect")
	d.keys("ctrl+c tab enter")
	d.until("the quit", func() bool { return d.quit })
	var printed strings.Builder
	want := "Fail over web01: waiting for the outcome. Press Ctrl+C to leave at once.\nUNKNOWN  web01: Cut off.\n"
	if err := d.close(t.Context(), &printed); err != nil || printed.String() != want {
		t.Errorf("on exit: %q, %v", printed.String(), err)
	}
}

// quitDuringARestart leaves the console while a restart of 200 s is under way, on a clock that skips waits.
func quitDuringARestart(t *testing.T, check func(*testing.T, *desk)) {
	synctest.Test(t, func(t *testing.T) {
		minion := newStandIn(flapping(), eventful())
		minion.takes = 200 * time.Second
		d := watch(t, minion).play("R", "[ Restart ]", "tab enter", "Waiting for it to connect", "ctrl+c tab enter")
		d.until("the quit", func() bool { return d.quit })
		check(t, d)
		time.Sleep(minion.takes) // The action and the console's timers must end within the test.
	})
}

func TestQuittingWaitsForAsLongAsTheActionTakes(t *testing.T) {
	quitDuringARestart(t, func(t *testing.T, d *desk) {
		var printed strings.Builder
		err := d.close(t.Context(), &printed)
		want := "Restart web01: waiting for the outcome. Press Ctrl+C to leave at once.\n" +
			"SUCCEEDED  web01: The minion is on m2.example.com.\n"
		if err != nil || printed.String() != want {
			t.Errorf("on exit: %q, %v", printed.String(), err)
		}
	})
}

func TestAnInterruptEndsTheWaitUnlessItEndedTheConsole(t *testing.T) {
	for after, want := range map[time.Duration]error{time.Second: ErrAbandoned, 0: nil} {
		quitDuringARestart(t, func(t *testing.T, d *desk) {
			ctx, cancel := context.WithTimeout(t.Context(), after)
			defer cancel()
			start := time.Now()
			if err := d.close(ctx, io.Discard); !errors.Is(err, want) || want != nil && time.Since(start) != after {
				t.Errorf("interrupted after %v, it left after %v with %v", after, time.Since(start), err)
			}
		})
	}
}

func TestOneMinionOfAFleetNeedsNoPhrase(t *testing.T) {
	d, _ := refusing(t, 2, "[ Fail over ]")
	d.play("right enter", "1 succeeded, 2 refused")
}

// refusing opens a fleet of three, of which the first few refuse a failover, and plans one on all.
func refusing(t testing.TB, count int, planned string) (*desk, []*standIn) {
	d, minions := fleetOf(t, 3)
	for _, minion := range minions[:count] {
		minion.set(func() { minion.plan = refusedPlan })
	}
	return d.play("a f", planned), minions
}

func TestEachRefusalInAFleetIsRecordedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		refusing int
		planned  string
		then     []string
	}{
		"all refuse":             {3, "REFUSED", []string{"esc"}},
		"the rest are cancelled": {1, "[ Fail over ]", []string{"esc", "Nothing was changed"}},
		"the console quits":      {1, "[ Fail over ]", []string{"ctrl+c"}},
		"the rest go ahead": {
			1, "[ Fail over ]", []string{"+ right enter failover space 2 enter", "2 succeeded, 1 refused"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d, minions := refusing(t, c.refusing, c.planned)
			if err := d.play(c.then...).close(t.Context(), io.Discard); err != nil {
				t.Fatal(err)
			}
			for _, minion := range minions[:c.refusing] {
				wantConsents(t, minion, link.Consent{})
			}
		})
	}
}

func TestARefusalIsRecordedThoughTheConsoleQuitsAtOnce(t *testing.T) {
	for range 50 {
		minion := newStandIn(flapping(), eventful())
		minion.plan = refusedPlan
		if err := watch(t, minion).play("f", "REFUSED").close(t.Context(), io.Discard); err != nil {
			t.Fatal(err)
		}
		wantConsents(t, minion, link.Consent{})
	}
}

func TestAStepOfThePathIsExplainedAndFixed(t *testing.T) {
	minion := newStandIn(dropped(), link.History{})
	watch(t, minion).play("j enter", "no answer to 4 packets", "esc h enter", "Seen for publisher",
		"esc l x", "Tested")
	if got, _ := minion.asked(); !slices.Equal(got, []link.Request{{Action: link.Reconnect, To: m1}}) {
		t.Errorf("planned %+v", got)
	}
}
