package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// reference is the command line, as the templates see it.
type reference struct {
	Root        command
	Commands    []command
	ActionFlags []term
	Risks       []term
}

type command struct {
	Path, Usage, Short string
	// Text is the long help, in paragraphs.
	Text     []paragraph
	Examples []string
	Flags    []term
	// Acts tells that the command has the flags of an action, which are left out of Flags.
	Acts bool
}

type paragraph struct {
	Text string
	// Verbatim marks one with indented lines, which must not be reflowed.
	Verbatim bool
}

type term struct{ Name, Meaning string }

var riskMeanings = map[link.RiskName]string{
	link.RiskViaOtherMasters:  "The minion first connects to other masters, and each of them sees a start event.",
	link.RiskUnverifiedTarget: "The minion may connect to a master that could not be tested.",
	link.RiskRandomOrder:      "With random_master the minion picks a master at random.",
	link.RiskWillFailBack:     "The minion will return to its first master by itself.",
	link.RiskRestart:          "The service restarts, and running jobs may end.",
}

func describe(root *cobra.Command) (reference, error) {
	r := reference{Root: describeCommand(root), Commands: describeChildren(root)}
	r.shareActionFlags()
	for _, name := range link.RiskNames() {
		if riskMeanings[name] == "" {
			return r, fmt.Errorf("the risk %s has no entry in riskMeanings", name)
		}
		r.Risks = append(r.Risks, term{string(name), riskMeanings[name]})
	}
	return r, nil
}

// describeChildren leaves out what only one platform has, so that the manual is the same wherever it is made.
func describeChildren(parent *cobra.Command) (commands []command) {
	for _, child := range parent.Commands() {
		if child.IsAvailableCommand() && child.Name() != "install" && child.Name() != "remove" {
			commands = append(append(commands, describeCommand(child)), describeChildren(child)...)
		}
	}
	return commands
}

func describeCommand(c *cobra.Command) command {
	d := command{Path: c.CommandPath(), Usage: strings.TrimSuffix(c.UseLine(), " [flags]"), Short: c.Short}
	for text := range strings.SplitSeq(c.Long, "\n\n") {
		if text != "" {
			d.Text = append(d.Text, paragraph{text, strings.Contains("\n"+text, "\n ")})
		}
	}
	for line := range strings.Lines(c.Example) {
		d.Examples = append(d.Examples, strings.TrimSpace(line))
	}
	c.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden {
			d.Flags = append(d.Flags, describeFlag(flag))
		}
	})
	return d
}

func describeFlag(flag *pflag.Flag) term {
	value, meaning := pflag.UnquoteUsage(flag)
	if flag.NoOptDefVal != "" && value != "" {
		value = "[" + value + "]"
	}
	name := strings.TrimSpace("--" + flag.Name + " " + value)
	if flag.Shorthand != "" {
		name = "-" + flag.Shorthand + ", " + name
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
		meaning += " (default: " + flag.DefValue + ")"
	}
	return term{name, meaning}
}

// shareActionFlags takes the flags that failback has, which are those of every action,
// out of each command that has them all.
func (r *reference) shareActionFlags() {
	failback, _ := list.Find(r.Commands, func(c command) bool { return c.Path == "saltlink failback" })
	r.ActionFlags = failback.Flags
	for i, c := range r.Commands {
		own := list.Where(c.Flags, func(flag term) bool { return !slices.Contains(r.ActionFlags, flag) })
		if len(c.Flags)-len(own) == len(r.ActionFlags) {
			r.Commands[i].Flags, r.Commands[i].Acts = own, true
		}
	}
}
