package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

const (
	// maxQueued bounds the frames that wait for a stalled connection.
	maxQueued = 16
	maxCalls  = 4096
	// defaultSilence holds until the client has named its own.
	defaultSilence = silenceFactor * DefaultTimeout
)

// FarHost is the machine that Serve runs on.
type FarHost interface {
	link.Host
	// ConfigDirs names each of Minions, in a way that leads a later session to the same ones.
	ConfigDirs(ctx context.Context) []string
}

// server is the far end of a session.
type server struct {
	open    func(Setup) FarHost
	host    FarHost
	minions []link.Minion
	silence time.Duration
	queue   chan []byte
	work    sync.WaitGroup

	mu      sync.Mutex
	running map[uint64]context.CancelFunc
}

// Serve answers one client until it has gone: its stream ends, or it falls silent.
// An action under way is finished first.
func Serve(ctx context.Context, in io.Reader, out io.Writer, open func(Setup) FarHost) error {
	ctx, end := context.WithCancelCause(ctx)
	s := &server{
		open: open, silence: defaultSilence, queue: make(chan []byte, maxQueued),
		running: map[uint64]context.CancelFunc{},
	}
	s.queue <- []byte("\n" + marker + wordHello + " " + Protocol + "\n")
	calls := make(chan call)
	// Neither goroutine is waited for: a stalled stream cannot be interrupted everywhere, and the process ends.
	go func() { end(s.write(ctx, out)) }()
	go func() { end(receive(ctx, in, calls)) }()
	end(s.answer(ctx, calls))
	s.work.Wait()
	if s.host != nil {
		_ = s.host.Close() // there is nobody left to tell
	}
	if err := context.Cause(ctx); !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
		return err
	}
	return nil
}

func receive(ctx context.Context, in io.Reader, calls chan<- call) error {
	frames := newReader(in, func(string) {})
	for {
		next, _, err := readFrame[call](frames)
		if err != nil {
			return err
		}
		select {
		case calls <- next:
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *server) write(ctx context.Context, out io.Writer) error {
	for {
		select {
		case line := <-s.queue:
			if _, err := out.Write(line); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *server) answer(ctx context.Context, calls <-chan call) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(s.silence):
			return fmt.Errorf("the client has been silent for %s", link.Span(s.silence))
		case next := <-calls:
			if err := s.take(ctx, next); err != nil {
				return err
			}
		}
	}
}

// take starts a call. An error means that the client does not keep to the protocol.
func (s *server) take(ctx context.Context, c call) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	cancel, known := s.running[c.ID]
	switch {
	case c.Op == opBeat:
		s.offer(reply{})
	case c.Op == opCancel && known:
		cancel()
	case c.Op == opCancel:
	case known || len(s.running) >= maxCalls || (c.Op == opOpen) != (s.host == nil):
		return fmt.Errorf("the client's %q call is out of turn", c.Op)
	default:
		if c.Op == opOpen {
			s.host, s.silence = s.open(c.Setup), cmp.Or(c.Setup.Silence, s.silence)
			s.minions = s.host.Minions(ctx)
		}
		own, cancel := context.WithCancel(ctx)
		s.running[c.ID] = cancel
		s.work.Go(func() {
			last, err := s.perform(own, c)
			s.finish(ctx, c.ID, last, err)
		})
	}
	return nil
}

func (s *server) finish(ctx context.Context, id uint64, last reply, err error) {
	if last.ID, last.Done = id, true; err == nil {
		err = s.send(ctx, last)
	}
	if err != nil {
		_ = s.send(ctx, reply{ID: id, Done: true, Error: err.Error()})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[id]()
	delete(s.running, id)
}

func (s *server) send(ctx context.Context, frame reply) error {
	line, err := encodeFrame(frame)
	if err != nil {
		return err
	}
	select {
	case s.queue <- line:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// offer drops the frame if the connection has stalled, for a sender that must never wait.
func (s *server) offer(frame reply) {
	if line, err := encodeFrame(frame); err == nil {
		select {
		case s.queue <- line:
		default:
		}
	}
}

// pageSize is how many events or periods go in one frame, unless they are too long for it.
const pageSize = 1000

func (s *server) perform(ctx context.Context, c call) (reply, error) {
	if c.Op == opOpen {
		return reply{ConfigDirs: s.host.ConfigDirs(ctx)}, nil
	}
	if c.Op == opMaster {
		return s.answerMaster(ctx, c)
	}
	if c.Minion < 0 || c.Minion >= len(s.minions) {
		return reply{}, fmt.Errorf("there is no minion %d", c.Minion)
	}
	answer, err := dispatch.Perform(ctx, s.minions[c.Minion], c.Question, c.Order, dispatch.Stream{
		Step: func(step link.Step) { s.offer(reply{ID: c.ID, Step: &step}) },
		Update: func(ctx context.Context, update link.Update) error {
			return inPages(update.Events, func(events []link.Event) error {
				update.Events = events
				return s.send(ctx, reply{ID: c.ID, Update: &update})
			})
		},
	})
	if err == nil && c.Op == dispatch.History {
		err = s.sendLists(ctx, c.ID, answer.History)
		answer.History.Events, answer.History.Periods = nil, nil
	}
	return reply{Answer: answer}, err
}

// sendLists sends the parts of a history that may be too long for one frame.
func (s *server) sendLists(ctx context.Context, id uint64, all link.History) error {
	page := func(part link.History) error {
		return s.send(ctx, reply{ID: id, Answer: dispatch.Answer{History: part}})
	}
	err := inPages(all.Events, func(events []link.Event) error { return page(link.History{Events: events}) })
	if err != nil {
		return err
	}
	return inPages(all.Periods, func(periods []link.Period) error { return page(link.History{Periods: periods}) })
}

// inPages sends the items in order, in at least one page, and halves a page that is too large for a frame.
func inPages[T any](items []T, send func([]T) error) error {
	size := pageSize
	if len(items) <= size {
		if err := send(items); !errors.Is(err, errFrameSize) || len(items) < 2 {
			return err
		}
		size = (len(items) + 1) / 2
	}
	for page := range slices.Chunk(items, size) {
		if err := inPages(page, send); err != nil {
			return err
		}
	}
	return nil
}
