package words

import (
	"time"

	"saltlink/backend/link"
)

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
