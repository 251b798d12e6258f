package drain

import (
	"testing"
	"time"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
)

func TestADrainBeginsSmallAndKeepsAGivenBatch(t *testing.T) {
	if pace := Pace(fleet.Pace{}, 3000); pace.Batch != 200 || pace.First > 20 {
		t.Errorf("%+v", pace)
	}
	if given := (fleet.Pace{Batch: 3}); Pace(given, 3000) != given {
		t.Errorf("%+v", Pace(given, 3000))
	}
}

func TestADrainEndsBySayingWhereTheMinionsWent(t *testing.T) {
	got := Ending([]link.Result{
		{Host: "a", ID: "a", To: "m2", Outcome: link.Succeeded},
		{Host: "b", ID: "b", To: "m3", Outcome: link.Succeeded},
		{Host: "c", ID: "c", To: "m3", Outcome: link.Succeeded},
		{Host: "d", ID: "d", To: "m2", Outcome: link.Unverified},
	}, 12*time.Second)
	want := "2 minions went to m3: b and c.\n1 minion went to m2: a.\n" +
		"Not seen to move: d. The same command goes on with them.\nIt took 12 s.\n"
	if got != want {
		t.Error(got)
	}
}
