package masterview

import (
	"fmt"

	"saltlink/backend/link"
	"saltlink/probes/sockets"
)

// rule finds one kind of fault in a view. Its code is the one that the minion's own diagnosis gives the same fault,
// and is empty for a fault that only a master sees.
type rule struct {
	code     link.Code
	severity link.Severity
	// has finds the fault in a minion, which is then in that state.
	has   func(Minion) bool
	state string
	// find finds a fault that is no accepted minion's, and gives a sentence for each case.
	find func(View) []string
	// one and many count the findings in the view's summary.
	one, many string
}

var notRunning = rule{
	code: link.CodeMasterUnreachable, severity: link.Critical,
	find: func(v View) []string {
		if v.Running != link.No {
			return nil
		}
		return []string{fmt.Sprintf("The master is not running: nothing listens on port %d.", v.PublishPort)}
	},
}

var rules = []rule{
	notRunning,
	{
		code: link.CodeCannotTell, severity: link.Warning, state: "unknown", one: "unknown", many: "unknown",
		has: func(m Minion) bool { return m.Connected == link.Unsure },
	},
	{
		code: link.CodeFlapping, severity: link.Critical, state: "flapping", one: "flapping", many: "flapping",
		has: func(m Minion) bool { return m.Flapping == link.Yes },
	},
	{
		code: link.CodeNotConnected, severity: link.Warning, state: "absent",
		has: func(m Minion) bool { return m.Connected == link.No },
	},
	{
		code: link.CodeKeyPending, severity: link.Warning, one: "key pending", many: "keys pending",
		find: func(v View) []string {
			return each(v.Pending, func(id string) string {
				return "The master has not accepted the key of " + id + "."
			})
		},
	},
	{
		severity: link.Warning, one: "dead socket", many: "dead sockets",
		find: func(v View) []string {
			return each(v.Dead, func(s Socket) string { return "A " + s.String() + "." })
		},
	},
}

func (r rule) status() link.Status {
	if r.code == link.CodeCannotTell {
		return link.StatusUnknown
	}
	if r.severity == link.Critical {
		return link.StatusCritical
	}
	return link.StatusWarning
}

// findings runs the rules.
func (v View) findings(rules ...rule) []link.Finding {
	var all []link.Finding
	for _, r := range rules {
		found := func(summary string) {
			all = append(all, link.Finding{Code: r.code, Severity: r.severity, Summary: summary})
		}
		if r.find != nil {
			for _, summary := range r.find(v) {
				found(summary)
			}
			continue
		}
		for _, m := range v.Minions {
			if r.has(m) {
				found(m.ID + " is " + r.state + ".")
			}
		}
	}
	return all
}

// limits finds what the look could not tell. They are the view's notes.
func (f facts) limits(v View) []link.Finding {
	var all []link.Finding
	limit := func(kind link.Finding, applies bool, format string, args ...any) {
		if applies {
			kind.Summary = fmt.Sprintf(format, args...)
			all = append(all, kind)
		}
	}
	blind := link.Finding{Code: link.CodeCannotTell, Severity: link.Warning}
	limit(blind, f.keysErr != nil, "The keys cannot be listed: %v.", f.keysErr)
	limit(blind, f.serviceErr != nil, "The sockets cannot be read: %v.", f.serviceErr)
	limit(blind, f.serviceErr == nil && v.Running == link.Unsure,
		"The master's bus is up and its port %d is not to be seen: it is starting, or in another network namespace.",
		v.PublishPort)
	limit(blind, !f.bus.Answered && v.Running != link.No, "Start events cannot be counted: %s.", f.bus.Detail)
	if v.Running != link.Yes {
		return all
	}
	info := link.Finding{Severity: link.Info}
	limit(info, *v.Unexplained > 0,
		"%s no minion's last known addresses: NAT, a changed address, salt-call, or a minion with no cached grains.",
		link.Count(*v.Unexplained, "publish socket fits", "publish sockets fit"))
	limit(info, !f.pinged, "An idle socket looks the same once its address has vanished. Only a ping tells.")
	limit(info, !sockets.CanDestroy, "This system does not tell which sockets go unanswered.")
	limit(info, f.listened > 0 && f.listened < calmAfter,
		"Start events were counted for %s. It takes %s to rule out a slow flap.",
		link.Span(f.listened), link.Span(calmAfter))
	return all
}

// each words every item. The list is never nil.
func each[T any](items []T, word func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = word(item)
	}
	return texts
}
