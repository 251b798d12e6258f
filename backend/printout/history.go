package printout

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/incident"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
)

// Timeline is the history of one minion, or of saved logs. It has a Source only where there are several.
type Timeline struct {
	// Host and ID are those of a minion that is not only a log.
	Host, ID, Source string
	OfMaster         bool
	link.History
	// Err is why there is no history. Incomplete tells that one of its logs could not be read.
	Err        error
	Incomplete bool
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
	layout := localise(timelines, zone)
	t := timelines[0]
	if len(timelines) > 1 {
		writeMerged(out, list.Where(timelines, func(t Timeline) bool { return t.Err == nil }), layout, sources)
		return
	}
	if t.OfMaster {
		writeLines(out, []incident.Source{{OfMaster: true, Name: masterLog, History: t.History}}, layout, sources)
	} else {
		writeEvents(out, t.Events, layout, sources)
		fmt.Fprintf(out, "\n%s\n", history.Total(t.History))
	}
	writeFindings(out, t.Findings)
	writeErrors(out, t.Errors, "")
}

// masterLog is the source of a master's events where there is no other.
const masterLog = "master"

func writeErrors(out io.Writer, errors []link.LoggedError, source string) {
	const shown = 5
	total := 0
	for _, e := range errors {
		total += e.Count
	}
	if total == 0 {
		return
	}
	fmt.Fprintf(out, "\n%s that saltlink does not know%s. The most frequent, with ... for what varies:\n",
		link.Count(total, "error", "errors"), words.Labelled(", in ", source))
	for _, e := range errors[:min(shown, len(errors))] {
		fmt.Fprintf(out, "  %5d  %s\n", e.Count, e.Text)
	}
}

func writeEvents(out io.Writer, events []link.Event, layout string, sources bool) {
	switch {
	case len(events) == 0:
		fmt.Fprintln(out, "No events. That is no proof of a steady connection:",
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
	return strings.TrimSpace(fmt.Sprintf("%s  %-9s  %s", stamp(at, layout), kind, text))
}

func stamp(at time.Time, layout string) string {
	if at.IsZero() {
		return fmt.Sprintf("%-*s", len(layout), "(no time)")
	}
	return at.Format(layout)
}

// localise puts the events in the zone, and returns a layout that shows the offset if the clocks changed among them.
func localise(timelines []Timeline, zone *time.Location) string {
	var offsets []int
	for _, t := range timelines {
		for i := range t.Events {
			if at := &t.Events[i].At; !at.IsZero() {
				*at = at.In(zone)
				if _, offset := at.Zone(); !slices.Contains(offsets, offset) {
					offsets = append(offsets, offset)
				}
			}
		}
	}
	if len(offsets) > 1 {
		return words.Zoned
	}
	return time.DateTime
}
