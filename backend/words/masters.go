package words

import (
	"cmp"
	"slices"

	"saltlink/backend/link"
)

type masterColumn = Column[link.Master]

// The columns of a table of masters.
var (
	MasterName    = masterColumn{"Master", func(m link.Master) Cell { return Cell{m.Name, Plain} }}
	MasterAddress = masterColumn{"Address", func(m link.Master) Cell { return Cell{cmp.Or(m.Address, "-"), Muted} }}
	MasterLink    = masterColumn{"State", func(m link.Master) Cell { return Cell{State(m.State), Plain} }}
	masterPing    = masterColumn{"Ping", func(m link.Master) Cell { return Cell{m.Ping.String(), Plain} }}
	masterKeys    = masterColumn{"Key", func(m link.Master) Cell {
		return Cell{cmp.Or(string(m.Key), "unknown") + m.Trusted.Word("", ", master not trusted", ""), Plain}
	}}
)

// Masters is the table of a minion's masters, with the keys after a deep look.
func Masters(s link.Snapshot) Table {
	columns := append([]masterColumn{MasterName, MasterAddress, MasterLink, masterPing}, AliveChecks...)
	if slices.ContainsFunc(s.Masters, func(m link.Master) bool { return m.Key != "" }) {
		columns = append(columns, masterKeys)
	}
	return Tabulate(s.Masters, columns...)
}

// AliveChecks sets what Salt's own alive check says beside the truth: the corrected check, and the job path.
// Both are quiet unless they differ.
var AliveChecks = []Column[link.Master]{
	{"Salt's check", func(m link.Master) Cell { return alive(m.AliveCheck.Salt, m) }},
	{"Really", func(m link.Master) Cell { return alive(really(m), m) }},
}

func really(m link.Master) link.Answer {
	if m.State == link.DeadLink {
		return link.No
	}
	return m.AliveCheck.RemoteEnd
}

// State words a status, an outcome or a master's state. JSON keeps its own word for a master that is connected.
func State[T ~string](state T) string {
	if string(state) == string(link.Attached) {
		return "connected"
	}
	return string(state)
}

// Linked tells that the daemon holds a link to the master, sound or dead.
func Linked(m link.Master) bool { return m.State == link.Attached || m.State == link.DeadLink }

// alive writes what one check says. That neither finds a connection to a standby is no news.
func alive(says link.Answer, m link.Master) Cell {
	word := says.Word("connected", "not connected", "?")
	switch differ := m.AliveCheck.Salt != really(m) && m.AliveCheck.Salt != link.Unsure && really(m) != link.Unsure; {
	case differ && says == link.No:
		return Cell{word, Critical}
	case differ:
		return Cell{word, Plain}
	case says == link.No && !Linked(m):
		return Cell{"", Muted}
	default:
		return Cell{word, Muted}
	}
}
