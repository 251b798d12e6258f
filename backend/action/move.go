package action

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"saltlink/backend/link"
)

const (
	// anyOther stands for the target of a failover that names none.
	anyOther = -1
	// randomTries bounds the start events that random_master can cost.
	randomTries = 12
	startEvent  = "Each new connection sends that master a start event, on which a reactor may run a highstate. The " +
		"minion is not restarted."
)

func (e *Engine) planMove(ctx context.Context, s situation, d *draft) *link.Refusal {
	if s.Mode() != link.ModeFailover {
		return e.planReconnect(ctx, s, d)
	}
	on := s.attachment.Links[0].Master
	target, refusal := s.targetOf(d.Request, on)
	if target != anyOther {
		d.To = s.Masters[target].Entry
	}
	if refusal != nil {
		return refusal
	}
	j := e.newJourney(s, d, (*journey).travel)
	j.target, j.leaves = target, s.snapshot.AttachedTo
	if s.shuffles(on) && (target != 0 || !s.heedsFailback()) {
		refusal = s.planByChance(d, j)
	} else {
		refusal = s.planRoute(d, j)
	}
	if refusal == nil {
		refusal = s.planReturn(d, j.target)
	}
	if refusal != nil {
		return refusal
	}
	s.warnOfRace(d)
	s.warnOfOldSession(d)
	s.addConfigRisk(d)
	j.planJobs(ctx, d)
	d.Steps = append(d.Steps, startEvent)
	return nil
}

func (s situation) targetOf(request link.Request, on int) (int, *link.Refusal) {
	target := anyOther
	switch {
	case request.Action == link.Failback:
		target = 0
	case request.To != "":
		index, refusal := s.find(request.To)
		if refusal != nil {
			return anyOther, refusal
		}
		target = index
	case request.Action == link.Reconnect:
		target = on
	}
	switch {
	case request.Action == link.Reconnect && target != on:
		return target, refuse("The minion has no connection to "+request.To+".",
			"`saltlink failover --to "+link.ShellWord(request.To)+"` moves it there.")
	case request.Action == link.Failover && target == on:
		return target, refuse("The minion is already on "+s.Masters[on].Entry+".",
			"`saltlink reconnect` reconnects to it.")
	case target == anyOther:
		return target, s.nowhereElse(on)
	}
	if p := s.prospectOf(target); !p.safe() {
		return target, p.refusal("")
	}
	return target, nil
}

func (s situation) nowhereElse(on int) *link.Refusal {
	var reasons []string
	for index := range s.Masters {
		if p := s.prospectOf(index); index != on {
			if p.lands() {
				return nil
			}
			reasons = append(reasons, p.why)
		}
	}
	return refuse("No other master answers: "+strings.Join(reasons, "; ")+".", "Start one of them first.")
}

func (s situation) planRoute(d *draft, j *journey) *link.Refusal {
	start := s.rotation()
	direct, _ := s.next(start, false)
	if j.target == anyOther {
		if d.To = s.Masters[direct.after.on].Entry; direct.after.on == start.on {
			d.To = ""
		} else if j.target = direct.after.on; s.prospectOf(j.target).fate != strands {
			j.hops = []hop{direct}
		}
	} else {
		j.hops = s.route(start, j.target)
	}
	if j.hops == nil {
		return s.noRoute(start, direct)
	}
	doubts := s.doubtsAlong(start.on, j.hops)
	for _, h := range j.hops {
		d.Route = append(d.Route, s.Masters[h.after.on].Entry)
		d.Steps = append(d.Steps, s.describeHop(start.on, h)...)
		start = h.after
	}
	if via := d.Route[:len(d.Route)-1]; len(via) > 0 {
		d.risk(link.RiskViaOtherMasters,
			fmt.Sprintf("To reach %s, the minion first connects to %s. Each of them sees a start event.", d.To,
				link.Join(via)))
	}
	d.doubt(doubts...)
	return nil
}

