package diagnose

import (
	"slices"
	"testing"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

func TestOnlyAdviceAndWarningsAboutTheConfigCanBeIgnored(t *testing.T) {
	every := list.Map(Codes(), func(code link.Code) string { return string(code) })
	var ignored []link.Code
	for _, c := range allCases() {
		seen := c.observe()
		before := Diagnose(seen)
		seen.Config.Link.Ignore = every
		after := Diagnose(seen)
		ignored = append(ignored, after.Ignored...)
		if before.Status != link.StatusWarning && after.Status != before.Status ||
			len(after.Findings)+len(after.Ignored) != len(before.Findings) {
			t.Errorf("%s became %s: %s", before.Status, after.Status, before.Summary)
		}
	}
	for code, want := range map[link.Code]bool{
		link.CodeKeepaliveDefault: true, link.CodeAliveCheckOff: true, link.CodeKeyPending: false,
		link.CodeMasterUnreachable: false,
	} {
		if slices.Contains(ignored, code) != want {
			t.Errorf("%s is ignored: %v", code, !want)
		}
	}
}
