// Package guard heals the dead links that Salt does not notice. It only ever reconnects, fails over and fails back.
//
// Decide is pure. Guard runs it on a watched minion, and acts through the same plan, apply and verify as an operator.
package guard

import (
	"maps"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	// A refused plan is made again after firstRetry, and then ever less often:
	// each rehearsal is a sign-in at every master.
	firstRetry = 3 * time.Second
	lastRetry  = 5 * time.Minute
)

// Memory is what the guard carries from one decision to the next. Its methods return a changed copy.
type Memory struct {
	// standing holds the troubles of the last snapshot.
	standing map[link.Request]episode
	// acts are the actions of about the last hour.
	acts []act
}

// An episode is one unbroken spell of a trouble.
type episode struct {
	due time.Time
	// retry is the pause after the last refusal, and refusal its reason.
	retry   time.Duration
	refusal string
}

type act struct {
	at        time.Time
	request   link.Request
	succeeded bool
}

// Verdict is what the guard does now.
type Verdict string

// The verdicts.
const (
	// Rest means that there is nothing that the guard can heal.
	Rest Verdict = "rest"
	// Wait means that a trouble has not lasted long enough, or that its action is cooling down.
	Wait Verdict = "wait"
	// Act means that the trouble's action is to be planned and, if it is safe, applied.
	Act Verdict = "act"
	// Limited means that the guard would act, and has used up the hour's actions.
	Limited Verdict = "limited"
)

// Decision is a verdict on one trouble.
type Decision struct {
	Verdict Verdict
	Trouble Trouble
	// Until is when a wait or the limit ends.
	Until time.Time
}

// Decide says what to do about a snapshot. chance, from 0 to 1, sets the wait of each trouble that is new.
func Decide(s link.Snapshot, memory Memory, set Settings, now time.Time, chance float64) (Decision, Memory) {
	found := troubles(s, set)
	next := Memory{standing: make(map[link.Request]episode, len(found)), acts: memory.lastHour(now)}
	for _, t := range found {
		e, known := memory.standing[t.Request]
		if !known {
			e.due = now.Add(t.Hold + time.Duration(chance*float64(t.Spread)))
		}
		next.standing[t.Request] = e
	}
	decision := Decision{Verdict: Rest}
	for _, t := range found {
		switch ready := next.readyAt(t.Request, set); {
		case ready.After(now):
			if decision.Verdict == Rest || ready.Before(decision.Until) {
				decision = Decision{Wait, t, onClockOf(now, ready)}
			}
		case len(next.acts) >= set.Limit:
			return Decision{Limited, t, onClockOf(now, next.freeAt(set.Limit))}, next
		default:
			return Decision{Verdict: Act, Trouble: t}, next
		}
	}
	return decision, next
}

// onClockOf gives a moment the time of day that it will have, should the clock have been set since it was worked out.
func onClockOf(now, moment time.Time) time.Time { return now.Add(moment.Sub(now)) }

// readyAt is when the trouble has lasted long enough and the cool-down is over.
func (m Memory) readyAt(request link.Request, set Settings) time.Time {
	waits := []time.Time{m.standing[request].due}
	for _, a := range m.acts {
		if !a.succeeded || (a.request.Action == request.Action && a.request.To == request.To) {
			waits = append(waits, a.at.Add(set.CoolDown))
		}
	}
	// A failback leaves a working link, so it must not spend the action that the next rescue needs.
	if spare := max(1, set.Limit-1); request.Action == link.Failback && len(m.acts) >= spare {
		waits = append(waits, m.freeAt(spare))
	}
	return slices.MaxFunc(waits, time.Time.Compare)
}

// freeAt is when fewer than limit actions will lie within the hour. At least that many do now.
func (m Memory) freeAt(limit int) time.Time { return m.acts[len(m.acts)-limit].at.Add(time.Hour) }

func (m Memory) lastHour(now time.Time) []act {
	return list.Where(m.acts, func(a act) bool { return now.Sub(a.at) < time.Hour })
}

// Left is how many actions the hourly limit still allows.
func (m Memory) Left(set Settings, now time.Time) int { return max(0, set.Limit-len(m.lastHour(now))) }

