package widget

import (
	"fmt"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/tui/draw"
	"saltlink/tui/keys"
)

// Cursor is the selected row of a list, and the part of the list that is on the screen.
type Cursor struct {
	Index       int
	top, height int
}

// Move follows a key through a list of count rows, and tells whether the key was one that moves.
func (c *Cursor) Move(pressed tea.KeyMsg, count int) bool {
	by, moves := stride(pressed, c.height, count)
	c.Index = clamp(c.Index+by, count-1)
	return moves
}

// Window scrolls as little as shows the selected row, and returns the rows to draw.
func (c *Cursor) Window(count, height int) (from, to int) {
	c.height, c.Index = max(height, 1), clamp(c.Index, count-1)
	c.top = clamp(min(max(c.top, c.Index-c.height+1), c.Index), count-c.height)
	return c.top, min(c.top+c.height, count)
}

// Place says where in the list the cursor is, when not all of it is shown.
func (c *Cursor) Place(count int) draw.Line {
	if count <= c.height {
		return nil
	}
	return draw.Muted(fmt.Sprintf("%d of %d", c.Index+1, count))
}

func stride(pressed tea.KeyMsg, page, count int) (by int, moves bool) {
	switch {
	case keys.Up.Is(pressed):
		return -1, true
	case keys.Down.Is(pressed):
		return 1, true
	case keys.PageUp.Is(pressed):
		return -max(page-1, 1), true
	case keys.PageDown.Is(pressed):
		return max(page-1, 1), true
	case keys.Top.Is(pressed):
		return -count, true
	case keys.Bottom.Is(pressed):
		return count, true
	default:
		return 0, false
	}
}

func clamp(value, highest int) int { return max(min(value, highest), 0) }
