//go:build linux

package hard

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	utf16 "golang.org/x/text/encoding/unicode"

	"saltlink/demo"
	"saltlink/e2e/terminal"
)

func TestConfigPastALimitIsRefusedUnderACap(t *testing.T) {
	isolated(t, func() {
		laughs, broken, nested := "a0: &a0 [x, x]\n", map[string]string{}, map[string]string{"minion": "include: f0\n"}
		for i := range 60 {
			laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
			broken[fmt.Sprintf("minion.d/%d.conf", i)] = "a:\n" + strings.Repeat("- 1\n", 30_000) + "}\n"
			nested[fmt.Sprint("f", i)] = fmt.Sprintf("include: f%d\n", i+1)
		}
		for _, c := range []struct {
			files map[string]string
			want  string
		}{
			{map[string]string{"minion": laughs}, "each use of an alias"},
			{map[string]string{"minion": "a: [" + strings.Repeat("1,", 1_000_000) + "]"}, "that can start a value"},
			{map[string]string{"minion": "a: " + strings.Repeat("[", 50_000)}, "nested more than"},
			{map[string]string{"minion": "a: {" + strings.Repeat("a,", 99_000) + "}"}, "appears twice"},
			{nested, "includes are nested"},
			{broken, "syntax error"},
		} {
			r := onConfig(t, c.files)
			r.want(r.runCapped("config"), 2, c.want)
		}
		r := onConfig(t, map[string]string{"minion": ""})
		must(t, os.Truncate(filepath.Join(r.configDir, "minion"), 1<<36))
		r.want(r.runCapped("config"), 2, "larger than 2 MiB")
		r.want(r.runCapped("check"), 2, "cannot-tell", "larger than 2 MiB")
	})
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	const clean = "# café\nid: web01\nmaster:\n  - 127.0.0.11\n  - 127.0.0.12\nmaster_type: " +
		"failover\nmaster_alive_interval: 30\n"
	with := func(old, replacement string) string { return strings.ReplaceAll(clean, old, replacement) }
	wide, _ := utf16.UTF16(utf16.LittleEndian, utf16.UseBOM).NewEncoder().String(clean)
	ansi, _ := charmap.Windows1252.NewEncoder().String(clean)
	isolated(t, func() {
		r := onConfig(t, nil)
		options := func(text string) string {
			var document struct{ Options map[string]any }
			r.write("minion", text)
			r.decode(r.run("config", "--json"), &document)
			return fmt.Sprint(document.Options)
		}
		for _, text := range []string{
			with("\n", "\r\n"), with("\n", "\r"), with("\n", "  \n\n"), with(": ", ":    "), with(": ", " : "),
			with("  -", "-"),
			"\ufeff" + clean, "---\n" + clean + "...\n", strings.TrimSpace(clean), with("failover", `"failover" # why`),
		} {
			if got, want := options(text), options(clean); got != want {
				t.Errorf("%q gives %s, want %s", text, got, want)
			}
		}
		// Salt itself refuses or misreads these.
		for text, cause := range map[string]string{
			wide: "UTF-16", ansi: "not valid UTF-8", with("  -", "\t-"): "a tab", "```yaml\n" + clean: "Markdown fence",
			with("master:", "master:\u00a0"): "no-break space", with("failover", "Failover"): "must be one of",
			with("master_type", "Master_Type"): "Master_Type", with("30", "'30'"): "config-suspect", clean +
				"id: web02\n": "appears twice",
			with("master_type", "master-type"): "master-type", with("failover", "“failover”"): "must be one of",
		} {
			r.write("minion", text)
			if run := r.run("config"); !strings.Contains(run.Stdout+run.Stderr, cause) {
				t.Errorf("%q: want %q: %v", text, cause, run)
			}
		}
	})
}

// hostile clears the screen, sets the title and the clipboard, rings, turns the text round and rewrites the line.
const hostile = "\x1b[2J\x1b]0;owned\a\x1b]52;c;b3duZWQ=\x1b\\\u009b31m\u202e\b\rEND"

func (r *rig) wantPlain(what, output string) {
	r.Helper()
	at := strings.IndexFunc(output, func(c rune) bool {
		return c != '\n' && unicode.In(c, unicode.Cc, unicode.Bidi_Control)
	})
	if at >= 0 || !utf8.ValidString(output) {
		r.Errorf("%s wrote %q", what, output[max(0, at-100):min(len(output), at+100)])
	}
}

func TestEscapeSequencesNeverReachTheTerminal(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, demo.Options{"log_level_logfile": nil})
		quoted := strconv.QuoteToASCII
		r.write("minion.d/"+hostile+".conf", fmt.Sprintf("id: %s\nmaster: [%s, %s, %s]\nmaster_finger: %[4]s\n%s: 1\n",
			quoted("web"+hostile), r.demo.Masters[0].Name, r.demo.Masters[1].Name, quoted("m"+hostile),
			quoted("master_tries\x1b")))
		must(t, r.minion.Start())
		logFile := r.options().LogFile
		watch, watchJSON := r.start("watch"), r.start("watch", "--json")
		term := terminal.Start(t, r.command(), 120, 40)
		term.Wait("connected", "END")
		watch.await("END")
		watchJSON.await("END")
		for _, message := range []string{"Connection to master m%s lost",
			"Re-initialising subsystems for new master m%s", "Minion is ready to receive requests!%.0s",
			"DNS lookup or connection check of '%s' failed."} {
			shell(t, `printf '%s [salt.minion      :284 ][ERROR   ][1] %s\n' "$(date '+%F %T,000')" "$1" >>"$2"`,
				fmt.Sprintf(message, strings.ReplaceAll(hostile, "\r", "\xff")), logFile)
		}

		report := filepath.Join(t.TempDir(), hostile+".tar.gz")
		for _, args := range [][]string{
			{}, {"check"}, {"check", "--deep"}, {"config", "--all"}, {"history"}, {"history", "--log", logFile},
			{"history", "--log", hostile},
			{"failover", "--dry-run"}, {"failover", "--yes", "--to", hostile}, {"failback", "--yes"},
			{"reconnect", "--yes"}, {"restart", "--yes"},
			{"fix", "log-hides-failovers", "--yes"}, {"history"}, {"report", "-o", report}, {"open", report},
			{"open", hostile},
			{"master"}, {"check", "-c", hostile}, {"check", "--hosts", hostile}, {hostile},
			{"__complete", "failover", "--to", ""},
		} {
			for _, args := range [][]string{args, append([]string{"--json"}, args...)} {
				run := r.run(args...)
				r.wantPlain(fmt.Sprintf("%q", args), run.Stdout+run.Stderr)
			}
		}
		for _, b := range []*background{watch, watchJSON} {
			b.stop()
			r.wantPlain("watch", b.said())
		}
		for _, view := range [][2]string{{"2", "ESTABLISHED"}, {"3", "Lanes"}, {"4", "master_finger"}} {
			term.Type(view[0])
			term.Wait(view[1])
		}
		term.Type("q")
		term.Exit()
		control := regexp.MustCompile("\x1b]0;owned|\x1b]52;c;b3du|\u009b|\u202e|\rEND")
		if found := control.Find(term.Written()); found != nil {
			t.Errorf("the console wrote %q", found)
		}
	})
}
