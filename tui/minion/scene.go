package minion

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/timeline"
	"saltlink/tui/widget"
)

// view is one of the screen's tabs.
type view interface {
	// press follows a key, and tells whether it was the view's own.
	press(pressed tea.KeyMsg, s scene) bool
	lines(s scene, area draw.Size) []draw.Line
	// page explains the selected row, and is nil where there is none.
	page(s scene) *widget.Page
}

// scene is what the views draw from. They only read it.
type scene struct {
	*feed.Entry
	past
	names draw.Names
	// now is by this machine's clock. The minion's own is Snapshot.At.
	now time.Time
}

// fields are the labels and values of a page.
type fields [][2]string

func masterNames(snapshot link.Snapshot) []string {
	names := make([]string, len(snapshot.Masters))
	for i, master := range snapshot.Masters {
		names[i] = master.Name
	}
	return names
}

// chart makes the lanes at a step of the zoom.
func (s scene) chart(zoom int) timeline.Chart {
	return timeline.Chart{
		Timeline: s.timeline, Masters: masterNames(s.Snapshot), Names: s.names,
		Now: s.Snapshot.At, Through: s.Through, Span: timeline.Spans[zoom],
	}
}

// staleness says how old the masters and sockets are, when they are no longer watched.
func (s scene) staleness() draw.Line {
	if !s.Stale {
		return nil
	}
	return draw.Text(themes.Warning, "stale: as seen "+words.Age(s.now.Sub(s.Seen))+" ago")
}

// faded mutes a row that is stale, so that an old "attached" does not pass for a present one.
func (s scene) faded(cells []draw.Line) []draw.Line {
	if s.Stale {
		for i, cell := range cells {
			cells[i] = cell.As(themes.Muted)
		}
	}
	return cells
}

func heading(title string, note draw.Line, width int) draw.Line {
	return draw.Rule(draw.Strong(title), note, width)
}

// headline is a sentence behind the badge of its status or severity.
func headline(badge draw.Line, summary string, width int) []draw.Line {
	return draw.Hang(draw.Join(badge, draw.Space(1)), themes.Strong, summary, width)
}

// remark is a sentence where a table would be.
func remark(role themes.Role, text string, width int) []draw.Line {
	return draw.Hang(draw.Space(draw.Gutter), role, text, width-1)
}
