package master

import (
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// smallest is the least window that the view draws in.
var smallest = draw.Size{Width: 60, Height: 15}

var columns = []draw.Column{
	{Title: "MINION", Shrink: 16, Name: true},
	{Title: "LINK", Least: 9},
	{Title: "ADDRESS", Shrink: 15, Drop: 1, Name: true},
	{Title: "HEARD", Least: 6, Drop: 2},
	{Title: "STARTS/MIN"},
	{Title: "EVIDENCE", Shrink: 16, Drop: 3},
}

func (s *screen) View() string {
	return draw.Paint(s.lines(), &s.Themes[s.theme], s.window)
}

func (s *screen) lines() []draw.Line {
	width := s.window.Width
	if width < smallest.Width || s.window.Height < smallest.Height {
		return draw.Wrap(themes.Warning, fmt.Sprintf("saltlink needs a window of %dx%d. Enlarge it, or press q and add --for 10s.", smallest.Width, smallest.Height), width)
	}
	area := draw.Size{Width: width, Height: s.window.Height - 3}
	body := draw.Fill(s.body(area), area.Height)
	if s.page != nil {
		body = draw.Overlay(body, s.page.View(area), area)
	}
	return slices.Concat([]draw.Line{s.title()}, body, []draw.Line{draw.Rule(s.status(), s.cursor.Place(len(s.shown)), width), s.hints()})
}

func (s *screen) title() draw.Line {
	name, age := draw.Spaced(2, draw.Text(themes.Accent, " saltlink"), draw.Strong("master")), widget.Freshness(s.view.At, s.now())
	if !s.view.At.IsZero() {
		name = draw.Spaced(2, name, draw.Muted(draw.Dotted(fmt.Sprintf("%s port %d", s.view.Interface, s.view.PublishPort), s.view.Transport)))
	}
	if s.frozen {
		age = draw.Text(themes.WarningBadge, " frozen ")
	}
	return draw.Spread(name, age, s.window.Width-1)
}

// body gives the sockets and keys a third of the height at most, and the minions the rest.
func (s *screen) body(area draw.Size) []draw.Line {
	if s.view.At.IsZero() {
		return nil
	}
	head := append(draw.Indent(1, draw.Wrap(themes.Strong, s.view.Summary(), area.Width-2)), nil)
	foot := draw.Clip(draw.Indent(1, s.troubles(area.Width-2)), area.Height/3)
	height := area.Height - len(head) - len(foot)
	from, to := s.cursor.Window(len(s.shown), height-1)
	table := draw.Table{Columns: columns}
	for _, m := range s.shown[from:to] {
		state, status := m.State()
		table.Rows = append(table.Rows, []draw.Line{
			draw.Plain(m.ID), draw.Text(draw.Tone(status), state), draw.Plain(m.Place()), draw.Plain(m.Heard.String()), draw.Plain(m.Rate()), draw.Muted(m.Why),
		})
	}
	return slices.Concat(head, draw.Fill(table.Lines(area.Width, s.cursor.Index-from), height), foot)
}

// troubles lists all that is not about one accepted minion, the most pressing first.
func (s *screen) troubles(width int) (lines []draw.Line) {
	add := func(label string, role themes.Role, text string) {
		if text != "" {
			lines = append(lines, draw.Hang(draw.Text(role, label).Fit(len("rejected  ")), themes.Text, text, width)...)
		}
	}
	add("pending", themes.Warning, strings.Join(s.view.Pending, " "))
	for _, socket := range s.view.Dead {
		add("dead", themes.Critical, socket.String())
	}
	if len(s.view.Dead) > 0 {
		add("", themes.Text, "`saltlink master drop` ends dead sockets.")
	}
	add("denied", themes.Warning, strings.Join(s.view.Denied, " "))
	add("rejected", themes.Muted, strings.Join(s.view.Rejected, " "))
	for _, note := range s.view.Notes {
		add("note", themes.Muted, note)
	}
	return lines
}

// details is the selected minion and the troubles, with nothing cut off.
func (s *screen) details(width int) []draw.Line {
	var lines []draw.Line
	if len(s.shown) > 0 {
		m := s.shown[s.cursor.Index]
		state, _ := m.State()
		starts := ""
		if m.Starts != nil {
			starts = fmt.Sprintf("%s in %s", link.Count(*m.Starts, "start event", "start events"), s.view.Listened)
		}
		lines = append(draw.Fields(width, [2]string{"Minion", m.ID}, [2]string{"Link", state + ": " + m.Why}, [2]string{"Address", m.Place()}, [2]string{"Starts", starts}), nil)
	}
	return append(lines, s.troubles(width)...)
}

func (s *screen) status() draw.Line {
	var pinging, faults draw.Line
	if s.pinging {
		pinging = draw.Muted("pinging")
	}
	if s.faults {
		faults = draw.Muted("faults only")
	}
	return draw.Spaced(2, s.filter.Line(), faults, pinging, s.notice)
}

func (s *screen) hints() draw.Line {
	hints := widget.Offer(keys.Check.As("ping all"), keys.Open, keys.Filter, keys.Faults, keys.Freeze, keys.Quit)
	switch {
	case s.page != nil:
		hints = widget.Offer(keys.Back.As("close"), keys.Down, keys.Up)
	case s.filter.Typing():
		hints = s.filter.Hints()
	}
	var parts []draw.Line
	for _, hint := range hints {
		parts = append(parts, hint.Line())
	}
	return draw.Join(draw.Space(1), draw.Spaced(2, parts...))
}
