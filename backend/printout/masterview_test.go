package printout

import (
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/triage"
)

func TestAMastersViewAsText(t *testing.T) {
	got := MasterView(masterview.View{
		Minions: []masterview.Minion{{ID: "web1", Connected: link.Yes, Why: "a socket"}}, Pending: []string{"web2"},
	})
	want := `1 of 1 accepted minion connected, 1 key pending.

  MINION  STATE      ADDRESS  LAST DATA  STARTS/MIN  EVIDENCE
  web1    connected  -        -          -           a socket

Pending keys:
  web2
`
	if got != want {
		t.Error(got)
	}
}

func TestATriageIsOKOnlyAfterAPingOfWellMasters(t *testing.T) {
	for want, view := range map[string]masterview.View{
		"SALTLINK OK":       {Pinged: true, Masters: []masterview.Health{{Status: link.StatusWarning}}},
		"SALTLINK UNKNOWN":  {},
		"SALTLINK CRITICAL": {Masters: []masterview.Health{{Status: link.StatusCritical}}},
	} {
		var got strings.Builder
		if Triage(&got, triage.Report{View: view}); !strings.HasPrefix(got.String(), want) {
			t.Errorf("want %s: %s", want, &got)
		}
	}
}
