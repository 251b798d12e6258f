package printout

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/words"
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
