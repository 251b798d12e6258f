package fleet

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/incident"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/widget"
)

const (
	readAtOnce    = 32
	timelineLines = 500
)

// timelineDialog shows the histories of many minions as one list, newest first.
type timelineDialog struct {
	widget.Page
	task *widget.Task[merged]
}

type merged struct {
	lines  []incident.Line
	unread []string
}

func openTimeline(ctx context.Context, entries []*feed.Entry) widget.Effect {
	task, cmd := widget.Start(ctx, func(ctx context.Context) merged { return readTimeline(ctx, entries) })
	dialog := &timelineDialog{task: task}
	dialog.Title = "History of " + link.Count(len(entries), "minion", "minions") + ", newest first"
	dialog.Body = func(width int) []draw.Line { return task.Lines("Reading the history of each minion.", width) }
	return widget.Effect{Open: dialog, Cmd: cmd}
}

func readTimeline(ctx context.Context, entries []*feed.Entry) (m merged) {
	sources := list.MapAtOnce(readAtOnce, entries, func(entry *feed.Entry) *incident.Source {
		if entry.Minion == nil {
			return nil
		}
		history, err := entry.Minion.History(ctx, link.Query{Partial: true})
		if err != nil {
			return nil
		}
		history.Events = list.Map(history.Events, func(e link.Event) link.Event {
			e.At = e.At.Local()
			return e
		})
		return &incident.Source{Name: entry.Name(), History: history}
	})
	var read []incident.Source
	for i, source := range sources {
		if source == nil {
			m.unread = append(m.unread, entries[i].Name())
		} else {
			read = append(read, *source)
		}
	}
	m.lines = list.Last(incident.Timeline(read, false), timelineLines)
	return m
}

func (m merged) view(width int) (lines []draw.Line) {
	if len(m.unread) > 0 {
		lines = draw.Warning("! ").Before(width, "The history of "+link.Some(m.unread)+" could not be read.")
	}
	if len(m.lines) == 0 {
		return append(lines, draw.Plain("No events."))
	}
	for i := range m.lines {
		line := m.lines[len(m.lines)-1-i]
		first := line.First()
		lines = append(lines, draw.Muted(first.Format("Jan _2 ")).
			Before(width, first.Format(time.TimeOnly)+line.Text()+" ["+line.Source()+"]")...)
	}
	return lines
}

func (d *timelineDialog) Update(msg tea.Msg) widget.Effect {
	read, tick := d.task.Update(msg)
	if read != nil {
		d.Body = read.view
	}
	effect := d.Page.Update(msg)
	if effect.Cmd = tea.Batch(effect.Cmd, tick); effect.Close {
		d.task.Cancel()
	}
	return effect
}
