package printout

import (
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/backend/words"
)

// Worst returns the snapshot whose status counts for them all.
func Worst(snapshots []link.Snapshot) link.Snapshot {
	return slices.MaxFunc(snapshots, func(a, b link.Snapshot) int { return a.Status.Rank() - b.Status.Rank() })
}

func pluginLine(snapshots []link.Snapshot) string {
	top := Worst(snapshots)
	line := "SALTLINK " + words.Capitals(top.Status) + " - "
	if len(snapshots) == 1 {
		return line + withoutBars(top.Summary) + performanceData(top)
	}
	counts := map[link.Status]int{}
	for _, s := range snapshots {
		counts[s.Status]++
	}
	line += fmt.Sprintf("%d of %d minions ok", counts[link.StatusOK], len(snapshots))
	if top.Status != link.StatusOK {
		line += withoutBars("; " + words.Minion(top.Host, top.ID) + ": " + top.Summary)
	}
	return line + fmt.Sprintf(" | ok=%d warning=%d critical=%d unknown=%d",
		counts[link.StatusOK], counts[link.StatusWarning], counts[link.StatusCritical], counts[link.StatusUnknown])
}

// withoutBars keeps a monitoring system from reading outside text as performance data.
func withoutBars(text string) string { return strings.ReplaceAll(text, "|", "/") }

// performanceData leaves out what is not known, and gives U for a ping that was not answered.
func performanceData(s link.Snapshot) string {
	if len(s.Masters) == 0 {
		return ""
	}
	var pings strings.Builder
	attached, answers := 0, map[link.Answer]int{}
	for _, m := range s.Masters {
		if answers[m.Answers]++; m.State == link.Attached {
			attached++
		}
		value := m.Answers.Word(fmt.Sprintf("%.6fs;;;0", m.Ping.Duration().Seconds()), "U", "U")
		fmt.Fprintf(&pings, " 'ping_%s'=%s", strings.NewReplacer("'", "_", "=", "_", "|", "_").Replace(m.Name), value)
	}
	data := " |"
	if s.AttachedTo != nil {
		data += fmt.Sprintf(" attached=%d;;;0", attached)
	}
	if answers[link.Unsure] == 0 {
		data += fmt.Sprintf(" answering=%d;;;0;%d", answers[link.Yes], len(s.Masters))
	}
	return data + fmt.Sprintf(" switches=%d;;;0%s", s.Switches, &pings)
}
