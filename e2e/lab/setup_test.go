//go:build linux

package lab

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

const listsVariable = "SALTLINK_TEST_SETUPS"

// Each case runs in a process of its own, since a test cannot watch another one fail.
func TestAScenarioThatWouldBeLeftOutFails(t *testing.T) {
	cases := map[string]struct {
		quick, all []Setup
		want       string
	}{
		"sound":         {[]Setup{OldTCP}, EverySetup, "the scenario ran on 3006.9 over tcp"},
		"no quick one":  {nil, EverySetup, "needs a setup"},
		"none at all":   {nil, nil, "needs a setup"},
		"no matrix":     {[]Setup{OldTCP}, nil, "the matrix lacks 3006.9-tcp"},
		"not in all":    {[]Setup{OldTCP}, EveryZeroMQ, "the matrix lacks 3006.9-tcp"},
		"not installed": {[]Setup{"3007.16-tcp"}, EverySetup, "does not install the release of 3007.16-tcp"},
	}
	if c, ok := cases[os.Getenv(listsVariable)]; ok {
		OnSetups(t, c.quick, c.all, func(t *testing.T, spec Spec) {
			t.Logf("the scenario ran on %s over %s", spec.Release, spec.Transport)
		})
		return
	}
	for name, c := range cases {
		for _, matrix := range []string{"", "1"} {
			child := exec.Command(os.Args[0], "-test.v", "-test.run", t.Name())
			child.Env = append(os.Environ(), listsVariable+"="+name, "SALTLINK_MATRIX="+matrix,
				"GORACE=atexit_sleep_ms=0")
			output, err := child.CombinedOutput()
			if (err == nil) != (name == "sound") || !strings.Contains(string(output), c.want) {
				t.Errorf("%s, with SALTLINK_MATRIX=%q: want %q, got %v:\n%s", name, matrix, c.want, err, output)
			}
		}
	}
}
