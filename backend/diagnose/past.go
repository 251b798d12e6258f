package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"saltlink/backend/link"
)

// Past gives the findings of a timeline alone: the errors with which its log ends, and its latest flap.
// None is critical, since a log cannot show that jobs are being lost now.
func Past(events []link.Event, complaints []link.Complaint) []link.Finding {
	findings := []link.Finding{}
	for _, c := range complaints {
		if !slices.ContainsFunc(complaints, func(other link.Complaint) bool { return explains(other, c) }) {
			findings = append(findings, logged(c.Code, c.Master, []string{c.Line}))
		}
	}
	if loss := openLoss(events); loss != nil {
		finding := logged(link.CodeNotConnected, loss.From, loss.Sources)
		finding.Summary = "The timeline ends with the loss of " + loss.From + ", and shows no new connection."
		findings = slices.DeleteFunc(findings, func(f link.Finding) bool { return f.Code == link.CodeNotConnected })
		findings = append(findings, finding)
	}
	return append(findings, pastFlapping(events)...)
}

// explains tells that the first error is the cause of the second, or says the same and names the master.
func explains(cause, symptom link.Complaint) bool {
	switch {
	case cause.Code == symptom.Code:
		return symptom.Master == "" && cause.Master != ""
	case cause.Master != "" && symptom.Master != "" && cause.Master != symptom.Master:
		return false
	case symptom.Code == link.CodeNotConnected:
		return cause.Code != link.CodeRequestsFailing
	case symptom.Code == link.CodeRequestsFailing:
		return cause.Code == link.CodeMasterUnreachable || slices.Contains(ruleOf(cause.Code).Hides, symptom.Code)
	default:
		return false
	}
}

// MinionFault words a fault that a minion's log shows.
func MinionFault(code link.Code) string {
	return strings.Replace(ruleOf(code).fault, "%s", "a master", 1) + "."
}

func logged(code link.Code, master string, evidence []string) link.Finding {
	r := ruleOf(code)
	if r.fault == "" {
		r = notConnected
	}
	return link.Finding{
		Code: code, Severity: link.Warning, Master: master, Evidence: evidence, Remedy: r.advice(unknownMinion()),
		Summary: "At the end of the log: " + strings.Replace(r.fault, "%s", cmp.Or(master, "a master"), 1) + ".",
	}
}

func openLoss(events []link.Event) *link.Event {
	for _, e := range slices.Backward(events) {
		if e.Kind == link.EventLost {
			return &e
		}
		if e.Kind != link.EventFinding && e.Kind != link.EventAction {
			break
		}
	}
	return nil
}
