// Package master is the live view from a Salt master. It only looks, and pings when it is asked to.
package master

import (
	"context"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/themes"
	"saltlink/tui/display"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

const lookEvery = time.Second

// Options say what the view shows, and how.
type Options struct {
	Look func(context.Context) masterview.View
	Ping func(context.Context) error
	// PingFirst pings at the start, as the key does later.
	PingFirst bool
	// Themes holds at least one.
	Themes []themes.Theme
}

// Run shows the view on the terminal until the operator quits or ctx ends.
func Run(ctx context.Context, options Options) error {
	work, stop := context.WithCancel(ctx)
	defer stop()
	return display.Run(ctx, &screen{Options: options, ctx: work, now: time.Now})
}

type screen struct {
	Options
	ctx    context.Context
	now    func() time.Time
	window draw.Size
	theme  int

	view   masterview.View
	shown  []masterview.Minion
	cursor widget.Cursor
	filter widget.Filter
	// page lists the sockets, keys and notes in full, while it is open.
	page                    *widget.Page
	faults, frozen, pinging bool
	notice                  draw.Line
}

// pinged is the message at the end of a ping.
type pinged struct{ err error }

func (s *screen) Init() tea.Cmd {
	look := func() tea.Msg { return s.Look(s.ctx) }
	if s.PingFirst {
		return tea.Batch(look, s.ping())
	}
	return look
}

func (s *screen) ping() tea.Cmd {
	if s.pinging {
		return nil
	}
	s.pinging = true
	return func() tea.Msg { return pinged{s.Ping(s.ctx)} }
}

func (s *screen) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		s.window = draw.Size(msg)
	case masterview.View:
		if !s.frozen {
			s.view = msg
		}
		cmd = tea.Tick(lookEvery, func(time.Time) tea.Msg { return s.Look(s.ctx) })
	case pinged:
		if s.pinging = false; msg.err != nil {
			s.notice = draw.Text(themes.Warning, link.Clean(msg.err.Error()))
		}
	case tea.KeyMsg:
		s.notice = nil
		cmd = s.press(msg)
	}
	s.sift()
	return s, cmd
}

func (s *screen) press(pressed tea.KeyMsg) tea.Cmd {
	switch {
	case keys.Interrupt.Is(pressed):
		return tea.Quit
	case s.page != nil:
		if s.page.Update(pressed).Close {
			s.page = nil
		}
	case s.filter.Update(pressed), s.cursor.Move(pressed, len(s.shown)):
	case keys.Quit.Is(pressed):
		return tea.Quit
	case keys.Check.Is(pressed):
		return s.ping()
	case keys.Open.Is(pressed):
		s.page = &widget.Page{Title: "Details", Body: s.details}
	case keys.Faults.Is(pressed):
		s.faults = !s.faults
	case keys.Back.Is(pressed):
		s.faults = false
	case keys.Freeze.Is(pressed):
		s.frozen = !s.frozen
	case keys.Theme.Is(pressed):
		s.theme = (s.theme + 1) % len(s.Themes)
	}
	return nil
}

func (s *screen) sift() {
	s.shown = slices.DeleteFunc(append(s.shown[:0], s.view.Minions...), func(m masterview.Minion) bool {
		state, status := m.State()
		filter := s.filter.Text()
		return s.faults && status == link.StatusOK || filter != "" && !widget.Matches(filter, strings.ToLower(m.ID+" "+state+" "+m.Place()))
	})
	s.cursor.Index = max(0, min(s.cursor.Index, len(s.shown)-1))
}
