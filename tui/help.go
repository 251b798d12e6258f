package tui

import (
	"strings"

	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// helpPage lists every key, after the whole reason for each that is blocked now.
func (c *console) helpPage() *widget.Page {
	const keyWidth = 16
	hints, groups, terms := c.screen().Hints(), keys.Groups(), legend
	if c.onMaster && c.minion == nil {
		groups, terms = masterKeys, nil
	}
	return &widget.Page{Title: "Keys", Body: func(width int) []draw.Line {
		lines := draw.Section("Blocked now", draw.Bullets(reasons(hints), width))
		for _, group := range groups {
			var rows []draw.Line
			for _, binding := range group.Bindings {
				names := draw.Strong(strings.Join(binding.Names(), " ")).Fit(keyWidth)
				rows = append(rows, names.Before(width, binding.Does)...)
			}
			lines = append(lines, draw.Section(group.Title, rows)...)
		}
		return append(lines[1:], draw.Section("Reading the screen", draw.Fields(width, terms...))...)
	}}
}

var masterKeys = []keys.Group{
	{Title: "Look", Bindings: []keys.Binding{
		{Binding: keys.Check.Binding, Does: "Ping every minion"},
		{Binding: keys.Deep.Binding, Does: "Ping, and ask the host of each minion that does not answer why"},
		{Binding: keys.Cure.Binding, Does: "Fix the selected minion, and all with the same cause"},
		{Binding: keys.Open.Binding, Does: "Open a missing minion's own screen, over ssh"},
		{Binding: keys.Next.Binding, Does: "Show the masters' findings, and all sockets, keys and notes"},
		keys.Master,
		{Binding: keys.Filter.Binding, Does: "Filter the minions"},
		keys.Faults,
		{Binding: keys.Back.Binding, Does: "Close, or show all minions"},
	}},
	{Title: "The console", Bindings: []keys.Binding{keys.Quit, keys.Interrupt, keys.Freeze, keys.Theme, keys.Help}},
	{Title: "Move", Bindings: []keys.Binding{keys.Up, keys.Down, keys.PageUp, keys.PageDown, keys.Top, keys.Bottom}},
}

var legend = [][2]string{
	{"PING", "How fast the master answers a Salt ping now"},
	{"LAST PINGS", "Taller is slower, and " + themes.Missed + " was not answered"},
	{"SALT'S CHECK", "What Salt's own alive check says. It is often wrong"},
	{"REALLY", "Whether the minion has a connection that works, by a corrected check"},
	{"no master", "Time with no master; " + themes.LaneUnknown + " where that is not known"},
	{"gap", "How long the minion was on no master"},
}
