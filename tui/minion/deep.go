package minion

import (
	"cmp"
	"context"
	"slices"

	"saltlink/backend/fleet"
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

// deepCheck runs one, and keeps its result in sight while the screen behind goes on.
func deepCheck(ctx context.Context, entry *feed.Entry, plan func(link.Request) widget.Effect) widget.Effect {
	return widget.Await(ctx, "Deep check of "+entry.Name(), "Testing authentication with each master.",
		func(ctx context.Context) link.Snapshot { return entry.Minion.Check(ctx, link.Deep) },
		func(page *widget.Page, snapshot link.Snapshot) {
			page.Body = func(width int) []draw.Line { return deepLines(snapshot, width) }
			if finding := items(snapshot)[0].finding; finding != nil && finding.Cure != nil {
				page.Key = cureHint(finding.Cure, nil)
				page.Act = func() widget.Effect { return plan(*finding.Cure) }
			}
		})
}

func deepLines(snapshot link.Snapshot, width int) []draw.Line {
	table, names := draw.Table{Columns: deepColumns}, draw.Shorten(fleet.MasterNames(&snapshot))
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
