package draw

import (
	"slices"
	"strings"

	"saltlink/internal/list"
	"saltlink/themes"
)

// Gutter is the room for the pointer before a row.
const Gutter = 3

// gapIn returns the blanks between two columns. A narrow window needs the room for names.
func gapIn(width int) int {
	if width < 70 {
		return 1
	}
	return 2
}

// Column says how one column of a table gives way.
type Column struct {
	Title string
	// Least is the width that it has even with narrower cells, so that changing values do not move the table.
	Least int
	// Shrink is the width that it may be cut down to. Zero never cuts it.
	Shrink int
	// Drop orders the columns that a narrow window loses, highest first. Zero always stays.
	Drop int
	// Name cuts cells in the middle.
	Name bool
}

// Table is columns, and the rows of cells that are on the screen.
type Table struct {
	Columns []Column
	Rows    [][]Line
}

// Spare returns how many cells are left over when nothing is cut. It is negative where something must be.
func (t Table) Spare(width int) int { return width - total(t.natural(), gapIn(width)) }

// Hide takes a column out.
func (t *Table) Hide(column int) {
	t.Columns = slices.Concat(t.Columns[:column], t.Columns[column+1:])
	for i, cells := range t.Rows {
		t.Rows[i] = slices.Delete(cells, column, column+1)
	}
}

// Lines draws the heading and then the rows, with a pointer at the selected one.
func (t Table) Lines(width, selected int) []Line {
	widths := t.widths(width)
	titles := list.Map(t.Columns, func(column Column) Line { return Muted(strings.ToUpper(column.Title)) })
	lines := []Line{t.row(titles, widths, gapIn(width), false)}
	for i, cells := range t.Rows {
		lines = append(lines, t.row(cells, widths, gapIn(width), i == selected))
	}
	return lines
}

// Pointer fills the gutter before a row.
func Pointer(selected bool) Line {
	if selected {
		return Accent(" " + themes.Pointer + " ")
	}
	return Space(Gutter)
}

func (t Table) row(cells []Line, widths []int, gap int, selected bool) Line {
	shown := make([]Line, len(cells))
	for i, cell := range cells {
		if t.Columns[i].Name {
			cell = cell.CutMiddle(widths[i])
		}
		if shown[i] = cell.Fit(widths[i]); selected && i == 0 {
			shown[i] = shown[i].As(themes.Selected)
		}
	}
	return Join(Pointer(selected), Spaced(gap, shown...))
}

func (t Table) natural() []int {
	widths := make([]int, len(t.Columns))
	for i, column := range t.Columns {
		widths[i] = max(column.Least, len(column.Title))
		for _, cells := range t.Rows {
			widths[i] = max(widths[i], cells[i].Width())
		}
	}
	return widths
}

// widths drops columns until the rest can fit, then takes cells from whichever has most to give.
func (t Table) widths(width int) []int {
	gap := gapIn(width)
	widths, floors, drops := t.natural(), t.natural(), make([]int, len(t.Columns))
	for i, column := range t.Columns {
		if drops[i] = column.Drop; column.Shrink > 0 {
			floors[i] = min(floors[i], column.Shrink)
		}
	}
	for total(floors, gap) > width && slices.Max(drops) > 0 {
		i := slices.Index(drops, slices.Max(drops))
		widths[i], floors[i], drops[i] = 0, 0, 0
	}
	for excess := total(widths, gap) - max(width, total(floors, gap)); excess > 0; excess-- {
		widest := 0
		for i := range widths {
			if widths[i]-floors[i] > widths[widest]-floors[widest] {
				widest = i
			}
		}
		widths[widest]--
	}
	return widths
}

func total(widths []int, gap int) int {
	sum := Gutter - gap
	for _, width := range widths {
		if width > 0 {
			sum += width + gap
		}
	}
	return sum
}
