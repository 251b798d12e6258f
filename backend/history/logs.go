package history

import (
	"context"
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone files.

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

// ReadLogs makes a history of saved logs alone. c may be empty; where the minion's config is at hand, it gives
// the log's format and tells a failback from a failover. Nothing is stored.
func ReadLogs(ctx context.Context, inputs []saltlog.Input, c config.Config, query link.Query) (link.History, error) {
	options, err := logOptions(c.Link, query.Zone)
	if err != nil {
		return link.History{}, err
	}
	s := newStory()
	s.until = query.Until
	notes, err := saltlog.Read(ctx, inputs, options, s.nextPart, s.read)
	if err != nil {
		return link.History{}, err
	}
	s.settle(never)
	history := link.History{Notes: link.Scrub(append(notes, s.notes()...))}
	complaints, marks, end := s.lastComplaints(), s.marks, s.last
	names := setup{link: c.Link}
	for _, m := range marks {
		end = later(end, names.rename(m).last())
	}
	forgetKeys(marks)
	spans := spansOf(marks)
	for _, m := range marks {
		spans = appendGap(spans, m)
	}
	history.Periods = periodsOf(spans, firstTime(marks), end)
	history.Events = eventsOf(marks) // The log's own order is right even where its clock went back.
	history = Narrow(history, query)
	history.Findings = link.Scrub(diagnose.Past(history.Events, complaintsWithin(complaints, query)))
	return history, nil
}

// never is later than any line of a log.
var never = time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)

func logOptions(l config.Link, zone string) (saltlog.Options, error) {
	options := saltlog.Options{Format: l.LogFormat, DateFormat: l.LogDateFormat}
	var err error
	if zone != "" {
		options.Zone, err = Zone(zone)
	}
	return options, err
}

// Zone finds a time zone by its name, such as Europe/Berlin, or by its offset, such as +02:00.
func Zone(name string) (*time.Location, error) {
	for _, layout := range [...]string{"-07:00", "-0700", "-07"} {
		if at, err := time.Parse(layout, name); err == nil {
			_, offset := at.Zone()
			return time.FixedZone(name, offset), nil
		}
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is no time zone: give a name such as Europe/Berlin or UTC, or an offset such as +02:00", name)
	}
	return zone, nil
}

func (s *story) notes() []string {
	var notes []string
	if s.untimed {
		notes = append(notes, "Some log lines have no date and time that can be read without the minion's config, so their events have none.")
	}
	if s.thinned {
		notes = append(notes, fmt.Sprintf("Only the newest %d switches and starts have their source lines. For older ones, use --log with --until.", sourcedMarks))
	}
	if !s.rewound.IsZero() {
		notes = append(notes, fmt.Sprintf("The log's clock goes back at %s. If it was written in another time zone, name that with --tz.", s.rewound.Format(time.DateTime)))
	}
	return notes
}

func firstTime(marks []*mark) time.Time {
	var first time.Time
	for _, m := range marks {
		first = earlier(first, earlier(m.Left, m.At))
	}
	return first
}

func complaintsWithin(complaints []link.Complaint, query link.Query) []link.Complaint {
	return slices.DeleteFunc(complaints, func(c link.Complaint) bool { return !c.At.IsZero() && outside(query, c.At, c.At) })
}
