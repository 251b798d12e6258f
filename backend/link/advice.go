package link

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Target says how a command that the operator pastes reaches one minion. The zero value is this host's only minion.
//
// Rules and plans write each command in backticks, as if for that minion. Aim words it last, where the way to the
// minion is known. It works on the text, since that is all that a report or an older saltlink gives.
type Target struct {
	// Host names the minion's host, unless it is this one.
	Host string `json:"-"`
	// SSH is the value of -H that leads there, and Sudo tells that --sudo goes with it.
	SSH  string `json:"-"`
	Sudo bool   `json:"-"`
	// Salt holds the flags that lead there through Salt jobs.
	Salt string `json:"-"`
	// ConfigDir is set where the minion is not the one that its host finds without -c.
	ConfigDir string `json:"config_dir,omitempty"`
	// Name replaces it for saltlink, where the directory alone would lead to others too, or lies in a container.
	Name string `json:"name,omitempty"`
	// Container is a process of the minion's container, as its host knows it.
	Container int `json:"container,omitempty"`
}

// Aim returns the value with every command in its advice worded for the target. Doing so twice changes nothing.
func Aim[T Snapshot | Observation | History | Plan | Result](t Target, value T) T {
	switch v := any(&value).(type) {
	case *Snapshot:
		v.Findings = t.findings(v.Findings)
	case *History:
		v.Findings = t.findings(v.Findings)
	case *Observation: // Its diagnosis is aimed when it is made.
		t.ConfigDir = cmp.Or(t.ConfigDir, v.Target.ConfigDir)
		t.Name, t.Container = v.Target.Name, v.Target.Container
		v.Target = t
	case *Plan:
		v.Steps, v.Refusal = Rewrite(v.Steps, t.aim), Rewrite(v.Refusal, t.aim)
	case *Result:
		v.Message = t.aim(v.Message)
	}
	return value
}

func (t Target) findings(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i := range findings {
		findings[i].Remedy = t.aim(findings[i].Remedy)
	}
	return findings
}

// minionCommand matches the commands that act on the host where they run. Others, such as salt-key, are for a master.
var minionCommand = sync.OnceValue(func() *regexp.Regexp {
	const programs = "saltlink|salt-call|kill|rm|Remove-Item|nsenter|" +
		"systemctl|launchctl|service|rc-service|Restart-Service"
	return regexp.MustCompile("`(sudo )?(" + programs + ")( [^`]*)?`( in the container of pid [0-9]+)?( on )?")
})

func (t Target) aim(text string) string {
	if t == (Target{}) {
		return text
	}
	return minionCommand().ReplaceAllStringFunc(text, func(match string) string {
		parts := minionCommand().FindStringSubmatch(match)
		c, placed := command{sudo: parts[1], program: parts[2], arguments: parts[3]}, parts[5]
		if c.arguments == " demo" || c.has("-H") || c.has("--via-salt") {
			return match
		}
		c, reaches := t.word(c)
		if !reaches && placed == "" {
			placed = " on " + Clean(t.Host)
		}
		within := parts[4]
		if t.Container != 0 && c.program != "saltlink" {
			c.sudo, within = "", fmt.Sprint(" in the container of pid ", t.Container)
		}
		return c.String() + within + placed
	})
}

// command is one command in advice. sudo ends in a space, and each argument starts with one.
type command struct{ sudo, program, arguments string }

func (c command) String() string       { return Clean("`" + c.sudo + c.program + c.arguments + "`") }
func (c command) has(flag string) bool { return strings.Contains(c.arguments, " "+flag+" ") }

// word adds the target's flags, and tells whether the command then reaches the minion from here.
func (t Target) word(c command) (_ command, reaches bool) {
	ours := c.program == "saltlink"
	dir := t.ConfigDir
	if ours {
		dir = cmp.Or(t.Name, dir)
	}
	if dir != "" && (ours || c.program == "salt-call") && !c.has("-c") {
		c.arguments += " -c " + ShellWord(dir)
	}
	switch {
	case ours && t.Salt != "":
		// The job finds its own minion, and here -c would be the master's.
		own, _, _ := strings.Cut(c.arguments, " -c ")
		c.arguments = " " + t.Salt + own
	case ours && t.SSH != "":
		if c.sudo != "" || t.Sudo {
			c.arguments = " --sudo" + c.arguments
		}
		c.sudo, c.arguments = "", " -H "+ShellWord(t.SSH)+c.arguments
	default:
		return c, t.Host == "" || t.Host == LocalHost
	}
	return c, true
}

// ShellWord quotes the text where a shell would change it.
func ShellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:@"
	if strings.TrimLeft(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
