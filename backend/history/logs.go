package history

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // Windows and small containers have no zone files.

	"saltlink/backend/diagnose"
	"saltlink/backend/history/internal/merge"
	"saltlink/backend/history/internal/source"
	"saltlink/backend/history/internal/ticket"
	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

// Saved is the history that saved logs give of one minion, or of one master.
type Saved struct {
	// Name is that of its first log.
	Name     string
	OfMaster bool
	link.History
}

// ReadLogs is ReadSaved for one minion's logs.
func ReadLogs(ctx context.Context, inputs []saltlog.Input, c config.Config, query link.Query) (link.History, error) {
	all, err := ReadSaved(ctx, inputs, c, query, false)
	if err != nil {
		return link.History{}, err
	}
	return all[0].History, nil
}

// ReadSaved makes histories of saved logs alone: one of all the lines that a minion wrote, and then one for each
// master's log with its rotated parts. ofMaster settles whose the lines are that may be either's.
// c may be empty; where the minion's config is at hand, it gives the log's format and tells a failback from a failover.
// Nothing is stored. With saltlog.ErrSomeUnread, the histories are those of the other logs.
func ReadSaved(
	ctx context.Context, inputs []saltlog.Input, c config.Config, query link.Query, ofMaster bool,
) (all []Saved, err error) {
	zone, err := zoneOf(query)
	if err != nil {
		return nil, err
	}
	options := saltlog.Options{Zone: zone, OfMaster: ofMaster}
	if !ofMaster {
		options.Format, options.DateFormat = c.Link.LogFormat, c.Link.LogDateFormat
	}
	writers := writers{until: query.Until}
	log, err := source.SavedLog(ctx, inputs, options, query.Until, writers.read)
	if err != nil && !errors.Is(err, saltlog.ErrSomeUnread) {
		return nil, err
	}
	notes := link.Scrub(log.Notes())
	if writers.minionName != "" || len(writers.masters) == 0 && !ofMaster {
		name := cmp.Or(writers.minionName, inputs[0].Name)
		all = append(all, Saved{Name: name, History: minionHistory(log, &writers.minion, c.Link, query)})
	}
	for _, m := range writers.masters {
		all = append(all, Saved{Name: m.name, OfMaster: true, History: masterHistory(&m.Log, query)})
	}
	if len(all) == 0 {
		all = []Saved{{Name: inputs[0].Name, OfMaster: true}}
	}
	all[0].Notes = append(notes, all[0].Notes...)
	return all, err
}

// writers sorts the entries by who wrote them.
type writers struct {
	until      time.Time
	minion     ticket.Log
	minionName string
	masters    []*masterLog
	// input is that of the last master's entry, and current its log.
	input   string
	current *masterLog
}

type masterLog struct {
	name string
	ticket.Log
}

func (w *writers) read(e saltlog.Entry) {
	switch {
	case !w.until.IsZero() && e.At.After(w.until):
	case !e.OfMaster:
		w.minionName = cmp.Or(w.minionName, e.Input)
		w.minion.Read(e)
	default:
		if w.current == nil || e.Input != w.input {
			name := saltlog.Unrotated(e.Input)
			index := slices.IndexFunc(w.masters, func(m *masterLog) bool { return m.name == name })
			if index < 0 {
				index, w.masters = len(w.masters), append(w.masters, &masterLog{name: name})
			}
			w.input, w.current = e.Input, w.masters[index]
		}
		w.current.Read(e)
	}
}

func minionHistory(log *source.Log, faults *ticket.Log, c config.Link, query link.Query) link.History {
	// The log is not used after this, so that its keys can be freed.
	entries, complaints, end := log.Entries, log.LastComplaints(), log.LastLine
	masters, arrived := source.Masters{Config: c}, time.Time{}
	for _, e := range entries {
		if end = source.Later(end, masters.Rename(e).Last()); e.IsArrival() {
			arrived = e.At
		}
	}
	faults.Connected(arrived)
	forgetKeys(entries)
	history := sumUp(entries, nil, end) // The log's own order is right even where its clock went back.
	if events := faults.FaultEvents(diagnose.MinionFault); len(events) > 0 {
		history.Events = merge.InOrder(append(history.Events, events...))
	}
	// Salt asks whether the master responds after any failed attempt, whatever the cause that it has just named.
	explained := len(complaints) > 0
	for _, f := range faults.Standing() {
		if e := f.Latest; !explained || e.Kind != saltlog.SignInTimedOut {
			complaints = append(complaints, link.Complaint{Code: f.Code, At: e.At, Master: e.Master, Line: e.Line()})
		}
	}
	history = answer(history, complaints, query)
	if faults.BrokeOff {
		history.Findings = list.Where(history.Findings, func(f link.Finding) bool {
			return f.Code == link.CodeFlapping
		})
	}
	if faults.Windows {
		history.Findings = append(diagnose.PastWrongEnd(history.Events, c.AliveInterval), history.Findings...)
	}
	return link.Aim(link.Target{Host: "the minion"}, withErrors(history, faults, query))
}

func masterHistory(log *ticket.Log, query link.Query) link.History {
	events := merge.InOrder(append(log.Events, log.FaultEvents(diagnose.MasterFault)...))
	history := Narrow(link.History{Events: link.Scrub(events), Findings: []link.Finding{}}, query)
	standing := list.Where(log.Standing(), func(f ticket.Fault) bool { return !outside(query, f.First, f.Latest.At) })
	for len(standing) > 0 {
		code := standing[0].Code
		var lines []saltlog.Entry
		standing = slices.DeleteFunc(standing, func(f ticket.Fault) bool {
			if f.Code == code {
				lines = append(lines, f.Latest)
			}
			return f.Code == code
		})
		history.Findings = append(history.Findings, link.Scrub(diagnose.FromMasterLog(code, lines))...)
	}
	return withErrors(history, log, query)
}

func withErrors(history link.History, log *ticket.Log, query link.Query) link.History {
	history.Errors = link.Scrub(list.Where(log.Errors(), func(e link.LoggedError) bool {
		return !outside(query, e.Last, e.Last)
	}))
	if log.Thinned {
		history.Notes = append(history.Notes, "The log is long, so its oldest events are left out. Use --until.")
	}
	return history
}

func zoneOf(query link.Query) (*time.Location, error) {
	if query.Zone == "" {
		return nil, nil
	}
	return Zone(query.Zone)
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
		return nil, fmt.Errorf("%q is no time zone: give a name such as Europe/Berlin or UTC, "+
			"or an offset such as +02:00", name)
	}
	return zone, nil
}
