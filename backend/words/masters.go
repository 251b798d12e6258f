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
	MasterLink    = masterColumn{"Link", func(m link.Master) Cell { return Cell{string(m.State), Plain} }}
	masterPing    = masterColumn{"Ping", func(m link.Master) Cell { return Cell{m.Ping.String(), Plain} }}
	masterKeys    = masterColumn{"Key", func(m link.Master) Cell {
		return Cell{cmp.Or(string(m.Key), "unknown") + m.Trusted.Word("", ", master not trusted", ""), Plain}
	}}
)

// Masters is the table of a minion's masters, with the keys after a deep look.
func Masters(s link.Snapshot) Table {
	columns := append([]masterColumn{MasterName, MasterAddress, MasterLink, masterPing}, AliveChecks(s.Check)...)
	if slices.ContainsFunc(s.Masters, func(m link.Master) bool { return m.Key != "" }) {
		columns = append(columns, masterKeys)
	}
	return Tabulate(s.Masters, columns...)
}

// AliveChecks are the columns of the three tests of a link, where Salt runs the installed one.
func AliveChecks(installed link.CheckKind) []Column[link.Master] {
	return []masterColumn{
		{"Salt", func(m link.Master) Cell { return alive(m.AliveCheck.Salt, m) }},
		{"Correct", func(m link.Master) Cell { return alive(m.AliveCheck.RemoteEnd, m) }},
		{"Faulty", func(m link.Master) Cell {
			// The faulty test calls every sound link lost. That must alarm nobody whose Salt does not run it.
			if installed != link.CheckLocalEnd && Linked(m) && m.AliveCheck.LocalEnd == link.No {
				return Cell{"(lost)", Muted}
			}
			return alive(m.AliveCheck.LocalEnd, m)
		}},
	}
}

// Linked tells that the daemon holds a link to the master, sound or dead.
func Linked(m link.Master) bool { return m.State == link.Attached || m.State == link.DeadLink }

// alive writes what one test says. That it finds no link to a standby is no news.
func alive(says link.Answer, m link.Master) Cell {
	switch {
	case says == link.Unsure:
		return Cell{"?", Muted}
	case says == link.Yes && Linked(m):
		return Cell{"up", Good}
	case says == link.Yes:
		return Cell{"up", Warning}
	case Linked(m):
		return Cell{"lost", Critical}
	default:
		return Cell{"-", Muted}
	}
}
