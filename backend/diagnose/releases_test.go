package diagnose

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
)

func TestAConfigWithNoSaltNamesTheReleasesThatItHurts(t *testing.T) {
	const two = "master: [m1, m2]\nmaster_alive_interval: 30\n"
	for text, want := range map[string]string{
		"master: m1\nmaster_tries: -1\n": "",
		two: "warning On Salt up to 3007.14 and 3008.0 to 3008.2: If one master stops, the minion may exit and " +
			"run no more jobs.\ninfo On Windows with Salt 3006.8, 3006.9 or 3007.1: the alive check drops a " +
			"healthy connection every 30 s.",
		two + `pki_dir: 'C:\salt\pki'`: "warning On Windows with Salt 3006.8, 3006.9 or 3007.1: the alive check " +
			"drops a healthy connection every 30 s.",
	} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, "minion"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		seen := link.Observation{OS: "linux", Config: config.Load(dir, config.Installation{OS: "linux"})}
		seen.Masters = list.Map(seen.Config.Link.Masters, func(m config.Master) link.MasterFacts {
			return link.MasterFacts{Master: m}
		})
		got := list.Map(ForSomeReleases(seen, Diagnose(seen).Findings), func(f link.Finding) string {
			return string(f.Severity) + " " + f.Summary
		})
		if strings.Join(got, "\n") != want {
			t.Errorf("%q gives %q", text, got)
		}
	}
}
