package diagnose

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/link"
)

// In a timeline, flapping is at least flapLosses losses in a row, each within pastFlapPause of the one before.
const pastFlapPause = 5 * time.Minute

// Past gives the findings of a timeline alone: the errors with which its log ends, and its latest spell of flapping.
// None is critical, since a log cannot show that jobs are being lost now.
func Past(events []link.Event, complaints []link.Complaint) []link.Finding {
	findings := []link.Finding{}
	for _, complaint := range complaints {
		findings = append(findings, pastComplaint(complaint))
	}
	if loss, ok := pastOpenLoss(events); ok {
		findings = append(findings, loss)
	}
	if spell := pastSpell(events); spell != nil {
		findings = append(findings, pastFlapping(spell))
	}
	return findings
}

func pastComplaint(c link.Complaint) link.Finding {
	f := link.Finding{Code: c.Code, Severity: link.Warning, Master: c.Master, Evidence: []string{c.Line}}
	switch c.Code {
	case link.CodeKeyPending:
		f.Summary, f.Remedy = "The log's last word is that the minion's key waits to be accepted.", "On the master, run salt-key -a with the minion's id."
	case link.CodeKeyRejected:
		f.Summary, f.Remedy = "The log's last word is that a master rejects the minion's key.", "On the master, delete the key with salt-key -d; then restart the minion and accept it anew."
	case link.CodeMasterKeyMismatch:
		f.Summary, f.Remedy = "The log's last word is that a master's key is not the one that the minion knows.", "Give all masters the same master.pem and master.pub. If the change was meant, remove the minion's minion_master.pub."
	case link.CodeSigningMismatch:
		f.Summary, f.Remedy = "The log's last word is that the signature of a master's key does not check out.", "Set master_sign_pubkey on the masters and verify_master_pubkey_sign on the minion, both or neither, and check master_sign.pub."
	case link.CodeDNSFailure:
		f.Summary, f.Remedy = "The log's last word on "+c.Master+" is that its name does not resolve.", "Check the name in the master option, and the host's resolver."
	case link.CodeExitsOnMasterLoss:
		f.Summary, f.Remedy = "The minion gave up after losing a master.", "Set master_tries: -1, so that it keeps trying."
	case link.CodeMasterUnreachable:
		f.Summary, f.Remedy = "The log's last word on "+c.Master+" is that the minion cannot connect to it.", "Check that the master runs, and that its ports can be reached."
	default:
		f.Summary, f.Remedy = "The log's last word is that no master could be reached.", "Run saltlink check on the minion."
	}
	return f
}

// pastOpenLoss finds a loss that nothing has followed.
func pastOpenLoss(events []link.Event) (link.Finding, bool) {
	for _, e := range slices.Backward(events) {
		switch e.Kind {
		case link.EventFinding, link.EventAction:
		case link.EventLost:
			return link.Finding{
				Code: link.CodeNotConnected, Severity: link.Warning, Master: e.From, Evidence: e.Sources,
				Summary: "The timeline ends with the loss of " + e.From + ", and shows no new link.", Remedy: "Run saltlink check on the minion.",
			}, true
		default:
			return link.Finding{}, false
		}
	}
	return link.Finding{}, false
}

// pastSpell returns the losses of the latest spell of flapping, oldest first, or nil.
func pastSpell(events []link.Event) []*link.Event {
	var spell []*link.Event
	for i := range slices.Backward(events) {
		e := &events[i]
		if !unforcedLoss(e) {
			continue
		}
		if len(spell) > 0 && spell[len(spell)-1].At.Sub(e.At).Abs() > pastFlapPause {
			if len(spell) >= flapLosses {
				break
			}
			spell = spell[:0]
		}
		spell = append(spell, e)
	}
	if len(spell) < flapLosses {
		return nil
	}
	slices.Reverse(spell)
	return spell
}

func pastFlapping(spell []*link.Event) link.Finding {
	f := link.Finding{
		Code: link.CodeFlapping, Severity: link.Warning,
		Summary: fmt.Sprintf("The minion lost its link %d times.", len(spell)),
		Remedy:  "Run saltlink check on the minion: it tells a faulty alive check from a faulty network.",
	}
	first, last := spell[0], spell[len(spell)-1]
	if !first.At.IsZero() {
		period := flapOf(spell).period
		if period >= 3*time.Second {
			period = period.Round(time.Second)
		}
		f.Summary = fmt.Sprintf("The minion lost its link %d times, about every %s.", len(spell), link.Span(period))
		f.Evidence = append(f.Evidence, "from "+first.At.Format(time.DateTime)+" to "+last.At.Format(time.DateTime))
	}
	byCheck := 0
	for _, e := range spell {
		if e.Cause == link.CauseAliveCheck {
			byCheck++
		}
	}
	if byCheck > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("%d of them came right after Salt's alive check", byCheck))
	}
	f.Evidence = append(f.Evidence, last.Sources...)
	return f
}
