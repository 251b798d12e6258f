package printout

import (
	"errors"
	"strings"
	"testing"
	"time"

	"saltlink/backend/link"
)

func TestPerformanceDataCountsOnlyWhatIsKnownToWork(t *testing.T) {
	frozen := link.Snapshot{
		AttachedTo: []string{"m1"},
		Masters:    []link.Master{{Name: "m1", State: link.DeadLink, Answers: link.No}, {Name: "m2"}},
	}
	if got, want := performanceData(frozen), " | attached=0;;;0 switches=0;;;0 'ping_m1'=U 'ping_m2'=U"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckSaysOfEachMasterWhatTheConsoleDoes(t *testing.T) {
	up := link.AliveCheck{Salt: link.Yes, RemoteEnd: link.Yes, LocalEnd: link.No}
	var out strings.Builder
	Check(&out, []link.Snapshot{{
		Host: link.LocalHost, ID: "web01", SaltVersion: "3007.1", Transport: "tcp", Daemon: &link.Daemon{PID: 7},
		Masters: []link.Master{
			{Name: "m1", State: link.Attached, AliveCheck: up, Key: link.KeyAccepted},
			{Name: "m2", State: link.Standby, Trusted: link.No},
		},
	}})
	want := `
web01  Salt 3007.1, tcp, pid 7

  MASTER  ADDRESS  STATE      PING  SALT'S CHECK  REALLY     KEY
> m1      -        connected  -     connected     connected  accepted
  m2      -        standby    -     ?             ?          unknown, master not trusted
`
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("got\n%s\nwant%s", &out, want)
	}
}

func TestTheTimelinesOfSeveralMinionsShareTheirLists(t *testing.T) {
	from := func(second int64) link.History {
		return link.History{Periods: []link.Period{{Start: time.Unix(second, 0).UTC()}}}
	}
	var out strings.Builder
	TimelinesJSON(&out, []Timeline{
		{Host: "late", History: from(2)},
		{Host: "early", ID: "web01", History: from(1)},
		{Host: "down", Err: errors.New("no route")},
	})
	for _, want := range []string{
		`"events": [],`,
		`"periods": [` + "\n" + `    {"host":"early","id":"web01","start":`,
		`{"host":"down","text":"no route"}` + "\n  ]\n}\n",
	} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("want %s in\n%s", want, &out)
		}
	}
	if strings.Contains(out.String(), `"down","switches"`) {
		t.Errorf("a timeline that was not read has totals:\n%s", &out)
	}
}
