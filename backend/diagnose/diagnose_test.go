package diagnose

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/backend/link/linktest"
)

func allCases() []verdictCase {
	return slices.Concat(soundCases, linkCases, aliveCases, keyCases, configCases, blindCases, pathCases)
}

func (c verdictCase) observe() link.Observation {
	s := linktest.New("3008.4", c.config)
	switch {
	case s.Mode() == link.ModeActiveActive:
		s.Attach(1, 2)
	case len(s.Masters) > 0 && s.Masters[0].Invalid == "":
		s.Attach(1)
	}
	if c.change != nil {
		c.change(s)
	}
	return s.Observation
}

func isAdvice(f link.Finding) bool {
	return f.Code == link.CodeKeepaliveDefault || f.Code == link.CodeLogHidesFailovers
}

func TestVerdicts(t *testing.T) {
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) {
			snapshot := Diagnose(c.observe())
			findings := slices.DeleteFunc(snapshot.Findings, isAdvice)
			var got []string
			for _, f := range findings {
				got = append(got, fmt.Sprint(f.Severity, " ", f.Code))
				if f.Summary == "" || f.Remedy == "" || len(f.Evidence) == 0 {
					t.Errorf("a summary, evidence or a remedy is missing: %+v", f)
				}
			}
			if snapshot.Status != c.status || !slices.Equal(got, c.want) {
				t.Fatalf("got %s %q, want %s %q: %s", snapshot.Status, got, c.status, c.want, snapshot.Summary)
			}
			for _, word := range c.words {
				text := fmt.Sprint(findings[0].Summary, findings[0].Evidence, findings[0].Remedy)
				if !strings.Contains(text, word) {
					t.Errorf("want %q in %s", word, text)
				}
			}
		})
	}
}

func TestASavedObservationReplays(t *testing.T) {
	for _, c := range allCases() {
		var saved link.Observation
		seen := c.observe()
		text, err := json.Marshal(seen)
		if err = cmp.Or(err, json.Unmarshal(text, &saved)); err != nil {
			t.Fatal(err)
		}
		before, _ := json.Marshal(Diagnose(seen))
		if after, _ := json.Marshal(Diagnose(saved)); string(before) != string(after) {
			t.Errorf("%s:\n%s\n%s", c.name, before, after)
		}
	}
}

func TestEveryRuleHasACaseAndComesBeforeItsSymptoms(t *testing.T) {
	tested := map[link.Code]bool{}
	for _, c := range allCases() {
		for _, f := range Diagnose(c.observe()).Findings {
			tested[f.Code] = true
		}
	}
	for i, r := range rules() {
		if !tested[r.Code] || r.Meaning == "" || r.Seen == "" || r.advice(unknownMinion()) == "" {
			t.Errorf("%s lacks a case or a part of its manual", r.Code)
		}
		for _, symptom := range r.Hides {
			if slices.Index(Codes(), symptom) <= i {
				t.Errorf("%s must come before %s", r.Code, symptom)
			}
		}
	}
}

func TestAdviceEndsWhenItIsTaken(t *testing.T) {
	for config, want := range map[string]int{
		"": 2, "tcp_keepalive_idle: 30\n": 1, "tcp_keepalive_idle: 30\nlog_level_logfile: info\n": 0,
	} {
		if got := Diagnose(verdictCase{config: linktest.Failover + config}.observe()).Findings; len(got) != want {
			t.Errorf("%q: got %+v, want %d", config, got, want)
		}
	}
}

func TestASentenceMayStartWithAnyLetter(t *testing.T) {
	if got := sentence("échec de la connexion"); got != "Échec de la connexion." {
		t.Errorf("got %q", got)
	}
}

func TestAliveChecksSideBySide(t *testing.T) {
	yes, no := link.Yes, link.No
	for name, c := range map[string]struct {
		change func(*linktest.Scene)
		want   link.AliveCheck
	}{
		"healthy":   {nil, link.AliveCheck{RemoteEnd: yes, LocalEnd: no, Salt: yes}},
		"wrong end": {faultyCheck, link.AliveCheck{RemoteEnd: yes, LocalEnd: no, Salt: no}},
		"wrong port": {
			func(s *linktest.Scene) { s.Publish(1, 14505); s.Attach(1) },
			link.AliveCheck{RemoteEnd: yes, LocalEnd: no, Salt: no},
		},
		"another process's socket": {
			func(s *linktest.Scene) { s.Attach(2).Hold(99, linktest.Address(1), 4505) },
			link.AliveCheck{RemoteEnd: no, LocalEnd: no, Salt: yes},
		},
		"no table": {func(s *linktest.Scene) { s.Sockets.Read = false }, link.AliveCheck{}},
	} {
		got := Diagnose(verdictCase{config: linktest.Failover, change: c.change}.observe()).Masters[0].AliveCheck
		if got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
