package printout

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// owner is the fields that come before those of an object, to say whose it is.
type owner struct {
	Schema int    `json:"schema,omitempty"`
	Host   string `json:"host,omitempty"`
	ID     string `json:"id,omitempty"`
	Source string `json:"source,omitempty"`
}

func (o owner) opening() string {
	if o == (owner{}) {
		return "{"
	}
	object, _ := json.Marshal(o) // Nothing in this file can fail to encode.
	return string(object[:len(object)-1]) + ","
}

// EventJSON is the line that `watch --json` prints.
func EventJSON(s link.Snapshot, event link.Event) string {
	object, _ := json.Marshal(event)
	return owner{Schema: link.Schema, Host: s.Host, ID: s.ID}.opening() + string(object[1:])
}

// TimelinesJSON writes one document with an entry a line, so that a long history is not held in memory twice.
// The entries of several minions share its lists, and each then says whose it is.
func TimelinesJSON(to io.Writer, timelines []Timeline) {
	type note struct {
		Text string `json:"text"`
	}
	out := bufio.NewWriter(to)
	defer out.Flush()
	fmt.Fprintf(out, "{\n  \"schema\": %d", link.Schema)
	writeList(out, "findings", timelines, func(t Timeline) []link.Finding { return t.Findings }, nil)
	writeList(out, "events", timelines, func(t Timeline) []link.Event { return t.Events },
		func(e *link.Event) time.Time { return e.At })
	writeList(out, "periods", timelines, func(t Timeline) []link.Period { return t.Periods },
		func(p *link.Period) time.Time { return p.Start })
	writeList(out, "totals", timelines, func(t Timeline) []history.Totals {
		if t.Err != nil || t.OfMaster {
			return nil
		}
		return []history.Totals{history.Total(t.History)}
	}, nil)
	writeList(out, "errors", timelines, func(t Timeline) []link.LoggedError { return t.Errors }, nil)
	writeList(out, "notes", timelines, func(t Timeline) []note {
		return list.Map(t.Problems(), func(text string) note { return note{text} })
	}, nil)
	fmt.Fprint(out, "\n}\n")
}

// writeList writes the objects that pick finds in each timeline. at, where given, interleaves those of several.
func writeList[T any](out io.Writer, name string, from []Timeline, pick func(Timeline) []T, at func(*T) time.Time) {
	type entry struct {
		opening *string
		item    *T
	}
	var entries []entry
	for _, t := range from {
		opening, items := owner{Host: t.Host, ID: t.ID, Source: t.Source}.opening(), pick(t)
		entries = slices.Grow(entries, len(items))
		for i := range items {
			entries = append(entries, entry{&opening, &items[i]})
		}
	}
	if at != nil && len(from) > 1 {
		slices.SortStableFunc(entries, func(a, b entry) int { return at(a.item).Compare(at(b.item)) })
	}
	fmt.Fprintf(out, ",\n  %q: [", name)
	comma, end := "", "]"
	for _, e := range entries {
		object, _ := json.Marshal(e.item)
		fmt.Fprintf(out, "%s\n    %s%s", comma, *e.opening, object[1:])
		comma, end = ",", "\n  ]"
	}
	fmt.Fprint(out, end)
}
