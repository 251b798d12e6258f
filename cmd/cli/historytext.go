package cli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

// timelineStyle says how a timeline is written as text.
type timelineStyle struct {
	zone    *time.Location
	sources bool
}

// printTimelines writes what could be read, and fails if that is not all.
func (a *app) printTimelines(timelines []timeline, style timelineStyle) error {
	out := bufio.NewWriter(a.stdout)
	if a.json {
		writeTimelinesJSON(out, timelines)
	}
	for i, t := range timelines {
		if !a.json && t.err == nil {
			if t.host != "" {
				fmt.Fprintf(out, "%s== %s\n", link.AnswerOf(i > 0).Word("\n", "", ""), nameOf(t.host, t.id))
			}
			style.write(out, t.History)
		}
	}
	err := out.Flush()
	for _, t := range timelines {
		name := ""
		if t.host != "" {
			name = nameOf(t.host, t.id) + ": "
		}
		for _, note := range t.Notes {
			a.warn("%s%s", name, note)
		}
		if t.err != nil {
			a.warn("%s%v", name, t.err)
			err = exit(exitTrouble)
		}
	}
	return err
}

func (s timelineStyle) write(out io.Writer, h link.History) {
	layout := s.localise(h.Events)
	line := func(run history.Run) {
		stamp := fmt.Sprintf("%-*s", len(layout), "(no time)")
		if at := run.Events[0].At; !at.IsZero() {
			stamp = at.Format(layout)
		}
		fmt.Fprintln(out, strings.TrimSpace(fmt.Sprintf("%s  %-9s  %s", stamp, run.Kind(), run)))
	}
	if s.sources {
		for i, event := range h.Events {
			line(history.Run{Events: h.Events[i : i+1], Rounds: 1})
			for _, source := range history.Evidence(event) {
				fmt.Fprintf(out, "    %s\n", source)
			}
		}
	} else {
		for _, run := range history.Fold(h.Events) {
			line(run)
		}
	}
	if len(h.Events) == 0 {
		fmt.Fprintln(out, "No events. That is no proof of a steady link: at its default log level, Salt logs only a move to another master.")
	}
	fmt.Fprintf(out, "\n%s\n", history.Total(h))
	writeFindings(out, h.Findings)
}

// localise puts the events in the zone, and returns a layout that shows the offset if the clocks changed among them.
func (s timelineStyle) localise(events []link.Event) string {
	var offsets []int
	for i := range events {
		if at := &events[i].At; !at.IsZero() {
			*at = at.In(s.zone)
			if _, offset := at.Zone(); !slices.Contains(offsets, offset) {
				offsets = append(offsets, offset)
			}
		}
	}
	if len(offsets) > 1 {
		return time.DateTime + " -07:00"
	}
	return time.DateTime
}
