package observe

import (
	"context"
	"errors"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/config"
)

// Bus returns the one subscription to the daemon's bus, or nil when there is none to subscribe to.
func (o *Observer) Bus() *bus.Client {
	o.mu.Lock()
	defer o.mu.Unlock()
	options, daemon, version := o.seen.Config.Link, o.seen.Process.Daemon, string(o.seen.Salt.Version)
	if daemon == nil || daemon.Foreign || o.seen.IsSyndic() || (options.ID == "" && options.IPCMode != "tcp") {
		return nil
	}
	address := busAddressOf(options)
	if o.bus == nil || address != o.busAddress {
		o.unsubscribe()
		client := bus.Open(address, bus.Options{SaltVersion: version})
		o.bus, o.busAddress = client, address
		o.listening.Go(func() {
			for event := range client.Events() {
				o.timeline.Heard(event)
				select {
				case o.heard <- event:
				default:
				}
			}
		})
	}
	o.bus.SetSaltVersion(version)
	return o.bus
}

func busAddressOf(options config.Link) bus.Address {
	return bus.MinionAddress(options.ID, options.SockDir, options.HashType, options.IPCMode, options.TCPPubPort,
		options.TCPPullPort)
}

func (o *Observer) unsubscribe() {
	if o.bus != nil {
		o.bus.Close()
		o.listening.Wait()
		o.bus = nil
	}
}

// Close ends the subscription to the bus. The next look makes a new one.
func (o *Observer) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unsubscribe()
}

// busDescriptors is what a question costs the daemon. One that cannot accept a connection floods its log.
const busDescriptors = 4

func (o *Observer) askLoop(ctx context.Context) {
	before := o.facts()
	asked, has := before.Process, before.Resources
	if asked.Daemon == nil {
		return
	}
	schedule := bus.Schedule{
		Answer: bus.Answer{Failure: bus.NoSocket, Detail: "the minion's id, which names its event bus, is not known"},
	}
	if asked.Daemon.Stopped {
		schedule.Answer = bus.Answer{Failure: bus.Timeout, Detail: "the process is stopped"}
	} else if before.IsSyndic() {
		schedule.Answer = bus.Answer{Failure: bus.Unsupported, Detail: "a syndic has no event bus"}
	} else if has.FileLimit > 0 && has.FileLimit-has.OpenFiles <= busDescriptors {
		schedule.Answer = bus.Answer{Failure: bus.Refused, Detail: "the daemon has no descriptor to spare"}
	} else if client := o.Bus(); client != nil && before.Mode() == link.ModeActiveActive {
		schedule = client.Schedule(ctx)
	} else if client != nil {
		schedule = client.ScheduleOfOneLink(ctx)
	}
	o.update(func(seen *link.Observation) {
		if seen.PID() == pidOf(asked) && !errors.Is(ctx.Err(), context.Canceled) {
			seen.Loop, seen.LoopAt = &schedule, time.Now()
			if schedule.OtherRelease && seen.Salt.Version != "" {
				seen.Salt = replaced(seen.Salt)
			}
		}
	})
}

// AwaitReady waits until a daemon that has just made a link has reloaded its modules and takes jobs.
// It tells whether the loop answered, and is false at once while a TLS handshake may be under way.
func (o *Observer) AwaitReady(ctx context.Context) bool {
	if seen := o.facts(); seen.Config.Link.TLS && o.mayBeConnecting(seen) {
		return false
	}
	o.askLoop(ctx)
	trip, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	// The round trip queues behind the start event, so its answer means that the master has that too.
	o.roundTrip(trip)
	loop := o.facts().Loop
	return loop != nil && loop.Answered
}
