package minion

import (
	"cmp"
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/widget"
)

var deepColumns = []draw.Column{
	{Title: words.MasterName.Title, Shrink: 8, Name: true},
	{Title: "PING"}, {Title: "MINION'S KEY"}, {Title: "MASTER'S KEY"},
}

// deepDialog runs a deep check, and keeps its result in sight while the screen behind goes on.
type deepDialog struct {
	widget.Page
	task *widget.Task[link.Snapshot]
	plan func(link.Request) widget.Effect
}

func deepCheck(ctx context.Context, entry *feed.Entry, plan func(link.Request) widget.Effect) widget.Effect {
	task, cmd := widget.Start(ctx, func(ctx context.Context) link.Snapshot {
		return entry.Minion.Check(ctx, link.Deep)
	})
	dialog := &deepDialog{task: task, plan: plan}
	dialog.Title = "Deep check of " + entry.Name()
	dialog.Body = func(width int) []draw.Line { return task.Lines("Testing authentication with each master.", width) }
	return widget.Effect{Open: dialog, Cmd: cmd}
}

func (d *deepDialog) Update(msg tea.Msg) widget.Effect {
	snapshot, tick := d.task.Update(msg)
	if snapshot != nil {
		d.Body = func(width int) []draw.Line { return deepLines(*snapshot, width) }
		if finding := items(*snapshot)[0].finding; finding != nil && finding.Cure != nil {
			d.Key = cureHint(finding.Cure, nil)
			d.Act = func() widget.Effect { return d.plan(*finding.Cure) }
		}
	}
	effect := d.Page.Update(msg)
	if effect.Cmd = tea.Batch(effect.Cmd, tick); effect.Close {
		d.task.Cancel()
	}
	return effect
}

func deepLines(snapshot link.Snapshot, width int) []draw.Line {
	table, names := draw.Table{Columns: deepColumns}, draw.Shorten(masterNames(snapshot))
	for _, master := range snapshot.Masters {
		key := link.Unsure
		if master.Key != "" {
			key = link.AnswerOf(master.Key == link.KeyAccepted)
		}
		table.Rows = append(table.Rows, []draw.Line{
			draw.Plain(names.Of(master.Name)), answers(master), toned(key, cmp.Or(string(master.Key), "unknown")),
			toned(master.Trusted, master.Trusted.Word("accepted", "refused", "unknown")),
		})
	}
	lines := headline(draw.Badge(snapshot.Status), snapshot.Summary, width)
	if top := items(snapshot)[0].finding; top != nil {
		lines = append(lines, draw.Section(words.Remedy, draw.Wrap(themes.Text, top.Remedy, width))...)
	}
	lines = slices.Concat(lines, draw.Section("Authentication", table.Lines(width, -1)), daemonSection(snapshot, width))
	for _, finding := range snapshot.Findings {
		if finding.Severity != link.Info {
			lines = slices.Concat(lines, []draw.Line{nil, draw.Rule(draw.Muted(string(finding.Code)), nil, width)},
				explain(finding, width))
		}
	}
	return lines
}

func toned(good link.Answer, word string) draw.Line {
	return draw.Text(map[link.Answer]themes.Role{
		link.Yes: themes.Good, link.No: themes.Critical, link.Unsure: themes.Muted,
	}[good], word)
}
