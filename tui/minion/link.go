package minion

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/timeline"
	"saltlink/tui/widget"
)

// item is a row that the Link view's cursor stops on: the verdict, the job path, another finding, or a master.
type item struct {
	id      string
	finding *link.Finding
	master  *link.Master
}

// pathID is that of the job path. No master has a space in its name.
const pathID = "job path "

// items lists the verdict, which stands for the finding that gave it, the job path, the other findings and the masters.
func items(snapshot link.Snapshot) []item {
	list := []item{{}}
	if len(snapshot.Path) > 0 {
		list = append(list, item{id: pathID})
	}
	for i, finding := range snapshot.Findings {
		if list[0].finding == nil && finding.Summary == snapshot.Summary {
			list[0].finding = &snapshot.Findings[i]
		} else {
			list = append(list, item{id: string(finding.Code) + " " + finding.Master, finding: &snapshot.Findings[i]})
		}
	}
	for i, master := range snapshot.Masters {
		list = append(list, item{id: master.Name, master: &snapshot.Masters[i]})
	}
	return list
}

// linkView is the first screen: verdict, job path, findings, masters, lanes and the latest events.
type linkView struct {
	// The selection is kept by name, so that a finding which comes or goes never moves it to another master.
	id              string
	cursor, masters widget.Cursor
	// step is the selected one of the job path.
	step int
}

func (v *linkView) index(list []item) int {
	if at := v.cursor.Index; at < len(list) && list[at].id == v.id {
		return at
	}
	return max(slices.IndexFunc(list, func(row item) bool { return row.id == v.id }), 0)
}

func (v *linkView) selected(snapshot link.Snapshot) item {
	list := items(snapshot)
	row := list[v.index(list)]
	if row.id == pathID {
		row.finding = findingAt(v.stepOf(snapshot), snapshot)
	}
	return row
}

func (v *linkView) stepOf(snapshot link.Snapshot) link.StepName {
	steps := worstSteps(snapshot.Path)
	return steps[min(v.step, len(steps)-1)].Step
}

func (v *linkView) press(pressed tea.KeyMsg, s scene) bool {
	list := items(s.Snapshot)
	v.cursor.Index = v.index(list)
	moved, steps := v.cursor.Move(pressed, len(list)), worstSteps(s.Snapshot.Path)
	sideways := len(steps) > 0 && keys.Button.Is(pressed)
	switch {
	case v.id != pathID:
		// The cursor arrives on the first broken step.
		v.step = max(0, slices.IndexFunc(steps, func(p link.PathStep) bool { return p.State == link.StepBroken }))
	case keys.Left.Is(pressed):
		v.step = max(v.step-1, 0)
	case sideways:
		v.step = min(v.step+1, len(steps)-1)
	}
	if sideways {
		v.cursor.Index, moved = 1, true
	}
	v.id = list[v.cursor.Index].id
	return moved
}

func (v *linkView) page(s scene) *widget.Page {
	switch row := v.selected(s.Snapshot); {
	case row.id == pathID:
		return stepPage(v.stepOf(s.Snapshot), s.Snapshot)
	case row.finding != nil:
		body := func(width int) []draw.Line { return explain(*row.finding, width) }
		return &widget.Page{Title: string(row.finding.Code), Body: body}
	case row.master != nil:
		return masterPage(*row.master, s)
	default:
		return verdictPage(s.Snapshot)
	}
}

type linkRows struct{ verdict, findings, masters, chart, events, air int }

// share gives each part what it cannot do without, and then more in the order of its worth.
func share(want linkRows, height int) (got linkRows) {
	budget := draw.Budget(height)
	got.verdict = budget.Take(min(want.verdict, 3))
	got.masters = budget.Take(min(want.masters, 5))
	got.verdict += budget.Take(want.verdict - got.verdict)
	got.findings = budget.Take(min(want.findings, 4))
	got.masters += budget.Take(want.masters - got.masters)
	got.events = budget.TakeAll(2)
	if got.events > 0 {
		got.chart = budget.TakeAll(min(want.chart, timeline.ChartFrame+2))
	}
	got.events += budget.Take(min(got.events, 1))
	if got.chart > 0 {
		got.chart += budget.Take(min(want.chart, timeline.ChartFrame+4) - got.chart)
	}
	got.air = budget.Take(3)
	got.findings += budget.Take(want.findings - got.findings)
	got.events += budget.Take(min(got.events, 2))
	if got.chart > 0 {
		got.chart += budget.Take(want.chart - got.chart)
	}
	got.events += budget.Take(height)
	return got
}

func (v *linkView) lines(s scene, area draw.Size) []draw.Line {
	if area.Width >= wideWindow {
		return v.withDetails(s, area)
	}
	return v.overview(s, area)
}

func (v *linkView) overview(s scene, area draw.Size) []draw.Line {
	list := items(s.Snapshot)
	at, firstMaster := v.index(list), len(list)-len(s.Snapshot.Masters)
	verdict := verdictLines(s.Snapshot, at == 0, area.Width)
	var path []draw.Line
	if len(s.Snapshot.Path) > 0 {
		step := -1
		if list[at].id == pathID {
			step = v.step
		}
		path = append(path, pathLine(s, step, area.Width))
	}
	chart, firstFinding := s.chart(s.timeline.Fit(s.Snapshot.At)), 1+len(path)
	findings := findingBlocks(list[firstFinding:firstMaster], at-firstFinding, area.Width)
	want := linkRows{verdict: len(verdict), findings: len(slices.Concat(findings...)), chart: chart.Height()}
	if len(s.Snapshot.Masters) > 0 {
		want.masters = len(s.Snapshot.Masters) + mastersFrame
	}
	rows := share(want, area.Height-len(path))
	air := func(rank int) []draw.Line { return make([]draw.Line, min(rows.air/rank, 1)) }
	lines := slices.Concat(air(2), draw.Clip(verdict, rows.verdict), path,
		wholeBlocks(findings, at-firstFinding, rows.findings), air(1),
		v.masterLines(s, at-firstMaster, area.Rows(rows.masters)))
	if rows.events < 2 {
		return lines
	}
	lines = append(append(lines, air(3)...), heading("Timeline", switches(s.Snapshot), area.Width))
	if rows.chart > 0 {
		lines = append(lines, chart.Lines(area.Rows(rows.chart))...)
	}
	return append(lines, latestLines(s, area.Rows(rows.events-1))...)
}

func switches(snapshot link.Snapshot) draw.Line {
	if snapshot.Switches == 0 {
		return nil
	}
	return draw.Muted(link.Count(snapshot.Switches, "switch", "switches") + " in the last hour")
}

func latestLines(s scene, area draw.Size) []draw.Line {
	events := s.timeline.Latest(area.Height)
	if len(events) == 0 {
		return remark(s.whyEmpty(), area.Width)
	}
	table := draw.Table{Columns: timeline.Columns}
	for _, event := range events {
		table.Rows = append(table.Rows, timeline.Cells(event, s.names, s.Snapshot.At))
	}
	return table.Lines(area.Width-1, -1)[1:]
}

func (p past) whyEmpty() string {
	switch {
	case p.failure != nil:
		return "The history cannot be read: " + p.failure.Error()
	case p.timeline.Loading:
		return "Reading the history" + themes.Ellipsis
	case len(p.timeline.Events) > 0:
		return "No event matches the filter."
	default:
		return "No event is known yet."
	}
}
