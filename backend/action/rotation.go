package action

import (
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

// rotation is a failover minion's private order of masters, and the one that it is on, as indexes.
//
// No event picks a master. After a loss the minion moves the lost one to the end of its order and tries them from the
// front, so the order depends on every switch since it started. A failback event restores the configured order.
type rotation struct {
	order []int
	on    int
	// certain tells that the order is known, not just likely.
	certain bool
}

// hop is one event and what is expected of it.
type hop struct {
	failback bool
	// passed are the masters that the minion tries in vain before it lands.
	passed []int
	after  rotation
}

func (s situation) configuredOrder() []int {
	order := make([]int, len(s.Masters))
	for i := range order {
		order[i] = i
	}
	return order
}

// resetsOrder tells that Salt will not find the master in its own list, which has the entry with its port,
// and starts from the top.
func (s situation) resetsOrder(on int) bool { return s.Masters[on].Entry != s.Masters[on].SaltName() }

// shuffles tells that the next master after a loss is left to chance.
func (s situation) shuffles(on int) bool {
	return s.Config.Link.RandomMaster && (!s.Config.Link.Failback || !s.resetsOrder(on))
}

// heedsFailback tells that the daemon's idea of its first master is the config's:
// any other name raises an error in its loop.
func (s situation) heedsFailback() bool {
	return s.Config.Link.MasterType == "failover" && (!s.Config.Link.RandomMaster || s.Config.Link.Failback)
}

// attempts returns the order in which the minion tries its masters after the event.
func (s situation) attempts(r rotation, failback bool) rotation {
	if failback || s.resetsOrder(r.on) {
		return rotation{order: s.configuredOrder(), certain: !s.Config.Link.RandomMaster}
	}
	return rotation{order: append(without(r.order, r.on), r.on), certain: r.certain || len(r.order) <= 2}
}

func without(order []int, master int) []int {
	return list.Where(order, func(index int) bool { return index != master })
}

// next predicts a hop. It returns false when the minion would land nowhere.
func (s situation) next(r rotation, failback bool) (hop, bool) {
	h := hop{failback: failback, after: s.attempts(r, failback)}
	for _, index := range h.after.order {
		if s.prospectOf(index).lands() {
			h.after.on = index
			return h, true
		}
		h.passed = append(h.passed, index)
	}
	return h, false
}

// rotation is the daemon's likely order. A switch that seems to lie outside its life may be its own all the same,
// if the clock has been set.
func (s situation) rotation() rotation {
	r := s.replay()
	r.certain = r.certain && !slices.ContainsFunc(s.Recent.Events, func(e link.Event) bool {
		return e.Kind.IsSwitch() && (e.At.Before(s.Process.Daemon.Started) || s.Ahead(e.At))
	})
	return r
}

// replay goes through the switches since the daemon started.
// Where they are not all known, it assumes that no master was ever passed over.
func (s situation) replay() rotation {
	on, configured := s.attachment.Links[0].Master, s.configuredOrder()
	assumed := rotation{order: slices.Concat(configured[on:], configured[:on]), on: on}
	r, replayed := rotation{order: configured, on: on, certain: s.knowsEverySwitch()}, false
	for _, event := range s.Recent.Events {
		if !event.Kind.IsSwitch() || event.At.Before(s.Process.Daemon.Started) {
			continue
		}
		from, to := s.indexOf(event.From), s.indexOf(event.To)
		if from < 0 || to < 0 {
			return assumed
		}
		if !replayed && !r.certain {
			r.order = slices.Concat(configured[from:], configured[:from])
		}
		unbroken := !replayed || r.on == from
		r.on = from
		// A return to the first master that was not the next in line was a failback event, unless the log shows a loss.
		failback := event.Kind == link.EventFailback ||
			(to == 0 && (event.Cause == link.CauseOperator || event.Cause == link.CauseGuard))
		r = s.attempts(r, failback)
		r.on, r.certain = to, r.certain && unbroken && r.order[0] == to && (!failback || !event.Inferred)
		replayed = true
	}
	if r.on != on || (!replayed && !r.certain) {
		return assumed
	}
	return r
}

// knowsEverySwitch tells that the recent history reaches back to the daemon's start,
// in a log that shows switches and is short enough to be read whole.
func (s situation) knowsEverySwitch() bool {
	level := s.Config.Link.LogLevel
	return s.Recent.Log != "" && s.Recent.Problem == "" && (level == "warning" || level == "info") &&
		s.At.Sub(s.Process.Daemon.Started) < 30*time.Minute
}

func (s situation) indexOf(entry string) int {
	return slices.IndexFunc(s.Masters, func(m link.MasterFacts) bool { return m.Entry == entry })
}

// route finds the fewest hops from r to the target on which the minion is stranded nowhere, or nil.
func (s situation) route(r rotation, target int) []hop {
	routes := [][]hop{nil}
	for range len(s.Masters) + 1 {
		var longer [][]hop
		for _, route := range routes {
			at := r
			if len(route) > 0 {
				at = route[len(route)-1].after
			}
			for _, h := range s.safeHops(at, len(route) == 0, target) {
				extended := append(slices.Clone(route), h)
				if h.after.on == target {
					return extended
				}
				longer = append(longer, extended)
			}
		}
		routes = longer
	}
	return nil
}

// safeHops lists the events worth sending. A failback only ever helps as the first,
// and is the surer way to the first master.
func (s situation) safeHops(at rotation, first bool, target int) []hop {
	kinds := []bool{false}
	if first && s.heedsFailback() {
		kinds = []bool{target == 0, target != 0}
	}
	var hops []hop
	for _, failback := range kinds {
		if h, lands := s.next(at, failback); lands && s.prospectOf(h.after.on).fate != strands {
			hops = append(hops, h)
		}
	}
	return hops
}
