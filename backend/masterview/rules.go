package masterview

import (
	"fmt"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/sockets"
)

type rule struct {
	// has finds it in a minion, which then has the state and status.
	has    func(Minion) bool
	state  string
	status link.Status
	// cases counts a fault that is no accepted minion's.
	cases func(View) int
	// one and many name the findings in the view's summary.
	one, many string
}

var rules = []rule{
	{
		has:   func(m Minion) bool { return m.Connected == link.Unsure },
		state: "unknown", status: link.StatusUnknown, one: "unknown", many: "unknown",
	},
	{
		has:   func(m Minion) bool { return m.Flapping == link.Yes },
		state: "flapping", status: link.StatusCritical, one: "flapping", many: "flapping",
	},
	{
		has:   func(m Minion) bool { return m.Connected == link.No && m.Drained == nil },
		state: "absent", status: link.StatusWarning,
	},
	{
		has:   func(m Minion) bool { return m.Drained != nil },
		state: "drained", status: link.StatusOK, one: "drained to another master", many: "drained to another master",
	},
	{cases: func(v View) int { return len(v.Pending) }, one: "key pending", many: "keys pending"},
	{cases: func(v View) int { return len(v.Dead) }, one: "dead socket", many: "dead sockets"},
}

func (r rule) findings(v View) int {
	if r.has == nil {
		return r.cases(v)
	}
	return len(list.Where(v.Minions, r.has))
}

func (f facts) notes(v View) []string {
	notes := []string{}
	note := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	note(f.keysErr != nil, "The keys cannot be listed: %v.", f.keysErr)
	note(f.serviceErr != nil, "The sockets cannot be read: %v.", f.serviceErr)
	note(f.serviceErr == nil && v.Running == link.Unsure,
		"The master's bus is up and its port %d is not to be seen: it is starting, or in another network namespace.",
		v.PublishPort)
	note(!f.bus.Answered && v.Running != link.No, "Start events cannot be counted: %s.", f.bus.Detail)
	if v.Running != link.Yes {
		return notes
	}
	note(*v.Unexplained > 0,
		"%s no minion's last known addresses: NAT, a changed address, salt-call, or a minion with no cached grains.",
		link.Count(*v.Unexplained, "publish socket fits", "publish sockets fit"))
	note(!f.pinged, "An idle socket looks the same once its address has vanished. Only a ping tells.")
	note(!sockets.CanDestroy, "This system does not tell which sockets go unanswered.")
	note(f.listened > 0 && f.listened < calmAfter,
		"Start events were counted for %s. It takes %s to rule out a slow flap.",
		link.Span(f.listened), link.Span(calmAfter))
	return notes
}
