package diagnose

import (
	"regexp"
	"strings"
	"testing"
)

func TestRemediesOnWindowsAreForPowerShell(t *testing.T) {
	unixCommand := regexp.MustCompile(`\b(sudo|rm|kill|systemctl|journalctl|nsenter|root)\b`)
	var all strings.Builder
	for _, c := range allCases() {
		seen := c.observe()
		if daemon := seen.Process.Daemon; daemon != nil {
			daemon.Stopped, daemon.Foreign = false, false // Windows reports neither.
		}
		seen.OS, seen.Config.Link.PKIDir = "windows", `C:\Bob's Salt\conf\pki\minion`
		for _, f := range Diagnose(seen).Findings {
			if unixCommand.MatchString(f.Summary + " " + f.Remedy) {
				t.Errorf("%s: %s %s", c.name, f.Summary, f.Remedy)
			}
			all.WriteString(f.Remedy)
		}
	}
	for _, want := range []string{
		"in a PowerShell run as Administrator", `Remove-Item 'C:\Bob''s Salt\conf\pki\minion\minion_master.pub'`,
	} {
		if !strings.Contains(all.String(), want) {
			t.Errorf("no remedy has %q", want)
		}
	}
}
