package fleet

import (
	"fmt"
	"testing"

	"saltlink/backend/link"
)

func audited(id string, change func(*link.Snapshot)) link.Snapshot {
	s := link.Snapshot{
		ID: id, SaltVersion: "3008.6", Mode: link.ModeFailover, AttachedTo: []string{"m1"},
		Masters: []link.Master{
			{Name: "m1", State: link.Attached, Answers: link.Yes}, {Name: "m2", State: link.Standby, Answers: link.Yes},
		},
		Options: []link.Option{{Name: "master_alive_interval", Value: "30"}},
	}
	change(&s)
	return s
}

func finds(code link.Code, master string) func(*link.Snapshot) {
	return func(s *link.Snapshot) {
		s.Findings = append(s.Findings, link.Finding{Code: code, Master: master, Severity: link.Warning})
	}
}

func TestWhoWouldNotSurviveTheLossOfAMaster(t *testing.T) {
	both := func(s *link.Snapshot) {
		s.Mode, s.AttachedTo, s.Masters[1].State = link.ModeActiveActive, []string{"m1", "m2"}, link.Attached
	}
	for name, c := range map[string]struct {
		change func(*link.Snapshot)
		why    string
	}{
		"a good standby":   {func(*link.Snapshot) {}, ""},
		"on both":          {both, ""},
		"already on m2":    {func(s *link.Snapshot) { s.AttachedTo = []string{"m2"} }, ""},
		"one master":       {func(s *link.Snapshot) { s.Masters = s.Masters[:1] }, "no other master is listed"},
		"a silent standby": {func(s *link.Snapshot) { s.Masters[1].Answers = link.No }, "no other master can be used"},
		"another key":      {finds(link.CodeMasterKeyMismatch, "m2"), "no other master can be used"},
		"a pending key":    {func(s *link.Snapshot) { s.Masters[1].Key = link.KeyPending }, "the key is pending on m2"},
		"no alive check":   {finds(link.CodeAliveCheckOff, ""), "no alive check runs"},
		"unseen": {func(s *link.Snapshot) { s.AttachedTo = nil },
			"not known: the minion's connection cannot be seen"},
		"exits": {
			func(s *link.Snapshot) { both(s); finds(link.CodeExitsOnMasterLoss, "")(s) },
			"the minion exits when it loses a master",
		},
	} {
		if got := WhyStranded(new(audited("a", c.change)), "M1"); got != c.why {
			t.Errorf("%s: got %q, want %q", name, got, c.why)
		}
	}
}

func TestAnAuditGroupsCausesAndDifferences(t *testing.T) {
	got := fmt.Sprint(AuditOf([]link.Snapshot{
		audited("a", finds(link.CodeAliveCheckOff, "")),
		audited("b", func(s *link.Snapshot) { s.SaltVersion, s.Options[0].Value = "3006.9", "60" }),
		audited("c", func(*link.Snapshot) {}),
		{Host: "unreached"},
	}))
	want := "{[{alive-check-off [a]}] " +
		"[{release [{3008.6 [a c]} {3006.9 [b]}]} {master_alive_interval [{30 [a c]} {60 [b]}]}] " +
		"[{m1 [{no alive check runs [a]}]} {m2 []}]}"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
