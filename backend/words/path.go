package words

import (
	"cmp"

	"saltlink/backend/link"
)

// Question is what a step of the job path asks.
func Question(step link.StepName) string {
	return map[link.StepName]string{
		link.StepDaemon:         "Does the daemon's event loop answer, and can it start a job?",
		link.StepAuthentication: "Does the master accept this minion, and the minion the master?",
		link.StepPublisher:      "Is the master's publishing process alive?",
		link.StepSubscription:   "Do packets on the daemon's own socket still reach the master?",
		link.StepReturn:         "Do the daemon's requests get answers, large ones too?",
	}[step]
}

// Path is the table of a minion's job path: a row for each link, and a column for each step.
func Path(s link.Snapshot) Table {
	table := Table{{"Job path"}}
	for _, step := range s.Path {
		if step.Step == link.StepDaemon {
			table = append(table, []string{cmp.Or(step.Master, "no master")})
		}
		if len(table) == 2 {
			table[0] = append(table[0], string(step.Step))
		}
		table[len(table)-1] = append(table[len(table)-1], string(step.State))
	}
	return table
}
