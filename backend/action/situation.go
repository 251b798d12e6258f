package action

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"saltlink/backend/attach"
	"saltlink/backend/diagnose"
	"saltlink/backend/link"
	"saltlink/probes/bus"
)

// situation is an observation with its verdict.
type situation struct {
	link.Observation
	snapshot   link.Snapshot
	attachment attach.Attachment
}

func newSituation(seen link.Observation) situation {
	return situation{Observation: seen, snapshot: diagnose.Diagnose(seen), attachment: attach.Of(seen)}
}

func sameLinks(a, b link.Observation) bool {
	return a.PID() == b.PID() && attach.Of(a).Same(attach.Of(b))
}

const seeCheck = "See `saltlink check`."

func refuse(reason, instead string) *link.Refusal {
	return &link.Refusal{Reason: reason, Instead: instead}
}

// Blocked gives the reason for each action that cannot be planned, as far as that is known without a rehearsal.
func Blocked(seen link.Observation, snapshot link.Snapshot, isReadOnly bool) map[link.Action]string {
	s := situation{Observation: seen, snapshot: snapshot, attachment: attach.Of(seen)}
	blocked := map[link.Action]string{}
	for _, action := range []link.Action{link.Failover, link.Failback, link.Reconnect, link.Restart, link.Fix} {
		if refusal := s.obstacle(action, isReadOnly); refusal != nil {
			blocked[action] = link.Clean(refusal.Reason)
		}
	}
	return blocked
}

func (s situation) obstacle(action link.Action, isReadOnly bool) *link.Refusal {
	if isReadOnly {
		return link.ReadOnlyRefusal()
	}
	for _, code := range []link.Code{link.CodeNoMinion, link.CodeNeedsPrivilege} {
		if finding, found := s.snapshot.Finding(code); found {
			return &link.Refusal{Reason: finding.Summary, Instead: finding.Remedy}
		}
	}
	if s.IsSyndic() {
		return refuse("This is a syndic. It is connected to each of its masters, and saltlink cannot move it.",
			"Restart salt-syndic with its service manager.")
	}
	if action == link.Restart || action == link.Fix {
		return nil
	}
	if finding, found := s.snapshot.Finding(link.CodeMasterless); found {
		return refuse(finding.Summary, "")
	}
	return cmp.Or(s.daemonObstacle(), s.hostFault(), s.modeObstacle(action), s.linkObstacle(action))
}

func (s situation) daemonObstacle() *link.Refusal {
	switch daemon := s.Process.Daemon; {
	case daemon == nil && s.attachment.Known:
		return refuse("The minion is not running.", "Start it with `saltlink restart`.")
	case !s.attachment.Known || s.Loop == nil:
		return refuse("It is not known which master the minion is on.", "See `saltlink check --deep`.")
	case daemon.Stopped || s.Loop.Failure == bus.Timeout:
		return refuse("The minion's event loop does not answer, so it would act on the event at some later time.",
			seeCheck)
	case len(s.Process.Twins) > 0:
		return refuse("More than one daemon runs with this config, and the event could reach either.", seeCheck)
	case !s.Loop.Answered:
		return refuse("The minion's event bus cannot be used: "+s.Loop.Detail+".", seeCheck)
	default:
		return nil
	}
}

func (s situation) modeObstacle(action link.Action) *link.Refusal {
	switch mode := s.Mode(); {
	case mode == "":
		return refuse("The config does not tell the minion's masters.", "See `saltlink config`.")
	case action == link.Reconnect || mode == link.ModeFailover:
		return nil
	case mode == link.ModeSingle:
		return refuse("The minion is not in failover mode: it has one master.",
			"`saltlink reconnect` reconnects to it. If the name is a load balancer's, only that picks the master.")
	default:
		return refuse("The minion is not in failover mode: it is active-active, on all its masters at once.",
			"`saltlink reconnect` reconnects to them.")
	}
}

func (s situation) linkObstacle(action link.Action) *link.Refusal {
	links := s.attachment.Links
	_, moved := s.snapshot.Finding(link.CodeMasterMoved)
	switch {
	case len(links) == 0 && action == link.Reconnect && moved:
		return nil // Salt still believes that it is connected, so it heeds the event
	case len(links) == 0:
		return refuse("The minion is not connected to a master, and ignores these events while it tries to connect.",
			"`saltlink check --deep` tells why.")
	case slices.ContainsFunc(links, func(l attach.Link) bool { return l.Master == attach.Unlisted }):
		return refuse("No name in the config resolves to the address that the minion is connected to, so saltlink "+
			"cannot move it.",
			"`saltlink restart` makes it read its config and look the names up again.")
	case action == link.Failback && links[0].Master == 0:
		return refuse("The minion is already on its first master, "+links[0].Name+".",
			"`saltlink reconnect` reconnects to it.")
	default:
		return nil
	}
}

// find returns the index of the master with that entry, or the only one with that name, short name or address.
func (s situation) find(name string) (int, *link.Refusal) {
	var entries []string
	var near []int
	for index, m := range s.Masters {
		if m.Entry == name {
			return index, nil
		}
		if strings.EqualFold(m.Host, name) || isShortFor(name, m.Host) ||
			(name != "" && s.snapshot.Masters[index].Address == name) {
			near = append(near, index)
		}
		entries = append(entries, m.Entry)
	}
	if len(near) == 1 {
		return near[0], nil
	}
	return 0, refuse(name+" is not one of the minion's masters.", "They are "+link.Join(entries)+".")
}

func isShortFor(name, host string) bool {
	first, _, _ := strings.Cut(host, ".")
	_, notAddress := netip.ParseAddr(host)
	return notAddress != nil && strings.EqualFold(first, name)
}
