package link

import "time"

// Term says who has set a hold or a pause, and for how long.
type Term struct {
	Who   string    `json:"who"`
	Since time.Time `json:"since"`
	// Until is zero where it has no end.
	Until time.Time `json:"until,omitzero"`
}

// Lasts tells that the term has not ended. A nil one has.
func (t *Term) Lasts(now time.Time) bool {
	return t != nil && (t.Until.IsZero() || now.Before(t.Until))
}

// Hold keeps a minion from failing back. It is for one run of the daemon, on one master.
type Hold struct {
	Term
	Master string `json:"master"`
	PID    int    `json:"pid"`
}

// RunningJob is a job that has not yet returned to its master.
type RunningJob struct {
	// ID is the job id, or the name of a scheduled job.
	ID       string `json:"id"`
	Function string `json:"function"`
	// Age is 0 for a job that had just ended.
	Age Millis `json:"age_ms"`
}

func (j RunningJob) String() string {
	switch {
	case j.Function == "":
		return j.ID
	case j.Age == 0:
		return j.ID + " (" + j.Function + ")"
	default:
		return j.ID + " (" + j.Function + ", " + j.Age.String() + ")"
	}
}
