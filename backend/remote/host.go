package remote

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

const maxMinions = 2000

// host is one machine, with at most one connection at a time.
type host struct {
	*shared
	target Target
	// container is nil for a host that ssh leads to.
	container *Container
	// master is set where the host is opened for its master.
	master bool
	// habits belong to the attempt under way, and are read after it.
	habits
	life   context.Context
	end    context.CancelCauseFunc
	status atomic.Pointer[string]
	acting sync.RWMutex
	found  atomic.Int32

	mu      sync.Mutex
	latest  *attempt
	minions []link.Minion
}

func newHost(target Target, all *shared) *host {
	h := &host{shared: all, target: target, habits: habits{dirs: all.ConfigDirs}}
	h.life, h.end = context.WithCancelCause(context.Background())
	return h
}

func (h *host) Name() string { return h.target.Name }

// Status says how an upload to the host is going, and is empty when there is none.
func (h *host) Status() string { return *cmp.Or(h.status.Load(), new("")) }

// Minions returns the same minions on every call. A host that cannot be reached has one,
// which becomes its first when it can.
func (h *host) Minions(ctx context.Context) []link.Minion {
	_, _ = h.after(nil).wait(ctx) // each snapshot says why it failed
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.minions == nil {
		for i := range max(1, int(h.found.Load())) {
			h.minions = append(h.minions, &minion{h, h.far(), i})
		}
	}
	return slices.Clip(h.minions)
}

// unlisted counts the minions that were found after Minions had answered.
func (h *host) unlisted() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return int(h.found.Load()) - len(h.minions)
}

func (h *host) Close() error {
	h.acting.Lock()
	defer h.acting.Unlock()
	h.mu.Lock()
	last := h.latest
	h.mu.Unlock()
	if last != nil && isClosed(last.done) && last.session != nil {
		last.session.close()
	}
	h.end(errClosed)
	if last != nil {
		<-last.done
	}
	return nil
}

// after returns the latest attempt, and first starts a new one if that is the spent one.
func (h *host) after(spent *attempt) *attempt {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest != spent {
		return h.latest
	}
	next := &attempt{started: time.Now(), done: make(chan struct{})}
	if spent != nil {
		next.number, next.strikes = spent.number+1, spent.strikesNow()+1
	}
	h.latest = next
	go func() {
		defer close(next.done)
		next.session, next.err = h.connect(spent == nil)
	}()
	return next
}

// session returns the connection, and makes it anew if it has dropped. After a failed attempt only a watch tries again,
// so that a command waits for a dead host once.
func (h *host) session(ctx context.Context) (*session, error) {
	latest := h.after(nil)
	s, err := latest.wait(ctx)
	if err == nil && !s.alive() {
		return h.after(latest).wait(ctx)
	}
	return s, err
}

// sessionAgain also tries anew after a failed attempt, once that is old enough. It is for a caller that polls.
func (h *host) sessionAgain(ctx context.Context) (*session, error) {
	latest := h.after(nil)
	if isClosed(latest.done) && latest.err != nil && time.Since(latest.started) > h.Timeout+latest.backoff() {
		h.after(latest)
		return nil, latest.err
	}
	return h.session(ctx)
}

func (h *host) connect(first bool) (*session, error) {
	defer h.status.Store(nil)
	l := &launch{host: h, progress: func(text string) {
		if h.status.Store(&text); first && h.Progress != nil {
			h.Progress(h.target.Name, text)
		}
	}}
	if first {
		l.operator = h.Operator
	}
	start := l.start
	if h.container != nil {
		start = l.enter
	}
	if err := start(); err != nil {
		return nil, err
	}
	s := newSession(l.conn, h.Timeout)
	opening := call{Question: dispatch.Question{Op: opOpen}, Setup: Setup{
		ConfigDirs: h.dirs, StateDir: h.StateDir, ReadOnly: h.ReadOnly, Silence: silenceFactor * h.Timeout,
		Root: l.root, Master: h.master,
	}}
	var dirs []string
	err := s.ask(h.life, opening, func(frame reply) { dirs = frame.ConfigDirs })
	if err == nil && (len(dirs) == 0 || len(dirs) > maxMinions) {
		err = errors.New("the saltlink there lists no minion, or too many")
	}
	if err != nil {
		s.close()
		return nil, err
	}
	if h.found.Load() == 0 {
		h.dirs = dirs // the next connection meets the same minions, in the same order
	}
	h.found.Store(int32(len(dirs)))
	return s, nil
}

func (h *host) asRoot() bool { return h.Sudo || h.target.Sudo }

func (h *host) far() dispatch.Host {
	if h.container != nil {
		return dispatch.Host{Host: h.Name()}
	}
	far := dispatch.Host{Host: h.Name(), SSH: h.target.Host, Sudo: h.asRoot()}
	if h.target.Port != 0 {
		far.SSH = net.JoinHostPort(far.SSH, strconv.Itoa(h.target.Port))
	}
	if h.target.User != "" {
		far.SSH = h.target.User + "@" + far.SSH
	}
	if len(h.ConfigDirs) == 1 {
		far.ConfigDir = h.ConfigDirs[0]
	}
	return far
}

const (
	firstBackoff   = 500 * time.Millisecond
	longestBackoff = 30 * time.Second
	lastingBackoff = 2 * time.Minute
)

// attempt is one try at a connection. session and err are set when done is closed.
type attempt struct {
	// number counts from 0, and strikes the attempts in a row before it that did not last.
	number, strikes int
	started         time.Time
	done            chan struct{}
	session         *session
	err             error
}

// wait gives a connection that stands even after ctx has ended, so that a cancelled action can be recorded.
func (a *attempt) wait(ctx context.Context) (*session, error) {
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	if !isClosed(a.done) {
		return nil, ctx.Err()
	}
	return a.session, a.err
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// strikesNow forgives the earlier failures of a connection that has lasted.
func (a *attempt) strikesNow() int {
	if a.err == nil && time.Since(a.started) > longestBackoff {
		return 0
	}
	return a.strikes
}

// backoff is the wait before the next attempt. It varies,
// so that a fleet that dropped together does not come back together.
func (a *attempt) backoff() time.Duration {
	wait := min(firstBackoff<<min(a.strikesNow(), 10), longestBackoff)
	if errors.As(a.err, new(lasting)) {
		wait = lastingBackoff
	}
	return wait*3/4 + rand.N(wait/2)
}
