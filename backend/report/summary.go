package report

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

const summaryLines = 50

func summary(d document) []byte {
	var p page
	p.line("# Salt link report\n\nMade %s by saltlink %s on %s. Open it with `saltlink open FILE`.",
		d.Created.Format(words.Zoned), cmp.Or(d.Saltlink, "(unknown version)"), d.Platform)
	if d.Masked {
		p.line("\nNames and addresses are replaced by stand-ins.")
	}
	if len(d.Minions) > 1 {
		p.postmortem(d)
	}
	for _, e := range d.Minions {
		p.verdict(e.Snapshot)
		p.findings("Findings", e.Snapshot.Findings)
		p.section("Masters", words.Masters(e.Snapshot))
		p.section("Job path", words.Path(e.Snapshot))
		p.timeline(e.History)
		p.section("Connection options",
			words.Tabulate(e.Snapshot.Options, words.OptionName, words.OptionValue, words.OptionSource))
	}
	return p.Bytes()
}

func (p *page) verdict(s link.Snapshot) {
	p.line("\n## %s on %s\n\n**%s**: %s", cmp.Or(s.ID, "Unknown minion"), s.Host, words.Capitals(s.Status), s.Summary)
	daemon := ""
	if s.Daemon != nil {
		daemon = fmt.Sprintf("pid %d since %s", s.Daemon.PID, stampOf(s.Daemon.Started))
	}
	p.table(words.Table{
		{"Salt", "System", "Transport", "Mode", "Alive check", "Daemon", "Config"},
		{s.SaltVersion, s.OS, s.Transport, string(s.Mode), string(s.Check), daemon, s.ConfigDir},
	})
	p.notes(s.Notes)
}

func (p *page) notes(notes []string) {
	for _, note := range notes {
		p.line("\nNote: %s", note)
	}
}

func (p *page) findings(title string, findings []link.Finding) {
	if len(findings) > 0 {
		p.line("\n### " + title)
	}
	for _, f := range findings {
		p.line("\n**%s** (%s): %s\n", string(f.Code), string(f.Severity), f.Summary)
		for _, evidence := range f.Evidence {
			p.line("- Evidence: %s", evidence)
		}
		if f.Remedy != "" {
			p.line("- %s: %s", words.Remedy, strings.ReplaceAll(f.Remedy, "`", `"`))
		}
	}
}

func (p *page) timeline(h link.History) {
	p.line("\n### Timeline")
	if len(h.Events)+len(h.Periods) > 0 {
		p.line("\n%s.", history.Total(h).String())
	}
	p.notes(h.Notes)
	runs := history.Fold(h.Events)
	if left := len(runs) - summaryLines; left > 0 {
		p.line("\nThese are the newest lines; %s has the rest.", documentName)
		runs = runs[left:]
	}
	table := words.Table{{"Time", "Event", "What"}}
	for _, run := range runs {
		table = append(table, []string{stampOf(run.Events[0].At), string(run.Kind()), run.String()})
	}
	p.table(table)
	p.findings("Findings of the timeline", h.Findings)
}

func stampOf(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(words.Zoned)
}

var escaper = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "<", `\<`,
	"|", `\|`, "#", `\#`, "&", `\&`, "~", `\~`, "$", `\$`, "@", `\@`, "://", `\://`,
)

// A page is Markdown in the making. Only its formats are markup: every argument and cell is escaped.
type page struct{ bytes.Buffer }

// emphasis finds the underscores that Markdown heeds: those at the edge of a word.
var emphasis = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b_+|_+\b`) })

func escape(text string) string {
	return emphasis().ReplaceAllStringFunc(escaper.Replace(link.Clean(text)), func(run string) string {
		return strings.Repeat(`\_`, len(run))
	})
}

func (p *page) line(markup string, texts ...string) {
	fmt.Fprintf(p, markup+"\n", list.Map(texts, func(text string) any { return escape(text) })...)
}

func (p *page) table(table words.Table) {
	if len(table) < 2 {
		return
	}
	p.WriteString("\n| " + strings.Join(table[0], " | ") + " |\n" + strings.Repeat("|---", len(table[0])) + "|\n")
	for _, row := range table[1:] {
		for _, cell := range row {
			p.WriteString("| " + escape(cmp.Or(cell, "-")) + " ")
		}
		p.WriteString("|\n")
	}
}

func (p *page) section(title string, table words.Table) {
	if len(table) > 1 {
		p.line("\n### " + title)
		p.table(table)
	}
}
