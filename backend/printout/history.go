package printout

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

// Timeline is the history of one minion, or of saved logs. It has a host only where there are several.
type Timeline struct {
	Host, ID string
	link.History
	Err error
}

// Problems lists the notes, and then the error.
func (t Timeline) Problems() []string {
	if t.Err == nil {
		return t.Notes
	}
	return append(slices.Clip(t.Notes), link.Clean(t.Err.Error()))
}

// Timelines writes those that could be read. With sources, no events are folded, and each has its evidence.
func Timelines(to io.Writer, timelines []Timeline, zone *time.Location, sources bool) {
	out := bufio.NewWriter(to)
	defer out.Flush()
	for i, t := range timelines {
		if t.Err != nil {
			continue
		} else if i > 0 {
			fmt.Fprintln(out)
		}
		if t.Host != "" {
			fmt.Fprintln(out, "==", words.Minion(t.Host, t.ID))
		}
		writeEvents(out, t.Events, localise(t.Events, zone), sources)
		fmt.Fprintf(out, "\n%s\n", history.Total(t.History))
		writeFindings(out, t.Findings)
	}
}

func writeEvents(out io.Writer, events []link.Event, layout string, sources bool) {
	switch {
	case len(events) == 0:
		fmt.Fprintln(out, "No events. That is no proof of a steady link:",
			"at its default log level, Salt logs only a move to another master.")
	case sources:
		for _, event := range events {
			fmt.Fprintln(out, eventLine(event.At, layout, event.Kind, words.Event(event)))
			for _, source := range words.Evidence(event) {
				fmt.Fprintf(out, "    %s\n", source)
			}
		}
	default:
		for _, run := range history.Fold(events) {
			fmt.Fprintln(out, eventLine(run.Events[0].At, layout, run.Kind(), run.String()))
		}
	}
}

// Event is the line that watch prints. Among several minions it is named.
func Event(s link.Snapshot, event link.Event, named bool) string {
	line := eventLine(event.At.Local(), time.DateTime, event.Kind, words.Event(event))
	if named {
		line += "  [" + words.Minion(s.Host, s.ID) + "]"
	}
	return line
}

func eventLine(at time.Time, layout string, kind link.EventKind, text string) string {
	stamp := "(no time)"
	if !at.IsZero() {
		stamp = at.Format(layout)
	}
	return strings.TrimSpace(fmt.Sprintf("%-*s  %-9s  %s", len(layout), stamp, kind, text))
}

// localise puts the events in the zone, and returns a layout that shows the offset if the clocks changed among them.
func localise(events []link.Event, zone *time.Location) string {
	var offsets []int
	for i := range events {
		if at := &events[i].At; !at.IsZero() {
			*at = at.In(zone)
			if _, offset := at.Zone(); !slices.Contains(offsets, offset) {
				offsets = append(offsets, offset)
			}
		}
	}
	if len(offsets) > 1 {
		return words.Zoned
	}
	return time.DateTime
}

// owner is the fields that come before those of an object, to say whose it is.
type owner struct {
	Schema int    `json:"schema,omitempty"`
	Host   string `json:"host"`
	ID     string `json:"id,omitempty"`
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
	return owner{link.Schema, s.Host, s.ID}.opening() + string(object[1:])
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
		if t.Err != nil {
			return nil
		}
		return []history.Totals{history.Total(t.History)}
	}, nil)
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
		opening, items := owner{Host: t.Host, ID: t.ID}.opening(), pick(t)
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
