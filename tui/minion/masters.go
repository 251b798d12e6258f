package minion

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

// mastersFrame is the rule and the heading above the masters.
const mastersFrame = 2

const (
	addressColumn               = 1
	shortestSpark, longestSpark = 6, 40
)

func (v *linkView) masterLines(s scene, selected int, area draw.Size) []draw.Line {
	if area.Height <= mastersFrame {
		return nil
	}
	all := s.Snapshot.Masters
	if v.masters.Index = selected; selected < 0 {
		// With more masters than rows, the one that matters is the attached one.
		v.masters.Index = slices.IndexFunc(all, words.Linked)
	}
	from, to := v.masters.Window(len(all), area.Height-mastersFrame)
	lines := masterTable(s, area.Width-1).Lines(area.Width-1, selected)
	var shown draw.Line
	if to-from < len(all) {
		shown = draw.Muted(fmt.Sprintf("%d-%d of %d", from+1, to, len(all)))
	}
	title := draw.Spaced(2, draw.Strong("Masters"), shown, s.staleness())
	var untested draw.Line
	if slices.ContainsFunc(all, func(m link.Master) bool { return m.State == link.Standby && m.Key == "" }) {
		untested = draw.Muted("keys not tested: press d")
	}
	rule := draw.Rule(title, untested, area.Width)
	return slices.Concat([]draw.Line{rule, lines[0]}, lines[1+from:1+to])
}

// masterTable uses whole names where they fit, and gives the sparklines the room that is left.
func masterTable(s scene, width int) draw.Table {
	masters, checks := s.Snapshot.Masters, words.AliveChecks
	build := func(names draw.Names, spark int) draw.Table {
		table := draw.Table{Columns: []draw.Column{
			{Title: words.MasterName.Title, Shrink: len("192.168.100.100"), Name: true},
			{Title: words.MasterAddress.Title, Drop: 1},
			{Title: words.MasterLink.Title, Least: 9},
			{Title: "PING", Least: 6},
			{Title: "LAST PINGS", Least: spark, Drop: 2},
		}}
		for _, check := range checks {
			table.Columns = append(table.Columns, draw.Column{Title: check.Title, Least: len("connected")})
		}
		for _, master := range masters {
			cells := append(masterCells(master, names, s.Stale), draw.Sparkline(master.Pings, spark))
			for _, check := range checks {
				cells = append(cells, draw.Cell(check.Of(master)))
			}
			table.Rows = append(table.Rows, s.faded(cells))
		}
		if !slices.ContainsFunc(masters, func(m link.Master) bool { return m.Address != m.Name }) {
			table.Hide(addressColumn)
		}
		return table
	}
	var names draw.Names
	if build(nil, shortestSpark).Spare(width) < 0 {
		names = s.names
	}
	return build(names, min(shortestSpark+max(build(names, shortestSpark).Spare(width), 0), longestSpark))
}

func masterCells(master link.Master, names draw.Names, stale bool) []draw.Line {
	name, state := draw.Plain(names.Of(master.Name)), draw.State(master.State)
	if words.Linked(master) {
		name = name.As(themes.Strong)
	}
	if stale && master.State == link.Attached {
		state = draw.Plain("was connected")
	}
	return []draw.Line{name, draw.Cell(words.MasterAddress.Of(master)), state, answers(master)}
}

func answers(master link.Master) draw.Line {
	switch master.Answers {
	case link.Yes:
		return draw.Plain(master.Ping.String())
	case link.No:
		return draw.Text(themes.Critical, "fails")
	default:
		return draw.Muted("?")
	}
}

func masterPage(master link.Master, s scene) *widget.Page {
	port, checks := "", master.AliveCheck
	if master.PublishPort != 0 {
		port = strconv.Itoa(master.PublishPort)
	}
	word := func(says link.Answer) string { return says.Word("connected", "not connected", "unknown") }
	return &widget.Page{Title: master.Name, Body: func(width int) []draw.Line {
		const unknown = "unknown until a deep check"
		return append(draw.Fields(width, fields{
			{"State", draw.Dotted(words.State(master.State), s.staleness().String())},
			{"Address", master.Address},
			{"Publish port", port},
			{"Answers", draw.Dotted(master.Answers.Word("yes", "no", "unknown"), master.Problem)},
			{"Times", draw.Dotted(
				"lookup "+master.Lookup.String(), "connect "+master.Connect.String(), "ping "+master.Ping.String())},
			{"Minion's key", cmp.Or(string(master.Key), unknown)},
			{"Master's key", master.Trusted.Word("the minion accepts it", "the minion would refuse it", unknown)},
		}...), draw.Section("Alive check", draw.Fields(width, fields{
			{"Salt's check", word(checks.Salt) + ". It " + aliveCheck(s.Snapshot) + "."},
			{"Corrected check", word(checks.RemoteEnd) + ". It tests the remote end of the daemon's own sockets."},
		}...))...)
	}}
}
