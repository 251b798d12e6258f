package source

import (
	"net"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
)

const (
	// triggerLife is how long a bus event waits for the socket table to show its effect.
	triggerLife = 20 * time.Second
	// noticeTime is how much later than the socket's end Salt must react for the end to have been the cause.
	noticeTime = time.Second
)

// triggers are the bus events that set a move off. They make no event while the socket table can be seen,
// because the minion ignores many: those that name another master, and all while it is stranded.
type triggers struct {
	pending []bus.Event
	// failback is the latest move that a failback event explained.
	failback *Entry
	// faultyCheck means that a finding blames Salt's alive check.
	faultyCheck bool
}

func (w *Watcher) Heard(event bus.Event, masters Masters) {
	switch event.Kind {
	case bus.Disconnected, bus.Failback:
		w.triggers.pending = slices.DeleteFunc(w.triggers.pending, func(e bus.Event) bool {
			return !Within(e.At, event.At, triggerLife) || e.Kind == event.Kind && e.Master == event.Master
		})
		w.triggers.pending = append(w.triggers.pending, event)
		for _, e := range w.Newest(8) {
			late := e.Kind == link.EventLost && slices.Contains(w.losses, e) || !event.At.After(e.At)
			if e.IsMove() && len(e.LossLines) == 1 && late && w.triggers.explain(e) {
				w.Changes++
			}
		}
	case bus.Connected:
		if !w.Last.LinksKnown {
			w.heardArrival(event, masters)
		}
	default:
	}
}

func (w *Watcher) heardArrival(event bus.Event, masters Masters) {
	if len(w.triggers.pending) == 0 {
		return
	}
	trigger := w.triggers.pending[len(w.triggers.pending)-1]
	move := Entry{
		Since: trigger.At, Left: event.At, At: event.At, To: masters.Name(event.Master), Lines: lineOf(event),
	}
	if trigger.Kind == bus.Disconnected {
		move.From = masters.Name(trigger.Master)
	}
	move.Kind = SwitchKind(move.From, move.To)
	if w.triggers.explain(&move) {
		w.Note(move)
	}
	w.triggers.pending = nil
}

// explain gives a move the time and cause of the bus event that set it off, if there is one.
func (t *triggers) explain(move *Entry) bool {
	index := slices.IndexFunc(t.pending, func(e bus.Event) bool {
		return !e.At.Before(move.Since.Add(-triggerLife)) && mayEnd(e, move.From)
	})
	if index < 0 {
		return false
	}
	event := t.pending[index]
	t.pending = slices.Delete(t.pending, index, index+1)
	move.Cause = t.cause(event, move)
	move.Left, move.Since, move.Guessed = Earlier(move.Left, event.At), Earlier(move.Since, event.At), false
	move.LossLines = append(lineOf(event), move.LossLines...)
	if move.Kind == link.EventLost {
		move.At = move.Left
	}
	if event.Kind == bus.Failback {
		t.failback = move
		move.MakeFailback()
	}
	return true
}

// forget drops the events from before a link to the master began. They cannot be what ends it.
func (t *triggers) forget(master string, began time.Time) {
	t.pending = slices.DeleteFunc(t.pending, func(e bus.Event) bool { return e.At.Before(began) && mayEnd(e, master) })
}

func mayEnd(e bus.Event, master string) bool {
	return e.Kind == bus.Failback || isHostOf(e.Master, master)
}

func (t *triggers) cause(event bus.Event, move *Entry) link.Cause {
	switch {
	case event.Own:
		return link.CauseOperator
	case event.Kind == bus.Failback:
		return link.CauseFailback
	case event.At.Sub(move.Left) > noticeTime:
		return link.CauseClosedStream
	case t.faultyCheck:
		return link.CauseAliveCheck
	default:
		return ""
	}
}

func lineOf(event bus.Event) []string {
	return []string{"event bus: __master_" + string(event.Kind) + " " + event.Master}
}

func isHostOf(host, entry string) bool {
	entryHost, _, err := net.SplitHostPort(entry)
	return host == entry || "["+host+"]" == entry || err == nil && entryHost == host
}
