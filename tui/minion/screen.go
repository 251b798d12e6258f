// Package minion is the screen of one minion, with its Link, Sockets, History and Config views.
package minion

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

var tabs = []string{"Link", "Sockets", "History", "Config"}

// Options is what the screen gets from the console.
type Options struct {
	Runner     *action.Runner
	SaveReport func(context.Context, link.Minion) (string, error)
	// InFleet means that there is a fleet view to go back to.
	InFleet bool
	Now     func() time.Time
}

// Screen shows one minion.
type Screen struct {
	ctx     context.Context
	options Options
	entry   *feed.Entry
	loader  *loader

	tab     int
	link    linkView
	sockets socketsView
	history historyView
	config  configView
}

// New opens the screen on the Link view.
func New(ctx context.Context, entry *feed.Entry, options Options) *Screen {
	return &Screen{ctx: ctx, options: options, entry: entry, loader: newLoader(ctx, entry.Minion)}
}

func (s *Screen) view() view { return []view{&s.link, &s.sockets, &s.history, &s.config}[s.tab] }

func (s *Screen) scene(now time.Time) scene {
	return scene{Entry: s.entry, past: s.loader.past, names: draw.Shorten(fleet.MasterNames(&s.entry.Snapshot)),
		now: now}
}

// Update follows a key or news of the minion, and keeps the history up to date.
func (s *Screen) Update(msg tea.Msg) widget.Effect {
	var effect widget.Effect
	switch msg := msg.(type) {
	case tea.KeyMsg:
		effect = s.press(msg)
	case feed.Batch:
		if entry, found := list.Find(msg, func(entry *feed.Entry) bool { return entry.Key == s.entry.Key }); found {
			s.entry = entry
		}
	case checked:
		effect = s.checked(msg)
	}
	if !s.entry.Waiting() {
		want := edition{s.entry.Revision, strings.Join(s.entry.Snapshot.AttachedTo, " "), s.history.filter.Text()}
		effect.Cmd = tea.Batch(effect.Cmd, s.loader.update(msg, want))
	}
	return effect
}

func (s *Screen) press(pressed tea.KeyMsg) widget.Effect {
	current := s.scene(s.options.Now())
	switch {
	case s.view().press(pressed, current):
	case keys.Back.Is(pressed):
		return widget.Effect{Close: s.options.InFleet}
	case keys.View.Is(pressed):
		s.tab = slices.Index(keys.View.Keys(), pressed.String())
	case keys.Next.Is(pressed):
		s.tab = (s.tab + 1) % len(tabs)
	case keys.Previous.Is(pressed):
		s.tab = (s.tab + len(tabs) - 1) % len(tabs)
	case !s.entry.Waiting():
		return s.command(pressed, current)
	}
	return widget.Effect{}
}

// Title names the minion.
func (s *Screen) Title() draw.Line {
	snapshot, host := s.entry.Snapshot, ""
	if snapshot.Host != link.LocalHost && snapshot.Host != s.entry.Name() {
		host = "on " + snapshot.Host
	}
	facts := draw.Dotted(host, draw.Dotted(words.Setup(snapshot)...), snapshot.OS)
	return draw.Spaced(2, draw.Strong(s.entry.Name()), draw.Muted(facts))
}

// Freshness gives the age of the data.
func (s *Screen) Freshness(now time.Time) draw.Line {
	if s.entry.Stale {
		return draw.Warning("stale " + words.Age(now.Sub(s.entry.Seen)))
	}
	return widget.Freshness(s.entry.Received, now)
}

// Taken returns when the snapshot was taken, by the minion's clock.
func (s *Screen) Taken() time.Time { return s.entry.Snapshot.At }

// View draws the tabs and the view that is open.
func (s *Screen) View(area draw.Size, now time.Time) []draw.Line {
	lines := []draw.Line{s.tabs(area.Width)}
	if s.entry.Waiting() {
		return append(append(lines, nil), remark("Checking the minion"+themes.Ellipsis, area.Width)...)
	}
	area.Height--
	return append(lines, s.view().lines(s.scene(now), area)...)
}

// tabs keeps the status in sight on the views that do not show the verdict.
func (s *Screen) tabs(width int) draw.Line {
	var names, status draw.Line
	for i, name := range tabs {
		if i == s.tab {
			names = draw.Join(names, draw.Text(themes.Selected, fmt.Sprintf(" %d %s ", i+1, name)))
		} else {
			names = draw.Join(names, draw.Accent(fmt.Sprintf(" %d", i+1)), draw.Muted(" "+name+" "))
		}
	}
	if s.tab > 0 && !s.entry.Waiting() {
		status = draw.Badge(s.entry.Snapshot.Status)
	}
	return draw.Spread(draw.Join(draw.Space(1), names), status, width-1)
}

// Typing tells that the history's filter has the keyboard.
func (s *Screen) Typing() bool { return s.history.filter.Typing() }
