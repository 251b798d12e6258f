package remote

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

const (
	// beats is how many are sent in one timeout.
	beats = 5
	// silenceFactor is how many timeouts the far side waits for its client. The client gives up first.
	silenceFactor = 3
	// longestCall bounds a call to a far side that still answers beats.
	longestCall = 15 * time.Minute
	// maxAnswer bounds the frames of one answer. A history of a million events takes a third of it.
	maxAnswer = 1 << 30
)

// session is the near end of a connection on which saltlink has greeted.
type session struct {
	conn    *conn
	sending sync.Mutex
	missed  atomic.Int32
	// over is closed, with err set, when the connection has ended.
	over chan struct{}
	err  error

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]*waiter
}

type waiter struct {
	take func(reply)
	done chan error
	// left is how many more bytes the answer may take.
	left int
}

func newSession(c *conn, timeout time.Duration) *session {
	s := &session{conn: c, over: make(chan struct{}), waiting: map[uint64]*waiter{}}
	c.said.restart()
	go func() {
		defer close(s.over)
		s.err = c.fail(s.receive())
	}()
	go s.beat(timeout)
	return s
}

func (s *session) receive() error {
	for {
		frame, size, err := readFrame[reply](s.conn.reader)
		if err != nil {
			return err
		}
		s.missed.Store(0)
		s.deliver(link.Scrub(frame), size)
	}
}

func (s *session) deliver(frame reply, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := s.waiting[frame.ID]
	if w == nil {
		return
	}
	if frame.Update == nil {
		w.left -= size
	}
	switch {
	case w.left < 0:
		w.done <- fmt.Errorf("the answer is larger than the limit of %d MB", maxAnswer>>20)
	case frame.Error != "":
		w.done <- errors.New(frame.Error)
	default:
		if w.take(frame); !frame.Done {
			return
		}
		w.done <- nil
	}
	delete(s.waiting, frame.ID)
}

// beat counts beats, not time, so that a client that was suspended does not take its own silence for the host's.
func (s *session) beat(timeout time.Duration) {
	ticker := time.NewTicker(max(timeout/beats, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-s.over:
			return
		case <-ticker.C:
		}
		if s.missed.Add(1) > beats {
			s.conn.cut(fmt.Errorf("the connection has been silent for %s", link.Span(timeout)))
			return
		}
		go s.notify(opBeat, 0)
	}
}

func (s *session) notify(op dispatch.Op, id uint64) {
	_ = s.send(call{ID: id, Question: dispatch.Question{Op: op}})
}

// send may block until the missing beats end a stalled connection. A failed write is for the reader to find.
func (s *session) send(c call) error {
	line, err := encodeFrame(c)
	if err == nil {
		s.sending.Lock()
		defer s.sending.Unlock()
		_, _ = s.conn.in.Write(line)
	}
	return err
}

func (s *session) alive() bool { return !isClosed(s.over) }

// ask makes a call and hands each reply to take, which must not block. When ctx ends the call is cancelled.
// The result of an action is waited for all the same, as the action may be past cancelling.
func (s *session) ask(ctx context.Context, c call, take func(reply)) error {
	w := &waiter{take: take, done: make(chan error, 1), left: maxAnswer}
	s.mu.Lock()
	s.lastID++
	c.ID, s.waiting[s.lastID] = s.lastID, w
	s.mu.Unlock()
	defer s.forget(c.ID)
	if err := s.send(c); err != nil {
		return err
	}
	var overdue <-chan time.Time
	if c.Op != dispatch.Watch {
		overdue = time.After(longestCall)
	}
	for cancelled := ctx.Done(); ; cancelled = nil {
		select {
		case err := <-w.done:
			return err
		case <-s.over:
			if len(w.done) > 0 {
				return <-w.done
			}
			return s.err
		case <-overdue:
			return fmt.Errorf("no answer came within %s", link.Span(longestCall))
		case <-cancelled:
			go s.notify(opCancel, c.ID)
			if c.Op != dispatch.Apply {
				return ctx.Err()
			}
		}
	}
}

func (s *session) forget(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.waiting, id)
}

func (s *session) close() {
	s.conn.close()
	<-s.over
}
