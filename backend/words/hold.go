package words

import (
	"time"

	"saltlink/backend/link"
)

// HoldEnd says until when a hold lasts.
func HoldEnd(term link.Term, now time.Time) string { return until(term, now, "a failback") }

// PauseEnd says until when the guard's pause lasts.
func PauseEnd(term link.Term, now time.Time) string { return until(term, now, "it is resumed") }

func until(term link.Term, now time.Time, end string) string {
	if term.Until.IsZero() {
		return "until " + end
	}
	return "until " + Moment(term.Until, now)
}