func (s situation) noRoute(r rotation, h hop) *link.Refusal {
	for range s.Masters {
		if p := s.prospectOf(h.after.on); p.fate == strands {
			return p.refusal("The minion would try " + s.Masters[h.after.on].Entry + " first. ")
		}
		if s.resetsOrder(r.on) {
			break
		}
		r = h.after
		h, _ = s.next(r, false)
	}
	return refuse(fmt.Sprintf("With host:port entries Salt starts again at the top of its list after every loss, so "+
		"the minion would only connect to %s.", s.Masters[h.after.on].Entry),
		"Give the masters one request port, set as master_port, and list them without it; "+
			"or stop the master that it should leave.")
}

func (s situation) describeHop(from int, h hop) []string {
	to := s.Masters[h.after.on].Entry
	var steps []string
	if s.prospectOf(h.after.on).fate == connects {
		steps = append(steps, "Tested: "+to+" answers and accepts this minion, and the minion accepts its key.")
	}
	step := fmt.Sprintf("The minion drops its connection to %s and authenticates with %s", s.Masters[from].Entry, to)
	for _, index := range h.passed {
		step += fmt.Sprintf(", after about %s on %s, which does not answer",
			link.Span(s.Config.Link.AuthTimeout), s.Masters[index].Entry)
	}
	return append(steps, step+".")
}

// doubtsAlong lists what could not be shown to be safe on the way, and off it where the minion's order is only likely.
func (s situation) doubtsAlong(from int, hops []hop) []string {
	var doubts []string
	for _, h := range hops {
		for index := range s.Masters {
			p := s.prospectOf(index)
			switch onTheWay := index == h.after.on || slices.Contains(h.passed, index); {
			case onTheWay && p.doubtful():
				doubts = append(doubts, p.why)
			case !onTheWay && index != from && !h.after.certain && (p.fate == strands || p.fate == mayConnect):
				doubts = append(doubts,
					"the minion's order depends on switches that are not on record, so it may try another master "+
						"first: "+p.why)
			}
		}
		from = h.after.on
	}
	return doubts
}

// planByChance rehearses every master, since the minion may land on any.
func (s situation) planByChance(d *draft, j *journey) *link.Refusal {
	var safe []string
	for index, m := range s.Masters {
		switch p := s.prospectOf(index); {
		case index == s.attachment.Links[0].Master && s.isStalled(m.Entry):
			// The minion takes no jobs there now, and can be moved on from there.
		case p.fate == strands:
			return p.refusal("With random_master the minion may connect to any master. ")
		case p.doubtful() && (p.fate == mayConnect || index != s.attachment.Links[0].Master):
			d.doubt(p.why)
		case p.fate == connects:
			safe = append(safe, m.Entry)
		}
	}
	j.byChance = true
	goal := "another master"
	if d.To != "" {
		goal, d.Route = d.To, []string{d.To}
	}
	if len(safe) > 0 {
		d.Steps = append(d.Steps, "Tested: the minion can authenticate with "+link.Join(safe)+".")
	}
	d.Steps = append(d.Steps,
		fmt.Sprintf("The minion drops its connection and picks a master at random, up to %d times, until it is on %s.",
			randomTries, goal))
	d.risk(link.RiskRandomOrder,
		"With random_master the minion picks a master at random. Each one that it picks sees a start event.")
	return nil
}

// addConfigRisk covers a daemon that may have read other masters or keys than those that were rehearsed.
func (s situation) addConfigRisk(d *draft) {
	edited := s.EditedFiles("master", "master_type", "master_port", "random_master", "transport", "id", "pki_dir",
		"master_finger", "verify_master_pubkey_sign")
	switch {
	case s.Config.Problem != nil || s.Config.Limit != nil:
		d.doubt("the config does not load in full, so the daemon may use other masters than those tested")
	case len(edited) > 0:
		d.doubt(
			edited[0].Path + " has changed since the daemon read it, so it may use other masters than those tested")
	}
}

func (d *draft) risk(name link.RiskName, why string) {
	index := slices.IndexFunc(d.Risks, func(risk link.Risk) bool { return risk.Name == name })
	switch {
	case index < 0:
		d.Risks = append(d.Risks, link.Risk{Name: name, Why: why})
	case !strings.Contains(d.Risks[index].Why, why):
		d.Risks[index].Why += " " + why
	}
}

func (d *draft) doubt(reasons ...string) {
	for _, reason := range reasons {
		d.risk(link.RiskUnverifiedTarget, "Not shown to be safe: "+reason+".")
	}
}
