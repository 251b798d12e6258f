//go:build linux

package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// quoted lists what the remedy has in backticks, and the pattern matches.
func (f finding) quoted(t *testing.T, pattern string) (quotes []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(f.Remedy, -1) {
		if regexp.MustCompile(pattern).MatchString(match[1]) {
			quotes = append(quotes, match[1])
		}
	}
	if len(quotes) == 0 {
		t.Fatalf("the remedy quotes no %q: %s", pattern, f.Remedy)
	}
	return quotes
}

// paste runs the remedy's first command that matches on the daemon's host, and says yes to its questions.
func (f finding) paste(t *testing.T, l *lab.Lab, on *lab.Daemon, pattern string) (output string) {
	t.Helper()
	return shell(l, on, f.quoted(t, pattern)[0])
}

func shell(l *lab.Lab, on *lab.Daemon, command string) string {
	return on.Host.Run("env", "SALT_CONFIG_DIR="+on.ConfigDir, "sh", "-c",
		"PATH="+filepath.Dir(l.Python())+":$PATH; echo y | "+strings.TrimPrefix(command, "sudo "))
}

// setOptions gives the minion the options that the remedy quotes, from its next start.
func (f finding) setOptions(t *testing.T, minion *lab.Minion) {
	t.Helper()
	minion.WriteConfig("minion.d/remedy.conf", strings.Join(f.quoted(t, `^\w+: `), "\n"))
}

// wantFingerprintIn fails unless the finding shows a fingerprint that salt-key has printed under the heading.
func (f finding) wantFingerprintIn(t *testing.T, output, heading string) {
	t.Helper()
	fingerprints := regexp.MustCompile(`(?:[0-9a-f]{2}:){31}[0-9a-f]{2}`)
	_, listed, _ := strings.Cut(output, heading)
	listed, _, _ = strings.Cut(listed, " Keys")
	shown := fingerprints.FindAllString(strings.Join(f.Evidence, " "), -1)
	if !slices.ContainsFunc(shown, func(finger string) bool { return strings.Contains(listed, finger) }) {
		t.Errorf("the finding shows %q, and under %q salt-key has none of them:\n%s", shown, heading, output)
	}
}
