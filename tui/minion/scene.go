package minion

import (
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/fleet"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/timeline"
	"saltlink/tui/widget"
)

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

type fields [][2]string

func (s scene) chart(zoom int) timeline.Chart {
	return timeline.Chart{
		Timeline: s.timeline, Masters: fleet.MasterNames(&s.Snapshot), Names: s.names,
		Now: s.Snapshot.At, Through: s.Through, Span: timeline.Spans[zoom],
	}
}

// staleness says how old the masters and sockets are, when they are no longer watched.
func (s scene) staleness() draw.Line {
	if !s.Stale {
		return nil
	}
	return draw.Warning("stale: as seen " + words.Age(s.now.Sub(s.Seen)) + " ago")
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
func remark(text string, width int) []draw.Line {
	return draw.Hang(draw.Space(draw.Gutter), themes.Muted, text, width-1)
}
