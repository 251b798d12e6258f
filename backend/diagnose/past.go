package diagnose

import (
	"slices"

	"saltlink/backend/link"
)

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
	return append(findings, pastFlapping(events)...)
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
