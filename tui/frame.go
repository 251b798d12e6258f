package tui

import (
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

var smallest = draw.Size{Width: 60, Height: 15}

func (c *console) cramped() bool {
	return c.window.Width < smallest.Width || c.window.Height < smallest.Height
}

func (c *console) View() string {
	return draw.Paint(c.lines(), &c.options.Themes[c.theme], c.window)
}

func (c *console) lines() []draw.Line {
	width, now := c.window.Width, c.now()
	if c.cramped() {
		instead := "run saltlink check"
		if c.onMaster {
			instead = "add --for 10s"
		}
		text := fmt.Sprintf("The window is %dx%d, and saltlink needs %dx%d. Enlarge it, or press q and %s.",
			width, c.window.Height, smallest.Width, smallest.Height, instead)
		return draw.Wrap(themes.Warning, text, width)
	}
	status := c.status(c.top().Hints())
	area := draw.Size{Width: width, Height: c.window.Height - 2 - len(status)}
	if !c.frozenAt.IsZero() {
		now = c.frozenAt
	}
	body := c.screen().View(area, now)
	if dialog, open := c.top().(widget.Dialog); open {
		body = draw.Overlay(body, dialog.View(area), area)
	}
	// The keys come last, since only a dialog that has been laid out knows whether it scrolls.
	hints := c.top().Hints()
	if c.hasBoth() && len(c.dialogs) == 0 && !c.top().Typing() {
		other := map[bool]string{true: "minion", false: "master"}[c.onMaster]
		hints = slices.Insert(hints, 0, widget.Hint{Key: keys.Master.As(other)})
	}
	foot := keysLine(hints, len(c.dialogs) == 0 && !c.top().Typing(), width)
	return slices.Concat([]draw.Line{c.title()}, draw.Fill(body, area.Height), status, []draw.Line{foot})
}

func (c *console) title() draw.Line {
	var label draw.Line
	if c.options.Label != "" {
		label = draw.Text(themes.UnknownBadge, " "+c.options.Label+" ")
	}
	name := draw.Spaced(2, draw.Accent(" saltlink"), c.screen().Title())
	return draw.Spread(name, draw.Spaced(1, label, c.freshness()), c.window.Width-1)
}

func (c *console) freshness() draw.Line {
	switch {
	case !c.frozenAt.IsZero():
		return draw.Text(themes.WarningBadge, " frozen "+words.Age(c.now().Sub(c.frozenAt))+" ")
	case !c.options.Recorded:
		return c.screen().Freshness(c.now())
	case c.minion != nil && !c.minion.Taken().IsZero():
		return draw.Muted(c.minion.Taken().Format("2006-01-02 15:04"))
	default:
		return nil
	}
}

// status is the rule above the keys. It carries the notice, or else why a key is blocked.
func (c *console) status(hints []widget.Hint) []draw.Line {
	const longestNotice = 4
	width := c.window.Width
	if c.notice.Width() > width-4 { // A path or an error is worth nothing cut off.
		lines := draw.Hang(draw.Space(1), themes.Strong, c.notice.String(), width-1)
		return append([]draw.Line{draw.Rule(nil, nil, width)}, draw.Clip(lines, longestNotice)...)
	}
	if c.notice != nil {
		return []draw.Line{draw.Rule(c.notice, nil, width)}
	}
	return []draw.Line{draw.Rule(draw.Muted(strings.Join(reasons(hints), "  ")), nil, width)}
}

// reasons says why keys are blocked, once for all that share a reason.
func reasons(hints []widget.Hint) []string {
	var order []string
	blocked := map[string][]string{}
	for _, hint := range hints {
		if hint.Blocked == "" {
			continue
		}
		if blocked[hint.Blocked] == nil {
			order = append(order, hint.Blocked)
		}
		blocked[hint.Blocked] = append(blocked[hint.Blocked], hint.Key.Help().Desc)
	}
	for i, reason := range order {
		order[i] = "No " + strings.Join(blocked[reason], ", ") + ": " + reason
	}
	return order
}

// keysLine shows as many keys as fit, and always the way to the rest.
func keysLine(hints []widget.Hint, withHelp bool, width int) draw.Line {
	var line, last draw.Line
	if withHelp {
		last = draw.Spaced(2, widget.Hint{Key: keys.Help}.Line(), widget.Hint{Key: keys.Quit}.Line())
		if width < 100 {
			last = widget.Hint{Key: keys.Help}.Line()
		}
	}
	for _, hint := range hints {
		longer := draw.Spaced(2, line, hint.Line())
		if longer.Width()+last.Width()+4 > width {
			break
		}
		line = longer
	}
	return draw.Spread(draw.Join(draw.Space(1), line), last, width-1)
}
