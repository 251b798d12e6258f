package tui

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"saltlink/backend/link"
	"saltlink/themes"
)

// standIn is a minion that says what a test tells it to, and notes what it is asked.
type standIn struct {
	updates  chan link.Update
	watching atomic.Int32
	// hold, where set, keeps Apply running until it is closed.
	hold chan struct{}
	// takes is how long Apply runs whatever becomes of its context, as a real action does once it has begun.
	takes time.Duration

	mutex    sync.Mutex
	snapshot link.Snapshot
	history  link.History
	failure  error
	revision uint64
	plan     link.Plan
	outcome  link.Outcome
	requests []link.Request
	consents []link.Consent
}

func newStandIn(snapshot link.Snapshot, history link.History) *standIn {
	m := &standIn{updates: make(chan link.Update, 16), history: history, plan: failoverPlan(), outcome: link.Succeeded}
	m.send(snapshot)
	return m
}

func (m *standIn) set(change func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	change()
}

func (m *standIn) send(snapshot link.Snapshot) {
	m.set(func() {
		m.snapshot, m.revision = snapshot, m.revision+1
		m.updates <- link.Update{Snapshot: snapshot, Revision: m.revision}
	})
}

func (m *standIn) asked() (requests []link.Request, consents []link.Consent) {
	m.set(func() { requests, consents = slices.Clone(m.requests), slices.Clone(m.consents) })
	return requests, consents
}

func (m *standIn) Check(context.Context, link.Depth) (snapshot link.Snapshot) {
	m.set(func() { snapshot = m.snapshot })
	return snapshot
}

func (m *standIn) Watch(ctx context.Context) <-chan link.Update {
	updates := make(chan link.Update, 16)
	m.watching.Add(1)
	go func() {
		defer close(updates)
		defer m.watching.Add(-1)
		for {
			select {
			case update := <-m.updates:
				updates <- update
			case <-ctx.Done():
				return
			}
		}
	}()
	return updates
}

func (m *standIn) History(context.Context, link.Query) (history link.History, err error) {
	m.set(func() { history, err = m.history, m.failure })
	return history, err
}

func (*standIn) Observe(context.Context, link.Depth) (link.Observation, error) {
	return link.Observation{}, nil
}

func (m *standIn) Plan(ctx context.Context, request link.Request) (plan link.Plan) {
	m.set(func() { plan, m.requests = m.plan, append(m.requests, request) })
	snapshot := m.Check(ctx, link.Quick)
	plan.Request, plan.Host, plan.ID = request, snapshot.Host, snapshot.ID
	return plan
}

func (m *standIn) Apply(
	ctx context.Context, plan link.Plan, consent link.Consent, progress func(link.Step),
) link.Result {
	m.set(func() { m.consents = append(m.consents, consent) })
	if plan.Refusal != nil {
		return plan.Result(link.Refused, plan.Refusal.String())
	}
	if progress != nil {
		progress(link.Step{Text: "Telling the minion to leave " + plan.From})
		progress(link.Step{Text: "Waiting for it to connect to " + plan.To})
	}
	time.Sleep(m.takes)
	if m.hold != nil {
		select {
		case <-m.hold:
		case <-ctx.Done():
			return plan.Result(link.Unverified, "Cut off.")
		}
	}
	return plan.Result(m.outcome, "The minion is on "+plan.To+".")
}

// host lists its minions at once, or never if it has none.
type host struct {
	name    string
	minions []*standIn
}

func (h host) Name() string { return h.name }
func (host) Close() error   { return nil }

func (h host) Minions(ctx context.Context) (minions []link.Minion) {
	if len(h.minions) == 0 {
		<-ctx.Done()
	}
	for _, minion := range h.minions {
		minions = append(minions, minion)
	}
	return minions
}

// desk drives a console as Bubble Tea does, with a clock that the test moves.
type desk struct {
	testing.TB
	*console
	messages  chan tea.Msg
	elapsed   atomic.Int64
	clipboard clipboard
	quit      bool
	suspended bool
}

