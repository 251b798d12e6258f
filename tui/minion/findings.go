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

// verdictLines gives the status and its sentence, what to do, and the keys that explain and fix it.
func verdictLines(snapshot link.Snapshot, selected bool, width int) []draw.Line {
	lead := draw.Join(draw.Pointer(selected), draw.Badge(snapshot.Status).Fit(badgeWidth))
	lines := draw.Hang(lead, themes.Strong, snapshot.Summary, width-1)
	finding := items(snapshot)[0].finding
	if finding == nil {
		return lines
	}
	if finding.Remedy != "" {
		label := draw.Join(draw.Space(draw.Gutter), draw.Muted(" "+words.Remedy).Fit(badgeWidth))
		lines = append(lines, label.Before(width-1, finding.Remedy)...)
	}
	offer := widget.Hint{Key: keys.Open.As("why")}.Line()
	if finding.Cure != nil {
		offer = draw.Spaced(2, offer, cureHint(finding.Cure, snapshot.Blocked).Line())
	}
	if !selected {
		offer = draw.Space(offer.Width()) // The keys would be another row's. Their room stays, so that nothing moves.
	}
	if lines[len(lines)-1].Width()+offer.Width()+3 > width {
		lines = append(lines, nil)
	}
	lines[len(lines)-1] = draw.Spread(lines[len(lines)-1], offer, width-1)
	return lines
}

// findingBlocks gives the lines of each finding.
func findingBlocks(rows []item, selected, width int) (blocks [][]draw.Line) {
	for i, row := range rows {
		role, severity := themes.Text, draw.Text(draw.Tone(row.finding.Severity), " "+string(row.finding.Severity)+" ")
		if i == selected {
			severity = severity.As(themes.Selected)
		} else if row.finding.Severity == link.Info {
			role = themes.Muted
		}
		lead := draw.Join(draw.Pointer(i == selected), severity.Fit(badgeWidth))
		blocks = append(blocks, draw.Hang(lead, role, row.finding.Summary, width-1))
	}
	return blocks
}

// wholeBlocks shows as many findings as fit whole, the selected one among them, and counts the rest.
func wholeBlocks(blocks [][]draw.Line, selected, height int) []draw.Line {
	if all := slices.Concat(blocks...); len(all) <= height || height == 0 {
		return all[:min(len(all), height)]
	}
	if selected < 0 || selected >= len(blocks) {
		selected = 0
	}
	fits := func(from, to int) bool { return len(slices.Concat(blocks[from:to]...)) < height }
	from, to := selected, selected+1
	for from > 0 && fits(from-1, to) {
		from--
	}
	for to < len(blocks) && fits(from, to+1) {
		to++
	}
	more := draw.Spaced(2, widget.More(themes.Above, from), widget.More(themes.Below, len(blocks)-to))
	lines := append(slices.Concat(blocks[from:to]...), draw.Join(draw.Space(draw.Gutter+badgeWidth), more))
	if !fits(from, to) {
		return draw.Clip(lines[:len(lines)-1], height)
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
			draw.Section("Limits of this check", draw.Bullets(snapshot.Notes, width)))
	}}
}

func daemonSection(snapshot link.Snapshot, width int) []draw.Line {
	daemon := snapshot.Daemon
	if daemon == nil {
		return nil
	}
	return draw.Section("The daemon", draw.Fields(width, fields{
		{"Process", words.Process(snapshot)},
		{"Event loop", daemon.Answers.Word("answers in "+daemon.Reply.String(), "does not answer", "unknown")},
		{"Round trip", daemon.RoundTrip.Word("came back over its own channel", "did not come back", "")},
		{"Alive check", aliveCheck(snapshot)},
	}...))
}

func aliveCheck(snapshot link.Snapshot) string {
	kind := cmp.Or(map[link.CheckKind]string{
		link.CheckRemoteEnd: "tests the remote end", link.CheckLocalEnd: "tests the local end",
		link.CheckNetstat: "reads netstat",
	}[snapshot.Check], "is of an unknown kind")
	if snapshot.AliveInterval == 0 {
		return kind + ", not scheduled"
	}
	return kind + ", every " + snapshot.AliveInterval.String()
}
