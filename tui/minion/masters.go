package minion

import (
	"cmp"
	"slices"
	"strconv"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/widget"
)

// mastersFrame is the rule and the heading above the masters.
const mastersFrame = 2

const (
	addressColumn, linkColumn, sparkColumn = 1, 2, 4
	shortestSpark, longestSpark            = 6, 40
	checksTitle, checksTitleRoom           = "alive check says", 23
)

var masterColumns = []draw.Column{
	{Title: "MASTER", Shrink: len("192.168.100.100"), Name: true},
	{Title: "ADDRESS", Drop: 2},
	{Title: "LINK", Least: 9},
	{Title: "ANSWERS", Least: 10},
	{Title: "PINGS", Least: shortestSpark, Drop: 1},
	{Title: "SALT"}, {Title: "CORRECT"}, {Title: "FAULTY"},
}

func (v *linkView) masterLines(s scene, selected int, area draw.Size) []draw.Line {
	if area.Height <= mastersFrame {
		return nil
	}
	all := s.Snapshot.Masters
	if v.masters.Index = selected; selected < 0 {
		// With more masters than rows, the one that matters is the attached one.
		v.masters.Index = slices.IndexFunc(all, func(m link.Master) bool { return slices.Contains(s.Snapshot.AttachedTo, m.Name) })
	}
	from, to := v.masters.Window(len(all), area.Height-mastersFrame)
	table := masterTable(s, all, area.Width-1)
	lines := table.Lines(area.Width-1, selected)
	title := draw.Spaced(2, draw.Strong("Masters"), shownOf(from, to, len(all)), s.staleness())
	// The note stands above the three columns that it names.
	rule := draw.Join(draw.Rule(title, nil, lines[0].Width()-checksTitleRoom),
		draw.Rule(draw.Muted(checksTitle), nil, area.Width-lines[0].Width()+checksTitleRoom))
	return slices.Concat([]draw.Line{rule, lines[0]}, lines[1+from:1+to])
}

func shownOf(from, to, count int) draw.Line {
	if to-from == count {
		return nil
	}
	return draw.Muted(strconv.Itoa(from+1) + "-" + strconv.Itoa(to) + " of " + strconv.Itoa(count))
}

// masterTable uses whole names where they fit, and gives the sparklines the room that is left.
func masterTable(s scene, masters []link.Master, width int) draw.Table {
	build := func(names draw.Names, spark int) draw.Table {
		table := draw.Table{Columns: slices.Clone(masterColumns)}
		table.Columns[sparkColumn].Least = spark
		for _, master := range masters {
			cells := append(masterCells(master, names, spark), checkCells(master, s.Snapshot.Check)...)
			if s.Stale && master.State == link.Attached {
				cells[linkColumn] = draw.Plain("was attached")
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

func masterCells(master link.Master, names draw.Names, spark int) []draw.Line {
	name := draw.Plain(names.Of(master.Name))
	if isLinked(master) {
		name = name.As(themes.Strong)
	}
	return []draw.Line{name, draw.Muted(cmp.Or(master.Address, "-")), draw.State(master.State), answers(master), draw.Sparkline(master.Pings, spark)}
}

func isLinked(master link.Master) bool {
	return master.State == link.Attached || master.State == link.DeadLink
}

func checkCells(master link.Master, installed link.CheckKind) []draw.Line {
	checks, linked := master.AliveCheck, isLinked(master)
	faulty := alive(checks.LocalEnd, linked)
	// The faulty test calls every sound link lost. That must alarm nobody whose Salt does not run it.
	if installed != link.CheckLocalEnd && linked && checks.LocalEnd == link.No {
		faulty = draw.Muted("(lost)")
	}
	return []draw.Line{alive(checks.Salt, linked), alive(checks.RemoteEnd, linked), faulty}
}

func answers(master link.Master) draw.Line {
	switch master.Answers {
	case link.Yes:
		return draw.Join(draw.Text(themes.Good, "yes "), draw.Plain(master.Ping.String()))
	case link.No:
		return draw.Text(themes.Critical, "no")
	default:
		return draw.Muted("?")
	}
}

// alive writes what one test says. That it finds no link to a standby is no news.
func alive(says link.Answer, linked bool) draw.Line {
	switch {
	case says == link.Unsure:
		return draw.Muted("?")
	case says == link.Yes && linked:
		return draw.Text(themes.Good, "up")
	case says == link.Yes:
		return draw.Text(themes.Warning, "up")
	case linked:
		return draw.Text(themes.Critical, "lost")
	default:
		return draw.Muted("-")
	}
}

func masterPage(master link.Master, s scene) *widget.Page {
	port, checks := "", master.AliveCheck
	if master.PublishPort != 0 {
		port = strconv.Itoa(master.PublishPort)
	}
	word := func(says link.Answer) string { return says.Word("up", "no link", "unknown") }
	return &widget.Page{Title: master.Name, Body: func(width int) []draw.Line {
		return slices.Concat(draw.Fields(width,
			[2]string{"Link", draw.Dotted(string(master.State), s.staleness().String())},
			[2]string{"Address", master.Address}, [2]string{"Publish port", port},
			[2]string{"Answers", draw.Dotted(master.Answers.Word("yes", "no", "unknown"), master.Problem)},
			[2]string{"Times", draw.Dotted("lookup "+master.Lookup.String(), "connect "+master.Connect.String(), "ping "+master.Ping.String())},
			[2]string{"Minion's key", cmp.Or(string(master.Key), "unknown until a deep check")},
			[2]string{"Master's key", master.Trusted.Word("the minion accepts it", "the minion would refuse it", "unknown until a deep check")},
		), draw.Section("Alive check", draw.Fields(width,
			[2]string{"Salt", word(checks.Salt) + ": what this installation's check says (" + aliveCheck(s.Snapshot) + ")"},
			[2]string{"Correct", word(checks.RemoteEnd) + ": the test on the remote end of the daemon's own sockets"},
			[2]string{"Faulty", word(checks.LocalEnd) + ": the test of some Windows releases, on the local end"},
		)))
	}}
}
