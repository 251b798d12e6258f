package remote

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

// busyHost has one minion, with news as fast as it is taken and an action of many steps.
type busyHost struct {
	link.Minion
	updates, actions atomic.Int64
	closed           bool
}

func (*busyHost) Name() string                                 { return link.LocalHost }
func (h *busyHost) Minions(context.Context) []link.Minion      { return []link.Minion{h} }
func (*busyHost) ConfigDirs(context.Context) []string          { return []string{"/etc/salt"} }
func (*busyHost) Plan(context.Context, link.Request) link.Plan { return link.Plan{} }

func (h *busyHost) Close() error {
	h.closed = true
	return nil
}

func (*busyHost) Check(context.Context, link.Depth) link.Snapshot {
	return link.Snapshot{Summary: strings.Repeat("x", maxFrame)}
}

func (*busyHost) Observe(context.Context, link.Depth) (link.Observation, error) {
	return link.Observation{}, errors.New("no facts")
}

func (*busyHost) History(context.Context, link.Query) (link.History, error) {
	events := make([]link.Event, 2500)
	for i := range events {
		events[i].Gap = link.Millis(i) * link.Millis(time.Millisecond)
	}
	events[7].Detail, events[8].Detail = strings.Repeat("x", maxFrame/2), strings.Repeat("x", maxFrame/2)
	return link.History{Events: events}, nil
}

func (h *busyHost) Watch(ctx context.Context) <-chan link.Update {
	updates := make(chan link.Update)
	go func() {
		defer close(updates)
		for {
			select {
			case updates <- link.Update{}:
				h.updates.Add(1)
			case <-ctx.Done():
				return
			}
		}
	}()
	return updates
}

func (h *busyHost) Apply(_ context.Context, plan link.Plan, _ link.Consent, progress func(link.Step)) link.Result {
	for range 100 {
		progress(link.Step{Text: "Moving"})
		time.Sleep(10 * time.Millisecond)
	}
	h.actions.Add(1)
	return plan.Result(link.Succeeded, "Moved.")
}

func frames[T call | reply](all ...T) []byte {
	var lines []byte
	for _, frame := range all {
		line, _ := encodeFrame(frame)
		lines = append(lines, line...)
	}
	return lines
}

func ask(id uint64, op dispatch.Op) call { return askOf(0, id, op) }

func askOf(minion int, id uint64, op dispatch.Op) call {
	return call{ID: id, Question: dispatch.Question{Op: op}, Minion: minion}
}

var opening = call{ID: 1, Question: dispatch.Question{Op: opOpen}, Setup: Setup{Silence: time.Minute}}

// serve runs a server that is sent the calls. Its client neither reads nor hangs up until the test does.
func serve(t *testing.T, host *busyHost, calls ...call) (hangUp func() error, replies *reader, ended chan error) {
	in, client := io.Pipe()
	answers, out := io.Pipe()
	t.Cleanup(func() { _, _ = client.Close(), answers.Close() })
	ended = make(chan error, 1)
	go func() { ended <- Serve(context.Background(), in, out, func(Setup) FarHost { return host }) }()
	_, _ = client.Write(frames(calls...))
	return client.Close, newReader(answers, func(string) {}), ended
}

func TestStalledClientHoldsNothingUpAndIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host, start := new(busyHost), time.Now()
		_, _, ended := serve(t, host, opening, ask(2, dispatch.Watch), ask(3, dispatch.Apply))
		time.Sleep(30 * time.Second)
		if host.updates.Load() > maxQueued+1 || host.actions.Load() != 1 {
			t.Errorf("%d updates were taken, and %d actions finished", host.updates.Load(), host.actions.Load())
		}
		err := <-ended
		if err == nil || !strings.Contains(err.Error(), "silent") || time.Since(start) != time.Minute || !host.closed {
			t.Errorf("ended after %v with %v", time.Since(start), err)
		}
	})
}

func TestActionIsFinishedWhenTheClientHangsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := new(busyHost)
		hangUp, _, ended := serve(t, host, opening, ask(2, dispatch.Apply))
		_ = hangUp()
		if err := <-ended; err != nil || host.actions.Load() != 1 {
			t.Errorf("%v, with %d actions finished", err, host.actions.Load())
		}
	})
}

func TestAnswersKeepToTheFrameLimit(t *testing.T) {
	_, replies, _ := serve(t, new(busyHost), opening,
		ask(2, dispatch.History), ask(3, dispatch.Check), ask(4, "dance"), askOf(1, 5, dispatch.Plan))
	var events []link.Event
	last := map[uint64]string{}
	for len(last) < 5 {
		frame, _, err := readFrame[reply](replies)
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, frame.History.Events...)
		if frame.Done {
			last[frame.ID] = frame.Error
		}
	}
	if len(events) != 2500 || last[2] != "" || last[3] != errFrameSize.Error() || !strings.Contains(last[4], "dance") ||
		last[5] != "there is no minion 1" {
		t.Fatalf("%d events, and the errors %v", len(events), last)
	}
	for i, event := range events {
		if event.Gap.Duration() != time.Duration(i)*time.Millisecond {
			t.Fatalf("event %d is out of place", i)
		}
	}
}

