package minion

import (
	"cmp"
	"slices"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

const badgeWidth = 11

// verdictLines gives the status and its sentence, and where there is room the keys that explain and cure it.
func verdictLines(snapshot link.Snapshot, selected bool, width int) []draw.Line {
	lead := draw.Join(draw.Pointer(selected), draw.Badge(snapshot.Status).Fit(badgeWidth))
	lines := draw.Hang(lead, themes.Strong, snapshot.Summary, width-1)
	finding := items(snapshot)[0].finding
	if finding == nil || !selected {
		return lines
	}
	offer := widget.Hint{Key: keys.Open.As("why")}.Line()
	if finding.Cure != nil {
		offer = draw.Spaced(2, offer, cureHint(finding.Cure, snapshot.Blocked).Line())
	}
	if last := len(lines) - 1; lines[last].Width()+offer.Width()+3 <= width {
		const near = 100 // In a wide window the keys stay by the sentence.
		lines[last] = draw.Spread(lines[last], offer, min(width-1, max(near, lines[last].Width()+offer.Width()+4)))
	}
	return lines
}

func (v *linkView) findingLines(list []item, selected int, area draw.Size) []draw.Line {
	if area.Height == 0 {
		return nil
	}
	v.findings.Index = selected
	if selected >= len(list) {
		v.findings.Index = 0
	}
	from, to := v.findings.Window(len(list), area.Height)
	var lines []draw.Line
	for i := from; i < to; i++ {
		finding, role, more := list[i].finding, themes.Text, draw.Line(nil)
		if finding.Severity == link.Info {
			role = themes.Muted
		}
		severity := draw.Text(draw.Tone(finding.Severity), " "+string(finding.Severity)+" ")
		if i == selected {
			severity, role = severity.As(themes.Selected), themes.Text
		}
		if i == to-1 {
			more = widget.More(themes.Below, len(list)-to)
		}
		line := draw.Join(draw.Pointer(i == selected), severity.Fit(badgeWidth), draw.Text(role, finding.Summary))
		lines = append(lines, draw.Spread(line, more, area.Width-1))
	}
	return lines
}

func explain(finding link.Finding, width int) []draw.Line {
	lines := slices.Concat(
		headline(draw.Badge(finding.Severity), finding.Summary, width),
		draw.Section("Evidence", draw.Bullets(finding.Evidence, width)))
	if finding.Remedy == "" {
		return lines
	}
	return append(lines, draw.Section(words.Remedy, draw.Wrap(themes.Text, finding.Remedy, width))...)
}

func verdictPage(snapshot link.Snapshot) *widget.Page {
	return &widget.Page{Title: cmp.Or(snapshot.ID, snapshot.Host), Body: func(width int) []draw.Line {
		return slices.Concat(
			headline(draw.Badge(snapshot.Status), snapshot.Summary, width),
			daemonSection(snapshot, width),
			draw.Section("Limits of this look", draw.Bullets(snapshot.Notes, width)))
	}}
}

func daemonSection(snapshot link.Snapshot, width int) []draw.Line {
	daemon := snapshot.Daemon
	if daemon == nil {
		return nil
	}
	return draw.Section("The daemon", draw.Fields(width, fields{
		{"Process", words.Process(snapshot)},
		{"Its loop", daemon.Answers.Word("answers in "+daemon.Reply.String(), "does not answer", "unknown")},
		{"Round trip", daemon.RoundTrip.Word("came back over its own channel", "did not come back", "")},
		{"Alive check", aliveCheck(snapshot)},
	}...))
}

func aliveCheck(snapshot link.Snapshot) string {
	kind := cmp.Or(map[link.CheckKind]string{
		link.CheckRemoteEnd: "tests the remote end", link.CheckLocalEnd: "tests the local end",
		link.CheckNetstat: "reads netstat",
	}[snapshot.Check], "kind unknown")
	if snapshot.AliveInterval == 0 {
		return kind + ", not scheduled"
	}
	return kind + ", every " + snapshot.AliveInterval.String()
}
