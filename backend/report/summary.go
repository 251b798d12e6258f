package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

const (
	// summaryLines is how much of the folded timeline the summary shows.
	summaryLines = 50
	stampLayout  = "2006-01-02 15:04:05 -07:00"
)

func summary(d document) []byte {
	var p page
	p.line("# Salt link report\n\nMade %s by saltlink %s on %s. Open it with `saltlink open FILE`.",
		d.Created.Format(stampLayout), cmp.Or(d.Saltlink, "(unknown version)"), d.Platform)
	if d.Masked {
		p.line("\nNames and addresses are replaced by stand-ins.")
	}
	for _, e := range d.Minions {
		p.verdict(e.Snapshot)
		p.findings("Findings", e.Snapshot.Findings)
		p.masters(e.Snapshot.Masters)
		p.timeline(e.History)
		p.options(e.Snapshot.Options)
	}
	return p.Bytes()
}

func (p *page) verdict(s link.Snapshot) {
	p.line("\n## %s on %s\n\n**%s**: %s", cmp.Or(s.ID, "Unknown minion"), s.Host, strings.ToUpper(string(s.Status)), s.Summary)
	daemon := ""
	if s.Daemon != nil {
		daemon = fmt.Sprintf("pid %d since %s", s.Daemon.PID, stampOf(s.Daemon.Started))
	}
	p.table("Salt", "System", "Transport", "Mode", "Alive check", "Daemon", "Config")
	p.row(s.SaltVersion, s.OS, s.Transport, string(s.Mode), string(s.Check), daemon, s.ConfigDir)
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
			p.line("- Remedy: %s", strings.ReplaceAll(f.Remedy, "`", `"`))
		}
	}
}

func (p *page) masters(masters []link.Master) {
	if len(masters) == 0 {
		return
	}
	p.line("\n### Masters")
	p.table("Master", "Address", "Link", "Ping", "Key", "Salt's check", "Corrected check")
	for _, m := range masters {
		lost := link.AnswerOf(m.State == link.Attached || m.State == link.DeadLink).Word("lost", "", "")
		p.row(m.Name, m.Address, string(m.State), m.Ping.String(), string(m.Key),
			m.AliveCheck.Salt.Word("connected", lost, "unknown"), m.AliveCheck.RemoteEnd.Word("connected", lost, "unknown"))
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
	if len(runs) > 0 {
		p.table("Time", "Event", "What")
	}
	for _, run := range runs {
		p.row(stampOf(run.Events[0].At), string(run.Kind()), run.String())
	}
	p.findings("Findings of the timeline", h.Findings)
}

func (p *page) options(options []link.Option) {
	if len(options) == 0 {
		return
	}
	p.line("\n### Link options")
	p.table("Option", "Value", "Set in")
	for _, o := range options {
		p.row(o.Name, o.Value, cmp.Or(o.Source, "default"))
	}
}

func stampOf(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Format(stampLayout)
}