func FuzzServe(f *testing.F) {
	f.Add(frames(opening, ask(2, dispatch.Watch), ask(0, opBeat), ask(2, opCancel),
		ask(3, dispatch.Apply), ask(4, dispatch.Observe)))
	f.Add(frames(ask(1, dispatch.Plan)))
	f.Add(frames(opening, opening))
	f.Add(frames(opening, ask(2, dispatch.Watch), askOf(-1, 2, dispatch.Watch)))
	f.Add([]byte("noise" + marker + "frame {\"op\":[}\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		// The bubble fails the test if the server hangs or leaves a goroutine.
		synctest.Test(t, func(t *testing.T) {
			host, opened := new(busyHost), false
			_ = Serve(t.Context(), bytes.NewReader(sent), io.Discard, func(Setup) FarHost {
				opened = true
				return host
			})
			if opened != host.closed {
				t.Errorf("opened %v, closed %v", opened, host.closed)
			}
		})
	})
}

func FuzzFrameSurvivesAWindowsShell(f *testing.F) {
	for _, text := range []string{"plain", "größe \U0001F600", "a\r\nb", marker + "frame {}", "\x1b[2J\x00"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		line := frames(reply{Error: text})
		if bytes.ContainsFunc(line[:len(line)-1], func(r rune) bool { return r < ' ' || r > 0x7f }) {
			t.Fatalf("%q is not one line of ASCII", line)
		}
		stream := "Welcome\r\nC:\\Users\\ops>" + strings.TrimSuffix(string(line), "\n") + "\r\n"
		got, _, err := readFrame[reply](newReader(strings.NewReader(stream), func(string) {}))
		if err != nil || got.Error != text {
			t.Fatalf("%q came as %q, %v", text, got.Error, err)
		}
	})
}

func FuzzReplies(f *testing.F) {
	const hostile = "a\x1b]0;title\a\u009b2J"
	snapshot := &link.Snapshot{ID: hostile, Blocked: map[link.Action]string{hostile: hostile}}
	past, done := link.History{Events: []link.Event{{Sources: []string{hostile}}}}, reply{ID: 1, Done: true}
	answer := func(a dispatch.Answer) reply { return reply{ID: 1, Answer: a} }
	f.Add(frames(answer(dispatch.Answer{Snapshot: snapshot})))
	f.Add(frames(answer(dispatch.Answer{History: past}), done, done))
	f.Add(frames(answer(dispatch.Answer{Observation: &link.Observation{OS: hostile}}), reply{ID: 1, Error: hostile}))
	f.Fuzz(func(t *testing.T, received []byte) {
		clean := func(text string) string {
			if link.Clean(text) != text {
				t.Errorf("%q is let through", text)
			}
			return text
		}
		w := &waiter{take: func(frame reply) { link.Rewrite(frame, clean) }, done: make(chan error, 1), left: maxAnswer}
		s := &session{
			conn:    &conn{reader: newReader(bytes.NewReader(received), func(string) {})},
			waiting: map[uint64]*waiter{1: w},
		}
		if s.receive() == nil {
			t.Error("the stream ended without an error")
		}
		if len(w.done) > 0 {
			if err := <-w.done; err != nil {
				clean(err.Error())
			}
		}
	})
}

func TestGateBoundsHostsAndDropsASlowOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, start := newGate(2, time.Second), time.Now()
		slow, _ := g.enter(t.Context())
		quick, _ := g.enter(t.Context())
		quick()
		for i, want := range []time.Duration{0, time.Second, time.Second, 2 * time.Second} {
			if _, _ = g.enter(t.Context()); time.Since(start) != want {
				t.Errorf("host %d got in after %v, want %v", i, time.Since(start), want)
			}
			if i == 2 {
				slow() // its place is gone, and it must not free another's
			}
		}
	})
}

func TestBackoffGrowsAndIsForgiven(t *testing.T) {
	down, now := errors.New("down"), time.Now()
	for _, c := range []struct {
		attempt
		want time.Duration
	}{
		{attempt{err: down}, firstBackoff},
		{attempt{err: down, strikes: 3}, 8 * firstBackoff},
		{attempt{err: down, strikes: 300}, longestBackoff},
		{attempt{err: lasting{down}}, lastingBackoff},
		{attempt{strikes: 3, started: now}, 8 * firstBackoff},
		{attempt{strikes: 3, started: now.Add(-time.Hour)}, firstBackoff},
	} {
		if got := c.backoff(); got < c.want*3/4 || got > c.want*5/4 {
			t.Errorf("%d strikes and %v: %v, want about %v", c.strikes, c.err, got, c.want)
		}
	}
}
