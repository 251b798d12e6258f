package history

import (
	"net"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
)

const (
	// signalLife is how long a bus event waits for the socket table to show its effect.
	signalLife = 20 * time.Second
	// noticeTime is how much later than the socket's end Salt must react for the end to have been the cause.
	noticeTime = time.Second
)

// signals explain what the socket table shows. They make no event while the table can be seen,
// because the minion ignores many: those that name another master, and all while it is stranded.
type signals struct {
	pending []bus.Event
	// failback is the latest move that a failback event explained.
	failback *mark
	// faultyCheck means that a finding blames Salt's alive check.
	faultyCheck bool
}

func (w *watcher) heard(event bus.Event, s setup) {
	switch event.Kind {
	case bus.Disconnected, bus.Failback:
		w.signals.pending = slices.DeleteFunc(w.signals.pending, func(e bus.Event) bool {
			return !within(e.At, event.At, signalLife) || e.Kind == event.Kind && e.Master == event.Master
		})
		w.signals.pending = append(w.signals.pending, event)
		for _, m := range w.newest(8) {
			late := m.Kind == link.EventLost && slices.Contains(w.losses, m) || !event.At.After(m.At)
			if m.isMove() && len(m.Leaving) == 1 && late && w.signals.explain(m) {
				w.changes++
			}
		}
	case bus.Connected:
		if !w.last.LinksKnown {
			w.heardArrival(event, s)
		}
	default:
	}
}

// heardArrival makes a switch from bus events alone.
func (w *watcher) heardArrival(event bus.Event, s setup) {
	if len(w.signals.pending) == 0 {
		return
	}
	signal := w.signals.pending[len(w.signals.pending)-1]
	move := mark{Since: signal.At, Left: event.At, At: event.At, To: s.name(event.Master), Sources: []string{"event bus: __master_connected " + event.Master}}
	if signal.Kind == bus.Disconnected {
		move.From = s.name(signal.Master)
	}
	move.Kind = switchKind(move.From, move.To)
	if w.signals.explain(&move) {
		w.note(move)
	}
	w.signals.pending = nil
}

// explain gives a move the time and cause of the bus event that set it off, if there is one.
func (s *signals) explain(move *mark) bool {
	index := slices.IndexFunc(s.pending, func(e bus.Event) bool {
		return !e.At.Before(move.Since.Add(-signalLife)) && (e.Kind == bus.Failback || isHostOf(e.Master, move.From))
	})
	if index < 0 {
		return false
	}
	event := s.pending[index]
	s.pending = slices.Delete(s.pending, index, index+1)
	move.Cause = s.cause(event, move)
	move.Left, move.Since, move.Guessed = earlier(move.Left, event.At), earlier(move.Since, event.At), false
	move.Leaving = append([]string{"event bus: __master_" + string(event.Kind) + " " + event.Master}, move.Leaving...)
	if move.Kind == link.EventLost {
		move.At = move.Left
	}
	if event.Kind == bus.Failback {
		s.failback = move
		markFailback(move)
	}
	return true
}

func (s *signals) cause(event bus.Event, move *mark) link.Cause {
	switch {
	case event.Own:
		return link.CauseOperator
	case event.Kind == bus.Failback:
		return link.CauseFailback
	case event.At.Sub(move.Left) > noticeTime:
		return link.CauseClosedStream
	case s.faultyCheck:
		return link.CauseAliveCheck
	default:
		return ""
	}
}

// isHostOf tells whether host, which has no port, is the host of a master's entry.
func isHostOf(host, entry string) bool {
	if host == entry || "["+host+"]" == entry {
		return true
	}
	entryHost, _, err := net.SplitHostPort(entry)
	return err == nil && entryHost == host
}
