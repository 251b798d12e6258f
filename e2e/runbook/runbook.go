// Package runbook reads docs/runbooks.md, so that tests can run its commands and compare the output that it shows.
package runbook

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The titles of the runbooks.
const (
	NoReturn      = "A minion does not return"
	Flap          = "A minion flaps"
	Maintenance   = "Take a master down for maintenance"
	NetworkChange = "After a network change"
	PostMortem    = "Write the post-mortem"
)

// Step is one command of a runbook.
type Step struct {
	Runbook string
	// Args follow the word saltlink.
	Args []string
	// Output holds the lines that the page shows, and Code the exit code.
	Output []string
	Code   int
}

var (
	prompt   = regexp.MustCompile(`^\$ (?:sudo )?saltlink (.+)$`)
	exitCode = regexp.MustCompile(`^\[exit code (\d+)\]$`)
	// strayCommand finds a command that is outside the console blocks.
	strayCommand = regexp.MustCompile("`(sudo )?saltlink [^`]|^(\\$ |```\\w)")
	// number leaves out the digits of a name, such as m1 or web01.
	number = regexp.MustCompile(`\b\d+(\\\.\d+)?( m?s\b)?`)
)

// Read returns the page's steps in order. It fails if the page has a command that no test would run.
func Read(path string) ([]Step, error) {
	page, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var steps []Step
	title, inBlock, inStep := "", false, false
	for line := range strings.Lines(string(page)) {
		line = strings.TrimSpace(line)
		command, exit := prompt.FindStringSubmatch(line), exitCode.FindStringSubmatch(line)
		switch {
		case line == "```console" || line == "```":
			inBlock, inStep = line != "```", false
		case inBlock && command != nil && slices.Contains(titles(), title):
			args := strings.Fields(strings.ReplaceAll(command[1], "'", ""))
			steps, inStep = append(steps, Step{Runbook: title, Args: args}), true
		case inStep && exit != nil:
			steps[len(steps)-1].Code, _ = strconv.Atoi(exit[1])
		case inStep && !strings.HasPrefix(line, "$ "):
			steps[len(steps)-1].Output = append(steps[len(steps)-1].Output, line)
		case inBlock || strayCommand.MatchString(line):
			return nil, fmt.Errorf("%s: no test runs %q", path, line)
		case strings.HasPrefix(line, "## "):
			title = line[len("## "):]
		}
	}
	for _, title := range titles() {
		if !slices.ContainsFunc(steps, func(s Step) bool { return s.Runbook == title }) {
			return nil, fmt.Errorf("%s has no command under %q", path, title)
		}
	}
	return steps, nil
}

func titles() []string { return []string{NoReturn, Flap, Maintenance, NetworkChange, PostMortem} }

// NeedsLab tells who runs the step: e2e/remote on real Salt, or else cmd/cli on the demo's stand-ins.
func (s Step) NeedsLab() bool {
	return s.Args[0] == "master" || s.Runbook != NoReturn && s.Runbook != Flap
}

// Compare wants the page's exit code, and each of its lines in the output.
// Spacing, numbers and the unit of a short time may differ, and "..." stands for any text.
func (s Step) Compare(code int, output string) error {
	var faults []string
	if code != s.Code {
		faults = append(faults, fmt.Sprintf("the exit code %d, and it is %d", s.Code, code))
	}
	flat := strings.Join(strings.Fields(output), " ")
	for _, line := range s.Output {
		pattern := regexp.QuoteMeta(strings.Join(strings.Fields(line), " "))
		pattern = strings.ReplaceAll(pattern, `\.\.\.`, `.*`)
		pattern = number.ReplaceAllLiteralString(pattern, `[\d.]+( m?s)?`)
		if !regexp.MustCompile(pattern).MatchString(flat) {
			faults = append(faults, strconv.Quote(line))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	return fmt.Errorf("for `saltlink %s` the page shows %s. The output is:\n%s",
		strings.Join(s.Args, " "), strings.Join(faults, ", and "), output)
}
