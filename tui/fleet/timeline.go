package fleet

import (
	"context"
	"time"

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

type merged struct {
	lines  []incident.Line
	unread []string
}

// openTimeline shows the histories of many minions as one list.
func openTimeline(ctx context.Context, entries []*feed.Entry) widget.Effect {
	title := "History of " + link.Count(len(entries), "minion", "minions") + ", newest first"
	return widget.Await(ctx, title, "Reading the history of each minion.",
		func(ctx context.Context) merged { return readTimeline(ctx, entries) },
		func(page *widget.Page, read merged) { page.Body = read.view })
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
		return new(incident.Source{Name: entry.Name(), History: history}.In(time.Local))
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
