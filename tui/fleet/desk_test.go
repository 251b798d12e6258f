package fleet

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/charmbracelet/bubbles/spinner"
	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/widget"
)

// stub is a host and its minion.
type stub struct {
	link.Minion
	link.Host
	id, status string
	risks      []link.Risk
	outcome    link.Outcome
	// hold, where set, keeps an action from ending until it is closed.
	hold    chan struct{}
	applied atomic.Pointer[link.Request]
}

func (s *stub) Name() string   { return s.id }
func (s *stub) Status() string { return s.status }

func (s *stub) Plan(_ context.Context, request link.Request) link.Plan {
	return link.Plan{Request: request, Host: s.id, ID: s.id, From: "m1", To: "m2", Risks: s.risks}
}

func (s *stub) Apply(_ context.Context, plan link.Plan, consent link.Consent, progress func(link.Step)) link.Result {
	if refusal := plan.Unconsented(consent); refusal != nil {
		return plan.Result(link.Refused, refusal.String())
	}
	s.applied.Store(&plan.Request)
	if progress(link.Step{Text: "Moving"}); s.hold != nil {
		<-s.hold
	}
	return plan.Result(s.outcome, "Done.")
}

func healthy(id string) link.Snapshot {
	s := link.Snapshot{
		Host: id, ID: id, SaltVersion: "3006.9", Status: link.StatusOK, Daemon: &link.Daemon{PID: 1},
		AttachedTo: []string{"m1.example.com"},
	}
	for i, state := range []link.MasterState{link.Attached, link.Standby, link.Standby} {
		s.Masters = append(s.Masters, link.Master{
			Name: fmt.Sprintf("m%d.example.com", i+1), Answers: link.Yes, State: state,
			Ping: link.Millis(time.Millisecond),
		})
	}
	return s
}

func faulty(id string, status link.Status, finding link.Finding) link.Snapshot {
	s := healthy(id)
	s.Status, s.Findings = status, []link.Finding{finding}
	return s
}

// desk plays the console's part for the screen and one dialog.
type desk struct {
	t        testing.TB
	stubs    []*stub
	screen   *Screen
	dialog   widget.Dialog
	messages chan tea.Msg
}

var window = draw.Size{Width: 100, Height: 30}

func sit(t testing.TB, count int) *desk {
	d := &desk{t: t, messages: make(chan tea.Msg, 64)}
	hosts := make([]link.Host, count)
	for i := range hosts {
		d.stubs = append(d.stubs, &stub{id: fmt.Sprint("web", i+1), outcome: link.Succeeded})
		hosts[i] = d.stubs[i]
	}
	d.screen = New(t.Context(), hosts, new(action.Runner), func(*feed.Entry) widget.Effect { return widget.Effect{} })
	return d
}

// news is a batch with a snapshot of each minion.
func (d *desk) news(snapshot func(i int, id string) link.Snapshot) (batch feed.Batch) {
	for i, s := range d.stubs {
		entry := feed.Reaching(i, s)
		entry.Minion = s
		batch = append(batch, entry.With(snapshot(i, s.id), time.Now()))
	}
	return batch
}

func (d *desk) allWell() *desk {
	d.screen.Update(d.news(func(_ int, id string) link.Snapshot { return healthy(id) }))
	return d
}

func (d *desk) deliver(msg tea.Msg) {
	var part widget.Part = d.screen
	if d.dialog != nil {
		part = d.dialog
	}
	effect := part.Update(msg)
	if effect.Close || effect.Open != nil {
		d.dialog = effect.Open
	}
	d.start(effect.Cmd)
}

func (d *desk) start(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	go func() {
		switch msg := cmd().(type) {
		case tea.BatchMsg:
			for _, each := range msg {
				d.start(each)
			}
		case spinner.TickMsg:
		default:
			d.messages <- msg
		}
	}()
}

var named = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "right": tea.KeyRight, "space": tea.KeySpace,
}

func (d *desk) keys(words string) *desk {
	for word := range strings.FieldsSeq(words) {
		if key, known := named[word]; known {
			d.deliver(tea.KeyMsg{Type: key, Runes: map[bool][]rune{true: {' '}}[key == tea.KeySpace]})
			continue
		}
		for _, letter := range word {
			d.deliver(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{letter}})
		}
	}
	return d
}

func (d *desk) lines() []draw.Line {
	if d.dialog != nil {
		return d.dialog.View(window)
	}
	return d.screen.View(window, time.Now())
}

// text is the screen with its blanks run together.
func (d *desk) text() string {
	var text strings.Builder
	for _, line := range d.lines() {
		if line.Width() > window.Width {
			d.t.Errorf("too wide: %s", line)
		}
		fmt.Fprintln(&text, strings.Join(strings.Fields(line.String()), " "))
	}
	return text.String()
}

func (d *desk) wait(texts ...string) *desk {
	d.t.Helper()
	deadline := time.After(time.Minute)
	for _, text := range texts {
		for !strings.Contains(d.text(), text) {
			select {
			case msg := <-d.messages:
				d.deliver(msg)
			case <-time.After(5 * time.Millisecond): // a turn of the spinner
			case <-deadline:
				d.t.Fatalf("want %q in\n%s", text, d.text())
			}
		}
	}
	return d
}

func (d *desk) wantApplied(want string) {
	d.t.Helper()
	var ids []string
	for _, s := range d.stubs {
		if s.applied.Load() != nil {
			ids = append(ids, s.id)
		}
	}
	if got := strings.Join(ids, " "); got != want {
		d.t.Errorf("applied to %q, want %q", got, want)
	}
}
