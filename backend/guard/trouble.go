package guard

import (
	"fmt"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/master"
)

// Reason names what the guard means to heal.
type Reason string

// The reasons, most urgent first.
const (
	AddressGone      Reason = "address-gone"
	MasterMoved      Reason = "master-moved"
	MasterSilent     Reason = "master-silent"
	PublisherStalled Reason = "publisher-stalled"
	LinkDropped      Reason = "link-dropped"
	FirstIsWell      Reason = "first-master-well"
)

const (
	// addressSettle lets an address vanish for a moment while its lease is renewed.
	addressSettle = 2 * time.Second
	// redialTime is how long Salt may take to redial, by itself, a master that has come back.
	redialTime = 15 * time.Second
	// lastTests is how long a silent master is tested once the guard has decided, less a margin: by the plan,
	// and again just before the minion leaves.
	lastTests = time.Second
	// stalledHold keeps Salt from failing back to a master that answers pings and publishes nothing.
	stalledHold = 15 * time.Minute
	// failbackWait is short, since the guard rescues nothing while it waits for jobs. It tries again later.
	failbackWait = 5 * time.Second
)

// Trouble is something that the guard can heal, with the action for it.
type Trouble struct {
	Reason   Reason
	Request  link.Request
	Evidence []string
	// Hold is how long the trouble must last before the guard acts, and Spread how much longer at most, by chance.
	Hold, Spread time.Duration
}

func troubles(s link.Snapshot, set Settings) []Trouble {
	if s.Daemon == nil || s.AttachedTo == nil || s.GuardPause != nil {
		return nil
	}
	var all []Trouble
	for _, t := range slices.Concat(addressGone(s, set), masterMoved(s, set), masterSilent(s, set),
		brokenPath(s, set), firstIsWell(s, set)) {
		if !slices.ContainsFunc(all, func(other Trouble) bool { return other.Request == t.Request }) {
			all = append(all, t)
		}
	}
	return all
}

func addressGone(s link.Snapshot, set Settings) []Trouble {
	var each []Trouble
	for _, f := range s.Findings {
		if m, _ := s.Master(f.Master); f.Code == link.CodeStaleAddress && m.Answers == link.Yes {
			each = append(each, Trouble{
				AddressGone, link.Request{Action: link.Reconnect, To: m.Name}, evidenceOf(f), addressSettle, set.Spread,
			})
		}
	}
	if len(each) < 2 || len(each) < len(s.AttachedTo) {
		return each
	}
	// One action renews all the links of an active-active minion. Should it be refused, they are tried one by one.
	all := each[0]
	all.Request.To = ""
	for i := range each {
		each[i].Hold += set.Spread
	}
	return append([]Trouble{all}, each...)
}

func masterMoved(s link.Snapshot, set Settings) []Trouble {
	var found []Trouble
	for _, f := range s.Findings {
		if f.Code != link.CodeMasterMoved {
			continue
		}
		m, _ := s.Master(f.Master)
		t := Trouble{MasterMoved, link.Request{Action: link.Reconnect, To: m.Name}, evidenceOf(f), 0, set.spread()}
		switch attached := slices.Contains(s.AttachedTo, m.Name); {
		case attached && dead(s, m, set):
			t.Evidence = append(t.Evidence, silence(s, m))
			found = append(found, t)
		case !attached && m.Answers == link.Yes:
			t.Hold = redialTime
			found = append(found, t)
		}
	}
	return found
}

func masterSilent(s link.Snapshot, set Settings) []Trouble {
	current, ok := currentMaster(s)
	if !ok || !dead(s, current, set) {
		return nil
	}
	request := link.Request{Action: link.Failover, From: current.Name}
	t := Trouble{MasterSilent, request, []string{silence(s, current)}, set.Patience, set.spread()}
	for _, m := range s.Masters {
		if m.State == link.Standby {
			t.Evidence = append(t.Evidence, answering(s, m))
			// Where all were silent and one is back, the others get the whole time to follow.
			if !m.Since.After(current.Since) {
				t.Hold = max(0, set.restOfPatience(current.Failure)-s.At.Sub(current.Since))
			}
		}
	}
	if len(t.Evidence) == 1 {
		return nil
	}
	if slices.ContainsFunc(s.Findings, func(f link.Finding) bool {
		return f.Code == link.CodeMasterMoved && f.Master == current.Name
	}) {
		t.Hold += set.spread() // its new address gets the first try
	}
	return []Trouble{t}
}

