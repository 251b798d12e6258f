// Package masterscreen is the live view from a Salt master. It only looks, and pings when it is asked to.
package masterscreen

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/themes"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

const lookEvery = time.Second

type Master struct {
	Look func(context.Context) masterview.View
	Ping func(context.Context) error
	// PingFirst pings at the start, as the key does later.
	PingFirst bool
}

type Screen struct {
	ctx    context.Context
	master Master

	view            masterview.View
	shown           []masterview.Minion
	cursor          widget.Cursor
	filter          widget.Filter
	faults, pinging bool
}

type pinged struct{ err error }

func New(ctx context.Context, master Master) *Screen { return &Screen{ctx: ctx, master: master} }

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
	case tea.KeyMsg:
		effect = s.press(msg)
	}
	s.sift()
	return effect
}

func (s *Screen) press(pressed tea.KeyMsg) (effect widget.Effect) {
	switch {
	case s.filter.Update(pressed), s.cursor.Move(pressed, len(s.shown)):
	case keys.Check.Is(pressed):
		effect.Cmd = s.ping()
	case keys.Open.Is(pressed):
		effect.Open = &widget.Page{Title: "Details", Body: s.details}
	case keys.Faults.Is(pressed):
		s.faults = !s.faults
	case keys.Back.Is(pressed):
		s.faults = false
	}
	return effect
}

func (s *Screen) sift() {
	filter := s.filter.Text()
	s.shown = slices.DeleteFunc(append(s.shown[:0], s.view.Minions...), func(m masterview.Minion) bool {
		state, status := m.State()
		return s.faults && status == link.StatusOK ||
			filter != "" && !widget.Matches(filter, strings.ToLower(m.ID+" "+state+" "+m.Place()))
	})
	s.cursor.Index = max(0, min(s.cursor.Index, len(s.shown)-1))
}

func (s *Screen) Typing() bool { return s.filter.Typing() }

func (s *Screen) Hints() []widget.Hint {
	if s.Typing() {
		return s.filter.Hints()
	}
	return widget.Offer(keys.Check.As("ping all"), keys.Open, keys.Filter, keys.Faults, keys.Freeze)
}
