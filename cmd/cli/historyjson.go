package cli

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

// writeTimelinesJSON writes one document with an entry a line, so that a long history is not held in memory twice.
// The entries of several minions share its lists, and each then says whose it is.
func writeTimelinesJSON(out *bufio.Writer, timelines []timeline) {
	type note struct {
		Text string `json:"text"`
	}
	fmt.Fprintf(out, "{\n  \"schema\": %d", link.Schema)
	writeList(out, "findings", timelines, func(t timeline) []link.Finding { return t.Findings }, nil)
	writeList(out, "events", timelines, func(t timeline) []link.Event { return t.Events }, func(a, b *link.Event) int { return a.At.Compare(b.At) })
	writeList(out, "periods", timelines, func(t timeline) []link.Period { return t.Periods }, func(a, b *link.Period) int { return a.Start.Compare(b.Start) })
	writeList(out, "totals", timelines, func(t timeline) []history.Totals {
		if t.err != nil {
			return nil
		}
		return []history.Totals{history.Total(t.History)}
	}, nil)
	writeList(out, "notes", timelines, func(t timeline) (notes []note) {
		for _, text := range t.Notes {
			notes = append(notes, note{text})
		}
		if t.err != nil {
			notes = append(notes, note{link.Clean(t.err.Error())})
		}
		return notes
	}, nil)
	fmt.Fprint(out, "\n}\n")
}

// writeList writes the objects that pick finds in each timeline. order, where given, interleaves those of several.
func writeList[T any](out *bufio.Writer, name string, timelines []timeline, pick func(timeline) []T, order func(a, b *T) int) {
	type entry struct {
		owner *string
		item  *T
	}
	var entries []entry
	for _, t := range timelines {
		owner, items := t.opening(), pick(t)
		entries = slices.Grow(entries, len(items))
		for i := range items {
			entries = append(entries, entry{&owner, &items[i]})
		}
	}
	if order != nil && len(timelines) > 1 {
		slices.SortStableFunc(entries, func(a, b entry) int { return order(a.item, b.item) })
	}
	fmt.Fprintf(out, ",\n  %q: [", name)
	for i, e := range entries {
		object, _ := json.Marshal(e.item) // None of these types can fail to encode.
		fmt.Fprintf(out, "%s\n    %s%s", link.AnswerOf(i > 0).Word(",", "", ""), *e.owner, object[1:])
	}
	fmt.Fprint(out, link.AnswerOf(len(entries) > 0).Word("\n  ]", "]", ""))
}

// opening is how each of the timeline's objects begins.
func (t timeline) opening() string {
	if t.host == "" {
		return "{"
	}
	owner, _ := json.Marshal(struct {
		Host string `json:"host"`
		ID   string `json:"id,omitempty"`
	}{t.host, t.id})
	return string(owner[:len(owner)-1]) + ","
}
