package diagnose

import (
	"cmp"
	"slices"

	"saltlink/backend/link"
)

// Past gives the findings of a timeline alone: the errors with which its log ends, and its latest flap.
// None is critical, since a log cannot show that jobs are being lost now.
func Past(events []link.Event, complaints []link.Complaint) []link.Finding {
	findings := []link.Finding{}
	for _, c := range complaints {
		findings = append(findings, logged(c.Code, c.Master, []string{c.Line}))
	}
	if loss := openLoss(events); loss != nil {
		finding := logged(link.CodeNotConnected, loss.From, loss.Sources)
		finding.Summary = "The timeline ends with the loss of " + loss.From + ", and shows no new link."
		findings = append(findings, finding)
	}
	return append(findings, pastFlapping(events)...)
}

// logged words a fault of which only the log tells. The minion's id and directories are not known.
func logged(code link.Code, master string, evidence []string) link.Finding {
	core := ruleOf(code).core
	if core == nil {
		core = notConnected.core
	}
	var unknown scene
	unknown.Config.Link.PKIDir = "PKI_DIR"
	finding := core(&unknown, cmp.Or(master, "a master"))
	return link.Finding{
		Code: code, Severity: link.Warning, Master: master, Evidence: evidence,
		Summary: "At the end of the log: " + finding.Summary + ".", Remedy: finding.Remedy,
	}
}

// openLoss finds a loss that nothing has followed.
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
