package minion

import (
	"fmt"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/timeline"
	"saltlink/tui/widget"
)

const foldPage = 100

type historyView struct {
	cursor widget.Cursor
	filter widget.Filter
	// zoom is a step of the zoom, and nil until the operator picks one.
	zoom *int
	list *timeline.List
}

// follow keeps the cursor on its event when the list changes, unless it is at the top, where new events arrive.
func (v *historyView) follow(list *timeline.List) {
	if list != v.list && v.list != nil && v.cursor.Index > 0 && v.cursor.Index < v.list.Len() {
		if event := v.list.Row(v.cursor.Index).Last(); !event.At.IsZero() {
			v.cursor.Index = list.Find(event)
		}
	}
	v.list, v.cursor.Index = list, max(min(v.cursor.Index, list.Len()-1), 0)
}

func (v *historyView) step(s scene) int {
	if v.zoom == nil {
		return s.timeline.Fit(s.Snapshot.At)
	}
	return *v.zoom
}

func (v *historyView) press(pressed tea.KeyMsg, s scene) bool {
	v.follow(s.list)
	switch {
	case v.filter.Update(pressed):
		v.cursor.Index = 0
	case keys.ZoomIn.Is(pressed):
		v.zoom = new(max(v.step(s)-1, 0))
	case keys.ZoomOut.Is(pressed):
		v.zoom = new(min(v.step(s)+1, len(timeline.Spans)-1))
	default:
		return v.cursor.Move(pressed, s.list.Len())
	}
	return true
}

func (v *historyView) lines(s scene, area draw.Size) []draw.Line {
	const frame = 2
	v.follow(s.list)
	lines, notes := v.lanes(s, area), slices.Clip(s.timeline.Notes)
	if s.failure != nil && s.list.Len() > 0 {
		notes = append(notes, "Newer events may be missing: "+s.failure.Error())
	}
	for _, note := range notes {
		lines = append(lines, draw.Join(draw.Space(draw.Gutter), draw.Warning(note)))
	}
	lines = draw.Clip(lines, area.Height-frame-3)
	if len(lines) < area.Height/2 {
		lines = append(lines, nil)
	}
	from, to := v.cursor.Window(s.list.Len(), area.Height-len(lines)-frame)
	lines = append(lines, draw.Rule(draw.Spaced(2, draw.Strong("Events"), v.filter.Line()), v.count(s), area.Width))
	if s.list.Len() == 0 {
		return append(lines, remark(s.whyEmpty(), area.Width)...)
	}
	table := draw.Table{Columns: timeline.Columns}
	for i := from; i < to; i++ {
		table.Rows = append(table.Rows, s.list.Row(i).Cells(s.names, s.Snapshot.At))
	}
	return append(lines, table.Lines(area.Width-1, v.cursor.Index-from)...)
}

func (v *historyView) lanes(s scene, area draw.Size) []draw.Line {
	chart := s.chart(v.step(s))
	if chart.Totals = true; v.cursor.Index > 0 {
		chart.Mark = s.list.Row(v.cursor.Index).Last().At
	}
	since, unknown := "", ""
	if periods := s.timeline.Periods; len(periods) > 0 {
		since = " since " + words.Moment(periods[0].Start, s.Snapshot.At)
	}
	if blind := s.timeline.Totals.Unknown; blind.Duration() >= time.Second {
		unknown = blind.String() + " unknown"
	}
	totals := draw.Muted(draw.Dotted(link.Count(s.timeline.Totals.Switches, "switch", "switches")+since, unknown))
	return append([]draw.Line{heading("Lanes", totals, area.Width)},
		chart.Lines(area.Rows((area.Height-1)/2))...)
}

func (v *historyView) count(s scene) draw.Line {
	text := link.Count(len(s.timeline.Events), "event", "events")
	if s.list.Matches < len(s.timeline.Events) {
		text = fmt.Sprintf("%d of %s", s.list.Matches, text)
	}
	if s.timeline.Loading {
		text += ", reading older ones"
	}
	return draw.Muted(text)
}

func (v *historyView) page(s scene) *widget.Page {
	if v.follow(s.list); s.list.Len() == 0 {
		return nil
	}
	row := s.list.Row(v.cursor.Index)
	if row.Rounds == 1 {
		return eventPage(row.Last(), s.Snapshot.At)
	}
	title := fmt.Sprintf("%s: the latest %d of %d events", row.Count(), min(len(row.Events), foldPage), len(row.Events))
	return &widget.Page{Title: title, Body: func(width int) []draw.Line {
		var lines []draw.Line
		for _, event := range row.Newest(foldPage) {
			lines = append(lines, draw.Spaced(2, timeline.Cells(event, s.names, s.Snapshot.At)...))
			lines = append(lines, draw.Indent(2, draw.Bullets(event.Sources, width-2))...)
		}
		return lines
	}}
}

func eventPage(event link.Event, now time.Time) *widget.Page {
	at, gap, inferred := "the log has no times", "", ""
	if !event.At.IsZero() {
		at = event.At.In(now.Location()).Format("2006-01-02 15:04:05.000 -07:00")
	}
	if event.Gap > 0 {
		gap = event.Gap.String() + " on no master"
	}
	if event.Inferred {
		inferred = "from indirect signs in the log"
	}
	facts := fields{
		{"At", at}, {"From", event.From}, {"To", event.To}, {"Cause", string(event.Cause)}, {"Gap", gap},
		{"Inferred", inferred}, {"Finding", string(event.Code)}, {"Detail", event.Detail},
	}
	return &widget.Page{Title: string(event.Kind), Body: func(width int) []draw.Line {
		return slices.Concat(draw.Fields(width, facts...), recordLines(event.Record, width),
			draw.Section("Sources", draw.Bullets(event.Sources, width)))
	}}
}

func recordLines(record *link.Record, width int) []draw.Line {
	if record == nil {
		return nil
	}
	outcome := "none recorded: it is still running, or its process was killed"
	if record.Result != nil {
		outcome = string(record.Result.Outcome) + ": " + record.Result.Message
	}
	accepted := list.Map(record.Consent.Accept, func(risk link.RiskName) string { return string(risk) })
	who := words.Actor(*record)
	if who != record.Who {
		who += words.Labelled(", as ", record.Who)
	}
	facts := fields{{"Who", who}, {"Accepted", link.Join(accepted)}, {"Outcome", outcome}}
	return slices.Concat(draw.Section("Action", draw.Fields(width, facts...)),
		draw.Section("Plan", draw.Bullets(record.Plan.Steps, width)), action.Diff(record.Plan.Change, width),
		draw.Section("What the guard saw", draw.Bullets(record.Consent.Evidence, width)))
}
