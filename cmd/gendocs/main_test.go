package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"saltlink/cmd/cli"
)

const top = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(top, path))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// manual lists the README and every page.
func manual(t *testing.T) []string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(top, "docs"))
	if err != nil {
		t.Fatal(err)
	}
	paths := []string{"README.md"}
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == ".md" {
			paths = append(paths, "docs/"+entry.Name())
		}
	}
	return paths
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func TestGeneratedPagesAreCurrent(t *testing.T) {
	for _, page := range pages {
		if want, err := render(page); err != nil {
			t.Error(err)
		} else if read(t, page) != want {
			t.Errorf("%s is stale: run make docs", page)
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	for _, page := range manual(t)[1:] {
		if !strings.Contains(read(t, "README.md"), "]("+page+") |") {
			t.Errorf("the table in README.md lacks %s", page)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range manual(t) {
		for _, target := range captures(`\]\(([^):]+)\)`, read(t, page)) {
			path, fragment, _ := strings.Cut(target, "#")
			if path = filepath.Join(filepath.Dir(page), path); strings.HasPrefix(target, "#") {
				path = page
			}
			leadsThere := func(heading string) bool { return anchor(heading) == fragment }
			if _, err := os.Stat(filepath.Join(top, path)); err != nil {
				t.Errorf("%s links to %s, which is missing", page, target)
			} else if fragment != "" && !slices.ContainsFunc(captures(`(?m)^#+ (.+)$`, read(t, path)), leadsThere) {
				t.Errorf("%s links to %s, which is no heading", page, target)
			}
		}
	}
}

const quotedCommand = "`(?:sudo )?saltlink ([^`|>\"']+)"

func TestQuotedCommandsAndFlagsExist(t *testing.T) {
	for _, page := range manual(t) {
		text := read(t, page)
		lines := captures(quotedCommand, text)
		for _, block := range captures("(?s)```sh\n(.*?)```", text) {
			lines = append(lines, captures(`(?m)^(?:sudo )?saltlink ([^\n#|>"']+)`, block)...)
		}
		wantCommands(t, page, lines)
	}
}

// One piece of advice serves several commands, so it may name a flag of some of them only with its command.
func TestCommandsAndFlagsInAdviceExist(t *testing.T) {
	for _, folder := range []string{"action", "diagnose", "fix"} {
		files, _ := fs.Glob(os.DirFS(top), "backend/"+folder+"/*.go")
		files = slices.DeleteFunc(files, func(file string) bool { return strings.HasSuffix(file, "_test.go") })
		if len(files) == 0 {
			t.Fatalf("no source in %s", folder)
		}
		for _, file := range files {
			text := read(t, file)
			wantCommands(t, file, captures(quotedCommand, text))
			bare := regexp.MustCompile("(?s)`.*?`|//.*?\n").ReplaceAllString(text, "")
			wantCommands(t, file, captures(`( --[a-z-]+)`, bare))
		}
	}
}

// wantCommands checks what follows the word saltlink in each line.
func wantCommands(t *testing.T, file string, lines []string) {
	t.Helper()
	root := cli.Root()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	for _, line := range lines {
		command, _, err := root.Find(strings.Fields(line))
		if err != nil || (command == root && regexp.MustCompile(`^[a-z]`).MatchString(line)) {
			t.Errorf("%s quotes `saltlink %s`, which is no command", file, line)
			continue
		}
		for _, name := range captures(`(?:^| )--([a-z-]+)`, line) {
			if name != "help" && command.Flag(name) == nil {
				t.Errorf("%s quotes `saltlink %s`, which has no --%s", file, line, name)
			}
		}
	}
}

func TestHelpTextIsEscaped(t *testing.T) {
	if got, want := roff(".hidden `a --b` C:\\x\n'q'"), `\&.hidden \fBa \-\-b\fR C:\ex`+"\n"+`\(aqq\(aq`; got != want {
		t.Errorf("roff gave %q, want %q", got, want)
	}
	if got, want := cell("use --to or `x --y *`, a|b *"), "Use `--to` or `x --y *`, a\\|b \\*"; got != want {
		t.Errorf("cell gave %q, want %q", got, want)
	}
}
