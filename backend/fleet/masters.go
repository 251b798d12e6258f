package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"saltlink/backend/link"
)

// Master is what the minions that list one master say of it.
type Master struct {
	Name string
	// Attached counts the minions that hold a link to it, and Answering those that it answers.
	Attached, Answering int
	// CutOff names the minions that it does not answer.
	CutOff []string
}

// Masters gathers the masters of many minions, by name. Its zero value is ready for use.
type Masters struct{ byName map[string]*Master }

// Add counts one minion. One whose host cannot be reached says nothing of any master, whatever it said before.
func (m *Masters) Add(snapshot *link.Snapshot) {
	if _, unreachable := snapshot.Finding(link.CodeHostUnreachable); unreachable {
		return
	}
	for i := range snapshot.Masters {
		seen := &snapshot.Masters[i]
		master := m.master(seen.Name)
		if seen.State == link.Attached {
			master.Attached++
		}
		switch seen.Answers {
		case link.Yes:
			master.Answering++
		case link.No:
			master.CutOff = append(master.CutOff, Name(snapshot.Host, snapshot.ID))
		case link.Unsure:
		}
	}
}

// master finds or makes the entry. Host names are the same in any letter case.
func (m *Masters) master(name string) *Master {
	if m.byName == nil {
		m.byName = map[string]*Master{}
	}
	key := strings.ToLower(name)
	if m.byName[key] == nil {
		m.byName[key] = &Master{Name: name}
	}
	return m.byName[key]
}

// List returns the masters in order of their names.
func (m *Masters) List() []Master {
	var list []Master
	for _, key := range slices.Sorted(maps.Keys(m.byName)) {
		slices.Sort(m.byName[key].CutOff)
		list = append(list, *m.byName[key])
	}
	return list
}

// Status is critical when the master answers nobody, and a warning when some are cut off.
func (m Master) Status() link.Status {
	switch {
	case m.Answering == 0 && len(m.CutOff) == 0:
		return link.StatusUnknown
	case m.Answering == 0:
		return link.StatusCritical
	case len(m.CutOff) > 0:
		return link.StatusWarning
	default:
		return link.StatusOK
	}
}

// Verdict tells a master that is down from minions that are cut off. It follows the master's name.
func (m Master) Verdict() string {
	cut := len(m.CutOff)
	switch {
	case m.Answering == 0 && cut == 0:
		return "has not been probed"
	case m.Answering == 0 && cut == 1:
		return fmt.Sprintf("does not answer %s, the only one to probe it", m.CutOff[0])
	case m.Answering == 0:
		return fmt.Sprintf("is down for all %d", cut)
	case cut == 0 && m.Answering == 1:
		return "answers its 1 minion"
	case cut == 0:
		return fmt.Sprintf("answers all %d", m.Answering)
	case cut == 1:
		return fmt.Sprintf("answers %d; only %s is cut off", m.Answering, m.CutOff[0])
	default:
		return fmt.Sprintf("answers %d; %d are cut off: %s", m.Answering, cut, Some(m.CutOff))
	}
}