// Acted notes an action that ended at the given time, no earlier than the one before.
// Every trouble must then prove itself anew.
func (m Memory) Acted(request link.Request, outcome link.Outcome, at time.Time) Memory {
	return Memory{acts: append(slices.Clone(m.acts), act{at, request, outcome == link.Succeeded})}
}

// Refused puts a standing trouble off, and tells whether the reason is new in this episode.
func (m Memory) Refused(request link.Request, reason string, now time.Time) (Memory, bool) {
	retry := min(max(2*m.standing[request].retry, firstRetry), lastRetry)
	return m.putOff(request, episode{due: now.Add(retry), retry: retry, refusal: reason})
}

// Limited is Refused for a trouble that must wait for the hourly limit, and not a moment longer.
func (m Memory) Limited(request link.Request, reason string, until time.Time) (Memory, bool) {
	return m.putOff(request, episode{due: until, refusal: reason})
}

func (m Memory) putOff(request link.Request, next episode) (Memory, bool) {
	last, standing := m.standing[request]
	if standing {
		m.standing = maps.Clone(m.standing)
		m.standing[request] = next
	}
	return m, next.refusal != last.refusal
}

// Recall reads the guard's earlier actions off a minion's history, so that its limit survives a restart.
// One with no outcome counts. Of those that a clock set back has put in the future, the last counts as just made.
func Recall(events []link.Event, now time.Time) Memory {
	var acts []act
	latest := now
	for _, event := range events {
		record := event.Record
		if record == nil || !record.Consent.Guard || record.Plan.Refusal != nil {
			continue
		}
		outcome := link.Unverified
		if record.Result != nil {
			outcome = record.Result.Outcome
		}
		if outcome != link.Refused {
			acts = append(acts, act{event.At, record.Plan.Request, outcome == link.Succeeded})
			latest = slices.MaxFunc([]time.Time{latest, event.At}, time.Time.Compare)
		}
	}
	for i, a := range acts {
		age := now.Sub(a.at)
		if age < 0 {
			age = latest.Sub(a.at)
		}
		// Counting back from now gives the time a monotonic reading, which later jumps of the clock leave alone.
		acts[i].at = now.Add(-age)
	}
	slices.SortStableFunc(acts, func(a, b act) int { return a.at.Compare(b.at) })
	return Memory{acts: acts}
}

// Settings say how patient the guard is.
type Settings struct {
	// Misses is how many probes in a row a master must have left unanswered, and Timeout how long those waited.
	Misses  int
	Timeout time.Duration
	// Patience is how long a master or its publisher may be silent before the guard leaves it.
	Patience time.Duration
	// Stall is how long a master that still shows some life may leave its probes unanswered.
	Stall time.Duration
	// FailbackAfter is how long the first master must have been well. Up to as much again is added by chance.
	FailbackAfter time.Duration
	// Spread is the longest wait that chance adds before a rescue, so that a fleet does not move at one instant.
	Spread time.Duration
	// FleetSize widens Spread, and the chance in a failback, to what a master can take from so many minions.
	FleetSize int
	// CoolDown is the pause before an action is repeated, and before any action after one that did not succeed.
	CoolDown time.Duration
	// Limit is the most actions in any hour.
	Limit int
	// DryRun plans and records, and applies nothing.
	DryRun bool
}

// Defaults are the settings for probes that are tried so often within so long a time-out.
func Defaults(misses int, timeout time.Duration) Settings {
	return Settings{
		Misses: misses, Timeout: timeout, Stall: 2 * time.Minute, FailbackAfter: 30 * time.Second,
		Patience: 10 * time.Second, Spread: time.Second, CoolDown: 30 * time.Second, Limit: 6,
	}
}

// movesPerSecond is how fast a fleet may move. Each move asks the master for two authentications: the test, and the
// minion's own. docs/performance.md has what a move costs a master.
const movesPerSecond = 10

// spread is Spread for a fault that a whole fleet may have at once.
func (s Settings) spread() time.Duration {
	return max(s.Spread, time.Duration(s.FleetSize)*time.Second/movesPerSecond)
}