func sit(t testing.TB, options Options) *desk {
	options.Themes = themes.Cycle(must(themes.Load("")), themes.Terminal{Depth: themes.TrueColor})
	d := &desk{TB: t, messages: make(chan tea.Msg)}
	d.console = newConsole(t.Context(), options, func() time.Time {
		return noon.Add(time.Duration(d.elapsed.Load()))
	}, &d.clipboard)
	d.resize(80, 24)
	d.start(d.Init())
	return d
}

// watch opens the console on one minion, and waits for its snapshot and its history.
func watch(t testing.TB, minion *standIn) *desk {
	d := sit(t, Options{Hosts: []link.Host{host{link.LocalHost, []*standIn{minion}}}})
	d.resize(80, 70)
	d.wait("Timeline")
	d.waitGone("Reading the history")
	d.resize(80, 24)
	return d
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (d *desk) start(cmd tea.Cmd) {
	if cmd == nil {
		return
	}
	go func() {
		select {
		case d.messages <- cmd():
		case <-d.ctx.Done():
		}
	}()
}

func (d *desk) deliver(msg tea.Msg) {
	switch msg := msg.(type) {
	case nil:
	case tea.BatchMsg:
		for _, cmd := range msg {
			d.start(cmd)
		}
	case tea.QuitMsg:
		d.quit = true
	case tea.SuspendMsg:
		d.suspended = true
	default:
		_, cmd := d.Update(msg)
		d.start(cmd)
	}
}

func (d *desk) resize(width, height int) { d.deliver(tea.WindowSizeMsg{Width: width, Height: height}) }

var namedKeys = map[string]tea.KeyType{
	"enter": tea.KeyEnter, "esc": tea.KeyEsc, "tab": tea.KeyTab, "shift+tab": tea.KeyShiftTab, "space": tea.KeySpace,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight, "pgup": tea.KeyPgUp,
	"pgdown": tea.KeyPgDown,
	"home":   tea.KeyHome, "end": tea.KeyEnd, "ctrl+b": tea.KeyCtrlB, "ctrl+f": tea.KeyCtrlF, "ctrl+c": tea.KeyCtrlC,
	"ctrl+z": tea.KeyCtrlZ,
}

// keys types each word: a key by its name, or letters that come in one read. It draws after each, as the program does.
func (d *desk) keys(words string) {
	for word := range strings.FieldsSeq(words) {
		pressed := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(word)}
		if kind, named := namedKeys[word]; named {
			pressed = tea.KeyMsg{Type: kind, Runes: []rune(" ")[:min(strings.Count(word, "space"), 1)]}
		}
		d.deliver(pressed)
		d.View()
	}
}

func (d *desk) text() string { return ansi.Strip(d.View()) }

func (d *desk) until(what string, holds func() bool) {
	d.Helper()
	for deadline := time.After(time.Minute); !holds(); {
		select {
		case msg := <-d.messages:
			d.deliver(msg)
		case <-deadline:
			d.Fatalf("waited in vain for %s:\n%s", what, d.text())
		}
	}
}

func (d *desk) wait(text string) {
	d.Helper()
	d.until(text, func() bool { return strings.Contains(d.text(), text) })
}

func (d *desk) waitGone(text string) {
	d.Helper()
	d.until("the end of "+text, func() bool { return !strings.Contains(d.text(), text) })
}

func (d *desk) want(texts ...string) {
	d.Helper()
	for _, text := range texts {
		if !strings.Contains(d.text(), text) {
			d.Fatalf("%q is not on the screen:\n%s", text, d.text())
		}
	}
}

func (d *desk) wantNo(text string) {
	d.Helper()
	if strings.Contains(d.text(), text) {
		d.Fatalf("%q is on the screen:\n%s", text, d.text())
	}
}

// clipboard keeps the last thing that was copied. Commands write to it side by side.
type clipboard struct{ last atomic.Value }

func (c *clipboard) Write(text []byte) (int, error) {
	c.last.Store(string(text))
	return len(text), nil
}

func (c *clipboard) String() string {
	text, _ := c.last.Load().(string)
	return text
}
