package summary

import (
	"cmp"
	"slices"

	"saltlink/backend/link"
)

// Totals sum a history up.
type Totals struct {
	// Switches counts failovers, failbacks and reconnects.
	Switches int `json:"switches"`
	Losses   int `json:"losses"`
	// On lists the masters in the order of their first period.
	On      []Share     `json:"on"`
	None    link.Millis `json:"none_ms"`
	Unknown link.Millis `json:"unknown_ms"`
}

// Share is the time spent on one master. Master is empty where the log does not name it.
type Share struct {
	Master string      `json:"master"`
	Time   link.Millis `json:"time_ms"`
}

// Total counts the switches of a history and adds up its periods.
func Total(history link.History) Totals {
	totals := Totals{On: []Share{}}
	for i := range history.Events {
		if kind := history.Events[i].Kind; kind.IsSwitch() {
			totals.Switches++
		} else if kind == link.EventLost {
			totals.Losses++
		}
	}
	for _, period := range history.Periods {
		length := link.Millis(period.End.Sub(period.Start))
		switch period.Attached {
		case link.Yes:
			index := slices.IndexFunc(totals.On, func(s Share) bool { return s.Master == period.Master })
			if index < 0 {
				index, totals.On = len(totals.On), append(totals.On, Share{Master: period.Master})
			}
			totals.On[index].Time += length
		case link.No:
			totals.None += length
		default:
			totals.Unknown += length
		}
	}
	return totals
}

// String writes the totals on one line.
func (t Totals) String() string {
	text := link.Count(t.Switches, "switch", "switches") + ", " + link.Count(t.Losses, "loss", "losses")
	add := func(length link.Millis, place string) {
		if length > 0 {
			text += "; " + length.String() + " " + place
		}
	}
	for _, share := range t.On {
		add(share.Time, "on "+cmp.Or(share.Master, "an unnamed master"))
	}
	add(t.None, "on no master")
	add(t.Unknown, "unknown")
	return text
}
