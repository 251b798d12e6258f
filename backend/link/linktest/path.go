package linktest

import (
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/master"
	"saltlink/probes/resources"
	"saltlink/probes/sockets"
)

// Prove adds the facts of a whole job path to each master, over sockets that have been idle for a minute.
func (s *Scene) Prove() *Scene {
	s.Resources = resources.Resources{OpenFiles: 30, FileLimit: 1024, Cache: resources.Cache{Dir: "/cache/proc"}}
	for i := range s.Sockets.Sockets {
		s.Sockets.Sockets[i].Health = &sockets.Health{
			LastHeard: time.Millisecond, LastData: time.Minute, LastSent: time.Minute,
		}
	}
	s.Paths = nil
	for _, m := range s.Masters {
		answered := link.Probed{Probe: &master.Result{Answered: true}, At: s.At}
		s.Paths = append(s.Paths, link.PathFacts{
			Master: m.Entry, Publisher: answered, Large: answered, Subscription: &sockets.Proof{},
			Requests: &sockets.Proof{},
		})
	}
	return s
}

// Path gives the facts that Prove has added for master n.
func (s *Scene) Path(n int) *link.PathFacts { return &s.Paths[n-1] }

// Stall silences the publisher of master n, after Prove.
func (s *Scene) Stall(n int) { s.Path(n).Publisher.Probe = &master.Result{Failure: master.NoGreeting} }

// Drop leaves the subscription to master n unanswered, after Prove.
func (s *Scene) Drop(n int) {
	index := slices.IndexFunc(s.Sockets.Sockets, func(at sockets.Socket) bool { return at.Remote.Addr() == Address(n) })
	s.Sockets.Sockets[index].Health.Unanswered, s.Path(n).Subscription.Silent = sockets.Unheard, true
}
