package words

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Tone is how much a cell should alarm. A view without colour ignores it.
type Tone uint8

// The tones.
const (
	Plain Tone = iota
	Muted
	Good
	Warning
	Critical
)

// Cell is the text at one place in a table.
type Cell struct {
	Text string
	Tone Tone
}

// Column is a title, and what it says of each item.
type Column[T any] struct {
	Title string
	Of    func(T) Cell
}

// Table is a row of titles, and then a row for each item.
type Table [][]string

// Tabulate puts the items in the columns.
func Tabulate[T any](items []T, columns ...Column[T]) Table {
	table := make(Table, 1+len(items))
	for _, column := range columns {
		table[0] = append(table[0], column.Title)
		for i, item := range items {
			table[1+i] = append(table[1+i], column.Of(item).Text)
		}
	}
	return table
}

// Print aligns the table with spaces, under titles in capitals. The rows that marked picks get a pointer.
func (t Table) Print(out io.Writer, marked func(row int) bool) {
	aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, " ", strings.ToUpper(strings.Join(t[0], "\t")))
	for i, row := range t[1:] {
		mark := " "
		if marked != nil && marked(i) {
			mark = ">"
		}
		fmt.Fprintln(aligned, mark, strings.Join(row, "\t"))
	}
	_ = aligned.Flush()
}
