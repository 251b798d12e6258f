package process

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"

	"saltlink/internal/list"
	"saltlink/probes/daemon"
)

// maxWords bounds the work on a command line, which any user can make megabytes long.
const maxWords = 64

// loopTitle is the word that a daemon adds to its title once it runs its loop.
const loopTitle = "MultiMinionProcessManager"

// spawnFlag ends the line of a process that Python has started afresh, as it does on macOS and Windows.
const spawnFlag = "--multiprocessing-fork"

var (
	// NixOS hides the script behind a wrapper, SUSE's bundle has a prefix, and pip on Windows adds a suffix.
	minionProgram = regexp.MustCompile(
		`^\.?(venv-)?salt-(minion|proxy|syndic)(-wrapped_*)?(-script)?(-[0-9.]+)?(\.exe|\.py)?$`)
	// FreeBSD puts a colon between the program and a title.
	pythonProgram = regexp.MustCompile(`^(platform-)?python[0-9.]*w?(\.exe|\.original|:)?$`)
	// Salt appends these to the title: the first to the daemon's, the second to that of its jobs and engines.
	// Minion._thread_return is in neither: without multiprocessing, 3006.9 and 3007.1 add it to the daemon's own title.
	daemonTitle = regexp.MustCompile(`^(MinionKeepAlive|KeepAlive|` + loopTitle + `|MinionProcessManager|MainProcess)$`)
	childTitle  = regexp.MustCompile(
		`^ProcessPayload|^[0-9]{20}$|^Schedule[(.]|^Engine\(|^SignalHandlingProcess|^Process-[0-9]`)
)

type command []string

// parseCommand splits a line that Salt has rewritten into one string.
func parseCommand(args []string) command {
	args = list.Where(args, func(arg string) bool { return arg != "" })
	if len(args) == 1 && !namesMinion(args[0]) {
		args = strings.Fields(args[0])
	}
	var words command
	for _, word := range args[:min(len(args), maxWords)] {
		// -d is salt-minion's one short option with no value, so another may be joined to it.
		if rest, joined := strings.CutPrefix(word, "-d"); joined && rest != "" {
			words, word = append(words, "-d"), "-"+rest
		}
		words = append(words, word)
	}
	return words
}

// ConfigDirIn returns the config directory that these arguments give a salt-minion, or nothing.
//
// Deprecated: use Reads.
func ConfigDirIn(args []string) string {
	return parseCommand(append([]string{daemon.Minion.Program}, args...)).configDir()
}

// Reads tells which daemon a command line would start, and which config directory it names. It is false for any other.
func Reads(args []string) (i daemon.Instance, dir string, found bool) {
	line := parseCommand(args)
	return line.instance(), cmp.Or(line.configDir(), line.bundleDir()), line.script() != ""
}

func baseName(path string) string { return strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:]) }

func namesMinion(word string) bool { return minionProgram.MatchString(baseName(word)) }

func (c command) script() string {
	word, _ := list.Find(c, namesMinion)
	return word
}

func (c command) instance() daemon.Instance {
	match := minionProgram.FindStringSubmatch(baseName(c.script()))
	if match == nil || match[2] == daemon.Minion.Role {
		return daemon.Instance{}
	}
	return daemon.Instance{Role: match[2], ProxyID: c.option("", "--pr", "--proxyid")}
}

func (c command) bundleDir() string {
	if strings.HasPrefix(baseName(c.script()), daemon.Bundle) {
		return daemon.BundleDir
	}
	return ""
}

// nameless tells a Python whose line has lost the script, or never had it. Its title or its parent tells what it is.
func (c command) nameless() bool {
	return len(c) > 0 && pythonProgram.MatchString(baseName(c[0])) && c.script() == "" && c.has(loopTitle, spawnFlag)
}

// runsMinion tells a minion, a proxy or a syndic itself from a program that only names it, such as sudo or an editor.
func (c command) runsMinion() bool {
	if len(c) == 0 {
		return false
	}
	if len(c) > 1 && c[1] == daemon.Minion.Role && strings.HasSuffix(c[0], "salt/run/run") {
		return true // the single binary of the 3005 packages
	}
	if pythonProgram.MatchString(baseName(c[0])) {
		for c = c[1:]; len(c) > 0 && strings.HasPrefix(c[0], "-"); {
			c = c[1:]
		}
	}
	return len(c) > 0 && namesMinion(c[0]) && !c.has("--version", "-V", "--versions-report", "--help", "-h")
}

func (c command) mayBeSalt() bool { return c.script() != "" || c.nameless() || c.runsMinion() }

func (c command) has(words ...string) bool {
	return slices.ContainsFunc(c, func(word string) bool { return slices.Contains(words, word) })
}

func (c command) configDir() string { return c.option("-c", "--co", "--config-dir") }

// option returns the last value of an option, in any form that Python's optparse takes. least is the shortest form of
// the long name.
func (c command) option(short, least, long string) string {
	if c.nameless() { // Its -c is Python's.
		return ""
	}
	value := ""
	for i := slices.Index(c, c.script()) + 1; i < len(c); i++ {
		name, attached, joined := strings.Cut(c[i], "=")
		isLong := strings.HasPrefix(name, least) && strings.HasPrefix(long, name)
		switch {
		case isLong && joined:
			value = wholePath(attached, c[i+1:])
		case (isLong || c[i] == short) && i+1 < len(c):
			value = wholePath(c[i+1], c[i+2:])
		case short != "" && strings.HasPrefix(c[i], short):
			value = wholePath(c[i][len(short):], c[i+1:])
		}
	}
	return value
}

// wholePath rejoins a path with spaces that a rewritten title has cut into words.
func wholePath(first string, rest []string) string {
	for n := len(rest); n > 0; n-- {
		path := first + " " + strings.Join(rest[:n], " ")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return first
}
