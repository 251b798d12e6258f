// Package masterscreen is the live view from a Salt master. It pings, and goes to a minion's host, only on a key.
package masterscreen

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/triage"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/feed"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

const lookEvery = time.Second

type Master struct {
	Look func(context.Context) masterview.View
	Ping func(context.Context) error
	// PingFirst pings at the start, as the key does later.
	PingFirst bool
	// Minion gives a minion on its own host, and Triage checks all that do not answer. Both may be nil.
	Minion func(masterview.Minion) link.Minion
	Triage func(context.Context) (triage.Report, error)
}

// Console is what the screen gets from the console.
type Console struct {
	Runner *action.Runner
	// Enter opens a minion's own screen.
	Enter func(id string, minion link.Minion) widget.Effect
}

type Screen struct {
	ctx     context.Context
	master  Master
	console Console
	causes  map[string]cause
	// current is the id under the cursor. It is empty until the operator moves, so that the worst stays in sight.
	current  string
	triaging bool

	view            masterview.View
	shown           []masterview.Minion
	cursor          widget.Cursor
	filter          widget.Filter
	faults, pinging bool
}

type pinged struct{ err error }

func New(ctx context.Context, master Master, console Console) *Screen {
	return &Screen{ctx: ctx, master: master, console: console, causes: map[string]cause{}}
}

// Init takes the first look. Each view that Update gets leads to the next.
func (s *Screen) Init() tea.Cmd {
	look := func() tea.Msg { return s.master.Look(s.ctx) }
	if s.master.PingFirst {
		return tea.Batch(look, s.ping())
	}
	return look
}

func (s *Screen) ping() tea.Cmd {
	if s.pinging {
		return nil
	}
	s.pinging = true
	return func() tea.Msg { return pinged{s.master.Ping(s.ctx)} }
}

func (s *Screen) Update(msg tea.Msg) (effect widget.Effect) {
	switch msg := msg.(type) {
	case masterview.View:
		s.view = msg
		effect.Cmd = tea.Tick(lookEvery, func(time.Time) tea.Msg { return s.master.Look(s.ctx) })
	case pinged:
		if s.pinging = false; msg.err != nil {
			effect = widget.Say(themes.Warning, msg.err.Error())
		}
	case triaged:
		effect = s.triaged(msg)
	case feed.Batch:
		for _, entry := range msg {
			if entry.Key.Host == feed.OfMaster && !entry.Waiting() {
				s.learn(entry.Snapshot)
			}
		}
	case tea.KeyMsg:
		effect = s.press(msg)
	}
	s.sift()
	return effect
}

func (s *Screen) press(pressed tea.KeyMsg) (effect widget.Effect) {
	switch {
	case s.filter.Update(pressed):
	case s.cursor.Move(pressed, len(s.shown)):
		s.current = s.selected().ID
	case keys.Check.Is(pressed):
		effect.Cmd = s.ping()
	case keys.Deep.Is(pressed):
		effect.Cmd = s.startTriage()
	case keys.Cure.Is(pressed) && s.master.Minion != nil:
		effect = s.cure(s.ctx, s.selected())
	case keys.Open.Is(pressed) && s.leadsOn():
		s.current = s.selected().ID
		effect = s.console.Enter(s.current, s.master.Minion(s.selected()))
	case keys.Open.Is(pressed), keys.Next.Is(pressed):
		effect.Open = &widget.Page{Title: "Details", Body: s.details}
	case keys.Faults.Is(pressed):
		s.faults = !s.faults
	case keys.Back.Is(pressed):
		s.faults = false
	}
	return effect
}

func (s *Screen) selected() masterview.Minion {
	if len(s.shown) == 0 {
		return masterview.Minion{}
	}
	return s.shown[s.cursor.Index]
}

// leadsOn tells that the selected minion has something to explain on its own host.
func (s *Screen) leadsOn() bool {
	m := s.selected()
	return s.master.Minion != nil && m.ID != "" && (m.Connected != link.Yes || m.Flapping == link.Yes)
}

// sift keeps the cursor on its minion while rows change places, so that a key never hits another.
func (s *Screen) sift() {
	s.forgetCured()
	filter := s.filter.Text()
	s.shown = slices.DeleteFunc(append(s.shown[:0], s.view.Minions...), func(m masterview.Minion) bool {
		state, status := m.State()
		return s.faults && status == link.StatusOK ||
			filter != "" && !widget.Matches(filter, strings.ToLower(strings.Join(slices.Concat(m.Masters(),
				[]string{m.ID, state, m.Place(), string(triage.CauseOf(s.causes[m.ID].Snapshot))}), " ")))
	})
	if at := slices.IndexFunc(s.shown, func(m masterview.Minion) bool { return m.ID == s.current }); at >= 0 {
		s.cursor.Index = at
	}
	s.cursor.Index = max(0, min(s.cursor.Index, len(s.shown)-1))
}

func (s *Screen) Typing() bool { return s.filter.Typing() }

func (s *Screen) Hints() []widget.Hint {
	if s.Typing() {
		return s.filter.Hints()
	}
	var first []keys.Binding
	if s.master.Triage != nil {
		first = append(first, keys.Deep.As("why"))
	}
	if alike, cure := s.alike(s.selected()); len(alike) > 0 {
		first = append(first, keys.Cure.As(fmt.Sprintf("fix (%s %d)", cure.Action, len(alike))))
	}
	open := keys.Open
	if s.leadsOn() {
		open = open.As("open")
	}
	return widget.Offer(append(first, open, keys.Check.As("ping all"), keys.Filter, keys.Faults, keys.Freeze)...)
}
