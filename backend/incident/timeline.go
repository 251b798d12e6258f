// Package incident puts the histories of many minions and masters together: as one timeline, and as a post-mortem.
package incident

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/words"
)

// together is how soon after one minion another must do the same, for both to share a line.
const together = time.Minute

// Source is the history of one minion, or of one master's log.
type Source struct {
	Name     string
	OfMaster bool
	link.History
}

// In returns the source with a copy of its events in the zone.
func (s Source) In(zone *time.Location) Source {
	s.Events = slices.Clone(s.Events)
	for i := range s.Events {
		s.Events[i].At = s.Events[i].At.In(zone)
	}
	return s
}

// Line is one event, one flap, or the same thing on many minions.
type Line struct {
	// Run is that of the first minion, and Last when the last one followed.
	Run  history.Run
	Last time.Time
	// Names are those of the minions. Master names the master's log that tells of them, if one does.
	Names  []string
	Master string
	// until is the latest end of the findings, unless one of them is lasting.
	until   time.Time
	lasting bool
}

// sameness is what the events of one line share.
type sameness struct {
	kind                   link.EventKind
	from, to, detail, seer string
	cause                  link.Cause
	code                   link.Code
	flap                   bool
}

type item struct {
	at     time.Time
	run    *history.Run
	source *Source
}

// Timeline merges the sources, oldest first. With apart, each event keeps a line of its own.
func Timeline(sources []Source, apart bool) []Line {
	var items []item
	for i := range sources {
		runs := runsOf(&sources[i], apart)
		for j := range runs {
			items = append(items, item{runs[j].Events[0].At, &runs[j], &sources[i]})
		}
	}
	slices.SortStableFunc(items, func(a, b item) int { return a.at.Compare(b.at) })
	type group struct {
		index int
		has   map[string]bool
	}
	var lines []Line
	open := map[sameness]group{}
	for _, it := range items {
		key, name := it.describe()
		g, found := open[key]
		if !found || apart || g.has[name] || it.at.Sub(lines[g.index].Last) > together {
			g = group{len(lines), map[string]bool{}}
			open[key], lines = g, append(lines, Line{Run: *it.run, Master: key.seer})
		}
		g.has[name] = true
		lines[g.index].add(name, &it.run.Events[0])
	}
	return lines
}

func runsOf(source *Source, apart bool) []history.Run {
	if !apart && !source.OfMaster {
		return history.Fold(source.Events)
	}
	runs := make([]history.Run, len(source.Events))
	for i := range runs {
		runs[i] = history.Run{Events: source.Events[i : i+1], Rounds: 1}
	}
	return runs
}

func (it item) describe() (key sameness, name string) {
	e := &it.run.Events[0]
	key = sameness{kind: e.Kind, from: e.From, to: e.To, cause: e.Cause, code: e.Code, flap: it.run.Rounds > 1}
	if e.Kind == link.EventAction {
		key.detail = e.Detail
	}
	if it.source.OfMaster {
		key.seer = it.source.Name
		return key, e.Minion
	}
	return key, it.source.Name
}

func (l *Line) add(name string, e *link.Event) {
	if l.Last = e.At; name != "" {
		l.Names = append(l.Names, name)
	}
	if e.Until == nil {
		l.lasting = true
	} else if e.Until.After(l.until) {
		l.until = *e.Until
	}
}

// First is when it began.
func (l Line) First() time.Time { return l.Run.Events[0].At }

// Source names who tells of it.
func (l Line) Source() string {
	if l.Master != "" {
		return l.Master
	}
	return link.Some(l.Names)
}

// Text says what happened, to follow the time of the first. Its own times are in that time's zone.
func (l Line) Text() string {
	if len(l.Names) < 2 {
		return fmt.Sprintf("  %-9s  %s", l.Run.Kind(), l.Run.String())
	}
	text := ", " + link.Count(len(l.Names), "minion", "minions") + l.deed()
	if l.Master != "" {
		text += ": " + link.Some(l.Names)
	}
	if last := words.Later(l.First(), l.Last); last != l.First().Format(time.TimeOnly) {
		return " to " + last + text
	}
	return text
}

// deed follows the number of minions.
func (l Line) deed() string {
	e := l.Run.Events[0]
	cause := words.Remarks(link.Event{Kind: e.Kind, Cause: e.Cause})
	switch {
	case l.Run.Rounds > 1:
		return fmt.Sprintf(" began to flap; %s: %s %s", l.Names[0], l.Run.Kind(), l.Run.String())
	case e.Kind == link.EventFinding && l.lasting:
		return " have " + string(e.Code) + words.Labelled(" at ", e.From)
	case e.Kind == link.EventFinding:
		return " had " + string(e.Code) + words.Labelled(" at ", e.From) + " until " + words.Later(e.At, l.until)
	case e.Kind == link.EventAction:
		return ": " + e.Detail
	case e.Kind == link.EventFailover:
		return " left " + e.From + " for " + e.To + cause
	case e.Kind == link.EventFailback:
		return " failed back from " + e.From + " to " + e.To + cause
	case e.Kind == link.EventReconnect:
		return " reconnected to " + e.To + cause
	default:
		return " " + string(e.Kind) + words.Labelled(" ", e.From) + words.Labelled(" to ", e.To) + cause
	}
}
