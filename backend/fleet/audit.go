package fleet

import (
	"cmp"
	"slices"
	"strings"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// Audit is what a check of many minions shows about them as a whole.
type Audit struct {
	// Causes has the code of each finding that is more than advice.
	Causes []Share `json:"causes"`
	// Differences has the settings that are not the same on all.
	Differences []Difference `json:"differences"`
	Losses      []Loss       `json:"master_losses"`
}

// Share is the minions that have something in common. The largest comes first in a list.
type Share struct {
	Value   string   `json:"value"`
	Minions []string `json:"minions"`
}

// Difference is the values of one setting.
type Difference struct {
	Setting string  `json:"setting"`
	Values  []Share `json:"values"`
}

// Loss is what would come of losing one master.
type Loss struct {
	Master string `json:"master"`
	// Stranded groups the minions that would get no more jobs, by the reason.
	Stranded []Share `json:"stranded"`
}

// compared are the options that decide how a minion fails over.
var compared = []string{
	"transport", "master_type", "random_master", "master_alive_interval", "master_failback",
	"master_failback_interval", "master_tries",
}

// AuditOf compares the minions.
func AuditOf(snapshots []link.Snapshot) Audit {
	audit := Audit{Differences: []Difference{}, Losses: []Loss{}, Causes: groups(snapshots, Faults)}
	compare := func(setting string, value func(*link.Snapshot) string) {
		if values := groups(snapshots, func(s *link.Snapshot) []string { return []string{value(s)} }); len(values) > 1 {
			audit.Differences = append(audit.Differences, Difference{setting, values})
		}
	}
	compare("release", func(s *link.Snapshot) string { return s.SaltVersion })
	compare("master", func(s *link.Snapshot) string { return strings.Join(MasterNames(s), ", ") })
	for _, name := range compared {
		compare(name, func(s *link.Snapshot) string {
			option, _ := list.Find(s.Options, func(o link.Option) bool { return o.Name == name })
			return option.Value
		})
	}
	var masters Masters
	for i := range snapshots {
		masters.Add(&snapshots[i])
	}
	for _, m := range masters.List() {
		audit.Losses = append(audit.Losses, Loss{m.Name, groups(snapshots, func(s *link.Snapshot) []string {
			return []string{WhyStranded(s, m.Name)}
		})})
	}
	return audit
}

// Faults lists the codes of the findings that are more than advice.
func Faults(s *link.Snapshot) (codes []string) {
	for _, f := range s.Findings {
		if f.Severity != link.Info && !slices.Contains(codes, string(f.Code)) {
			codes = append(codes, string(f.Code))
		}
	}
	return codes
}

// MasterNames lists the minion's masters as configured.
func MasterNames(s *link.Snapshot) []string {
	return list.Map(s.Masters, func(m link.Master) string { return m.Name })
}

// groups leaves out the empty value.
func groups(snapshots []link.Snapshot, values func(*link.Snapshot) []string) []Share {
	minions := map[string][]string{}
	for i := range snapshots {
		for _, value := range values(&snapshots[i]) {
			minions[value] = append(minions[value], Name(snapshots[i].Host, snapshots[i].ID))
		}
	}
	all := []Share{}
	for value, names := range minions {
		if value != "" {
			all = append(all, Share{value, names})
		}
	}
	slices.SortFunc(all, func(a, b Share) int {
		return cmp.Or(len(b.Minions)-len(a.Minions), cmp.Compare(a.Value, b.Value))
	})
	return all
}

// WhyStranded says why the minion would get no more jobs if the master were lost.
// It is empty if it would, and if it does not depend on that master now.
func WhyStranded(s *link.Snapshot, master string) string {
	is := func(name string) bool { return strings.EqualFold(name, master) }
	has := func(code link.Code) bool {
		return slices.Contains(Faults(s), string(code)) || slices.Contains(s.Ignored, code)
	}
	others := list.Where(s.Masters, func(m link.Master) bool { return !is(m.Name) })
	switch {
	case len(others) == len(s.Masters):
		return ""
	case len(others) == 0:
		return "no other master is listed"
	case s.AttachedTo == nil:
		return "not known: the minion's connection cannot be seen"
	case !slices.ContainsFunc(s.AttachedTo, is):
		return ""
	case s.Mode == link.ModeActiveActive && has(link.CodeExitsOnMasterLoss):
		return "the minion exits when it loses a master"
	case s.Mode == link.ModeActiveActive:
		if slices.ContainsFunc(others, func(m link.Master) bool { return m.State == link.Attached }) {
			return ""
		}
		return "not connected to another master"
	case has(link.CodeAliveCheckOff):
		return "no alive check runs"
	default:
		return whyNoFailover(s, others)
	}
}

func whyNoFailover(s *link.Snapshot, others []link.Master) string {
	usable := false
	for _, m := range others {
		// Salt waits at a master that has not accepted the key, and exits at one that rejects it.
		if m.Key == link.KeyPending || m.Key == link.KeyRejected {
			return "the key is " + string(m.Key) + " on " + m.Name
		}
		usable = usable || m.Answers == link.Yes && !slices.ContainsFunc(s.Findings, func(f link.Finding) bool {
			return f.Master == m.Name && f.Severity != link.Info
		})
	}
	if !usable {
		return "no other master can be used"
	}
	return ""
}