// restOfPatience is what is left of it when probes have just failed in that way.
func (s Settings) restOfPatience(failure master.Failure) time.Duration {
	rest := s.Patience - lastTests
	if failure == master.ConnectTimeout || failure == master.NoGreeting || failure == master.NoAnswer {
		rest -= s.Timeout
	}
	return max(rest, 0)
}

// brokenPath leaves a stalled publisher, and reconnects a dropped link.
func brokenPath(s link.Snapshot, set Settings) []Trouble {
	var found []Trouble
	for _, f := range s.Findings {
		switch step, broken := s.BrokenStep(f.Master); {
		case !broken || step.Step != f.Step || f.Cure == nil:
		case f.Code == link.CodePublisherStalled:
			request := link.Request{Action: link.Failover, From: f.Master}
			if f.Cure.Hold {
				request.Hold, request.HoldFor = true, link.Millis(stalledHold)
			}
			found = append(found,
				Trouble{PublisherStalled, request, evidenceOf(f), set.restOfPatience(master.NoGreeting), set.spread()})
		case f.Code == link.CodeLinkDropped:
			found = append(found, Trouble{LinkDropped, *f.Cure, evidenceOf(f), 0, set.spread()})
		}
	}
	return found
}

func firstIsWell(s link.Snapshot, set Settings) []Trouble {
	current, ok := currentMaster(s)
	f, inactive := s.Finding(link.CodeFailbackInactive)
	if !ok || !inactive || current.State != link.Attached || s.Masters[0].State != link.Standby {
		return nil
	}
	if slices.ContainsFunc(s.Jobs, func(job link.Job) bool { return job.Disabled }) {
		return nil // Someone has switched the schedule off, and may mean the minion to stay.
	}
	request := link.Request{Action: link.Failback, From: current.Name, Wait: link.Millis(failbackWait)}
	evidence := append(evidenceOf(f), answering(s, s.Masters[0]))
	return []Trouble{{FirstIsWell, request, evidence, set.FailbackAfter, max(set.FailbackAfter, set.spread())}}
}

func currentMaster(s link.Snapshot) (link.Master, bool) {
	if s.Mode != link.ModeFailover || len(s.AttachedTo) != 1 {
		return link.Master{}, false
	}
	return s.Master(s.AttachedTo[0])
}

// dead tells a dead master from a slow one, which still greets,
// or has sent on the link since the unanswered probes went out.
func dead(s link.Snapshot, m link.Master, set Settings) bool {
	if m.Answers != link.No || m.Streak < set.Misses {
		return false
	}
	silent := s.At.Sub(m.Since)
	if m.Failure == master.NoAnswer {
		return silent >= set.Stall // Data on the link proves no worker alive: ZeroMQ's heartbeats need none.
	}
	if quiet, known := quietFor(s, m); known && quiet < silent+set.Timeout/2 {
		return silent >= set.Stall && quiet >= set.Stall
	}
	return true
}

// quietFor is how long ago the link to the master last carried data, where the platform tells.
func quietFor(s link.Snapshot, m link.Master) (time.Duration, bool) {
	for _, socket := range s.Sockets {
		if socket.Counts && socket.Master == m.Name && socket.Health != nil {
			return socket.Health.LastData.Duration(), true
		}
	}
	return 0, false
}

func silence(s link.Snapshot, m link.Master) string {
	text := fmt.Sprintf("%s, at %s, has left %s in a row unanswered: %s.",
		m.Name, m.Address, link.Count(m.Streak, "probe", "probes"), m.Problem)
	if quiet, known := quietFor(s, m); known {
		text += " The connection has carried nothing for " + link.Span(quiet) + "."
	}
	return text
}

func answering(s link.Snapshot, m link.Master) string {
	return fmt.Sprintf("%s has answered for %s, and its last ping took %s.",
		m.Name, link.Span(s.At.Sub(m.Since)), m.Ping)
}

func evidenceOf(f link.Finding) []string { return append([]string{f.Summary}, f.Evidence...) }
