package tui

import (
	"slices"
	"strings"

	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// helpPage lists every key, after the whole reason for each that is blocked now.
func helpPage(hints []widget.Hint) *widget.Page {
	const keyWidth = 16
	return &widget.Page{Title: "Keys", Body: func(width int) []draw.Line {
		lines := draw.Section("Blocked now", draw.Bullets(reasons(hints), width))
		for _, group := range keys.Groups() {
			var rows []draw.Line
			for _, binding := range group.Bindings {
				names := draw.Strong(strings.Join(binding.Names(), " ")).Fit(keyWidth)
				rows = append(rows, draw.Hang(names, themes.Text, binding.Does, width)...)
			}
			lines = slices.Concat(lines, draw.Section(group.Title, rows))
		}
		return append(lines[1:], draw.Section("Reading the screen", draw.Fields(width, legend...))...)
	}}
}

var legend = [][2]string{
	{"ANSWERS", "Whether the master answers a Salt ping now"},
	{"PINGS", "Taller is slower, and " + themes.Missed + " was not answered"},
	{"SALT", "What this installation's alive check says of the link"},
	{"CORRECT", "The test on the remote end of the daemon's own sockets"},
	{"FAULTY", "The test on the local end; in brackets where Salt does not use it"},
	{"none", "Time on no master; " + themes.LaneUnknown + " where there is no evidence"},
	{"gap", "How long the minion was on no master"},
}
