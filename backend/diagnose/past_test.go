package diagnose

import (
	"strings"
	"testing"

	"saltlink/backend/link"
)

func TestALoggedFaultHasTheAdviceOfALiveOne(t *testing.T) {
	// What only a live check knows, and what a log says in its place.
	known := strings.NewReplacer("web01", "ID", "sudo ", "")
	for _, code := range []link.Code{
		link.CodeKeyPending, link.CodeKeyRejected, link.CodeMasterKeyMismatch, link.CodeSigningMismatch,
		link.CodeDNSFailure, link.CodeExitsOnMasterLoss, link.CodeMasterUnreachable, link.CodeNotConnected,
	} {
		var live []string
		for _, c := range allCases() {
			seen := c.observe()
			seen.Config.Link.PKIDir = "PKI_DIR"
			for i := range seen.Masters {
				if code == link.CodeNotConnected {
					seen.Masters[i].Rehearsal = nil
				}
			}
			if finding, found := Diagnose(seen).Finding(code); found {
				live = append(live, known.Replace(finding.Remedy))
			}
		}
		past := Past(nil, []link.Complaint{{Code: code, Line: "an error"}})
		if len(past) != 1 || past[0].Code != code || !strings.Contains(strings.Join(live, "\n"), past[0].Remedy) {
			t.Errorf("from a log: %+v\nlive: %q", past, live)
		}
	}
}
