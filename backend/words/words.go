// Package words says in plain text what the link's types hold. The console, the text output and the report
// share it, and add only their own layout and colour.
package words

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
)

// Remedy labels what a finding advises.
const Remedy = "To do"

type optionColumn = Column[link.Option]

// The columns of a table of options.
var (
	OptionName   = optionColumn{"Option", func(o link.Option) Cell { return Cell{o.Name, Plain} }}
	OptionValue  = optionColumn{"Value", func(o link.Option) Cell { return Cell{o.Value, Plain} }}
	OptionSource = optionColumn{"Set in", func(o link.Option) Cell {
		if o.Source == "" {
			return Cell{"default", Muted}
		}
		return Cell{o.Source, Plain}
	}}
)

// Minion names a minion in a line of text.
func Minion(host, id string) string {
	switch {
	case id == "" && host == link.LocalHost:
		return "this host"
	case id == "" || id == host:
		return host
	case host == link.LocalHost:
		return id
	default:
		return id + " on " + host
	}
}

// Setup lists a minion's release, mode and transport, as far as they are known.
func Setup(s link.Snapshot) []string {
	return Present(string(s.Kind), Labelled("Salt ", s.SaltVersion), string(s.Mode), s.Transport)
}

// Process gives the daemon's pid and age, and is empty when none runs.
func Process(s link.Snapshot) string {
	switch {
	case s.Daemon == nil:
		return ""
	case s.Daemon.Started.IsZero():
		return fmt.Sprint("pid ", s.Daemon.PID)
	default:
		return fmt.Sprintf("pid %d, up for %s", s.Daemon.PID, Age(s.At.Sub(s.Daemon.Started)))
	}
}

// Capitals writes a status, a severity or an outcome as it heads a line.
func Capitals[T ~string](state T) string { return strings.ToUpper(string(state)) }

// Labelled puts a label before a value, and is empty where the value is.
func Labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

// Present leaves out the parts that are empty.
func Present(parts ...string) []string {
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// Zoned is the layout of a time whose reader may be in another zone.
const Zoned = time.DateTime + " -07:00"

// Age writes how long ago something was, to the second.
func Age(age time.Duration) string { return link.Span(age.Truncate(time.Second)) }

// Moment writes a time in the zone of now, with its date if that is another day.
func Moment(at, now time.Time) string {
	at = at.In(now.Location())
	switch {
	case at.IsZero():
		return "no time"
	case at.Year() != now.Year():
		return at.Format(time.DateTime)
	case at.YearDay() != now.YearDay():
		return at.Format("Jan 02 15:04:05")
	default:
		return at.Format(time.TimeOnly)
	}
}
