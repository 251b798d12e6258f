package viasalt

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/probes/saltcmd"
)

const (
	// askSoon and askLate are the waits before an outcome is asked for: one that must be fetched,
	// and one that should come by itself.
	askSoon, askLate = 2 * time.Second, 20 * time.Second
	// An outcome counts as unknown after maxSilence with no sign of the action, and after longestAction in all.
	maxSilence, longestAction = 2 * time.Minute, 15 * time.Minute
)

// inbox hands the outcomes on the master's bus to the actions that wait for them.
type inbox struct {
	listen func()
	// waiting maps a waiter to its chan link.Result.
	waiting sync.Map
}

// waiter has the minion's id as well as the token, which every minion of the job has seen.
type waiter struct{ id, token string }

func (i *inbox) deliver(id, text string) {
	r, err := readReply(id, text)
	if outcomes, awaited := i.waiting.Load(waiter{id, r.Token}); err == nil && awaited && r.Result != nil {
		select {
		case outcomes.(chan link.Result) <- *r.Result:
		default:
		}
	}
}

// Apply publishes the order once, and waits for its outcome whatever becomes of ctx.
func (m *Minion) Apply(
	ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step),
) link.Result {
	h := m.host
	h.acting.RLock()
	defer h.acting.RUnlock()
	vetted, refused := dispatch.Vet(ctx, plan, consent, h.options.ReadOnly)
	master, _ := os.Hostname()
	o := order{Order: vetted, Token: rand.Text(), Who: history.Operator() + ", through Salt on " + master}
	o.Expires = time.Now().Add(time.Duration(m.ahead.Load()) + maxSilence/2)
	switch {
	case refused != nil:
		m.record(o)
		return *refused
	case m.unlisted != nil || h.life.Err() != nil:
		return plan.Result(link.Refused, "Cancelled before anything was changed.")
	case progress == nil:
		progress = func(link.Step) {}
	}
	m.turn <- struct{}{}
	<-m.turn
	result := m.follow(o, progress)
	if result.Outcome.Rank() < 0 {
		result = plan.Result(link.Unverified, "The minion reported an outcome that this version does not know.")
	}
	m.actions.Add(1)
	result.ID = m.ID()
	return m.far().Result(result)
}

// record sends a refused order in the background, so that the refusals of a fleet share one job and hold nothing up.
// A minion whose last job failed is not waited for again.
func (m *Minion) record(o order) {
	if m.unlisted != nil || m.silent.Load() {
		return
	}
	m.turn <- struct{}{}
	m.host.recording.Go(func() {
		_, _ = m.ask(m.host.life, dispatch.Question{Op: dispatch.Apply}, o) // The refusal stands either way.
		m.actions.Add(1)
		<-m.turn
	})
}

// sign is what one job told.
type sign struct {
	reply
	err error
}

// follow takes the outcome from the bus or from a job, whichever has it first.
func (m *Minion) follow(o order, progress func(link.Step)) link.Result {
	h, outcomes, signs := m.host, make(chan link.Result, 1), make(chan sign)
	h.inbox.listen()
	h.inbox.waiting.Store(waiter{m.id, o.Token}, outcomes)
	defer h.inbox.waiting.Delete(waiter{m.id, o.Token})
	ctx, cancel := context.WithTimeout(h.life, longestAction)
	defer cancel()
	h.work.Go(func() { m.enquire(ctx, o, signs) })
	silence := time.NewTimer(maxSilence)
	defer silence.Stop()
	var last error
	for first := true; ; first = false {
		select {
		case result := <-outcomes:
			return result
		case s := <-signs:
			switch last = s.err; {
			case first && errors.Is(s.err, saltcmd.ErrNotStarted):
				return o.Plan.Result(link.Refused, link.Clean(fmt.Sprintf("No job was published: %v.", s.err)))
			case s.Result != nil:
				return *s.Result
			case s.err == nil:
				silence.Reset(maxSilence)
				progress(link.Step{Text: "The action runs on the minion"})
			}
		case <-silence.C:
			return unknown(o.Plan, last)
		case <-ctx.Done():
			return unknown(o.Plan, last)
		}
	}
}

// enquire sends the order, and from then on only asks about it.
func (m *Minion) enquire(ctx context.Context, o order, signs chan<- sign) {
	for op := dispatch.Apply; ; op = opOutcome {
		r, err := m.ask(ctx, dispatch.Question{Op: op}, o)
		if err == nil && r.Token != o.Token {
			r, err = reply{}, errors.New("it answered about another action")
		}
		select {
		case signs <- sign{r, err}:
		case <-ctx.Done():
			return
		}
		pause := askSoon
		if r.WillSend {
			pause = askLate
		}
		if !wait.For(ctx, pause) {
			return
		}
	}
}

func unknown(plan link.Plan, last error) link.Result {
	result := plan.Result(link.Unverified, link.Clean(fmt.Sprintf(
		"No outcome came back (%v). The action was not sent again. If it ran, `saltlink history` on the minion, "+
			"or through the master that it is on now, has its outcome.",
		cmp.Or(last, errors.New("the minion has not reported its end")))))
	result.To = ""
	return result
}
