// Package fleet is the screen of many minions: one row each, a summary for each master, and actions on a selection.
package fleet

import (
	"context"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// Screen is the fleet view.
type Screen struct {
	ctx    context.Context
	hosts  []link.Host
	runner *action.Runner
	enter  func(*feed.Entry) widget.Effect

	roster  roster
	summary summary
	cursor  widget.Cursor
	// current is the minion under the cursor. It is nil until the operator moves, so that the worst stays in sight.
	current *row
	filter  widget.Filter
	order   int
	faults  bool
}

// New makes the view with a row for each host. enter opens the screen of one minion.
func New(ctx context.Context, hosts []link.Host, runner *action.Runner, enter func(*feed.Entry) widget.Effect) *Screen {
	s := &Screen{
		ctx: ctx, hosts: hosts, runner: runner, enter: enter,
		roster: roster{rows: map[feed.Key]*row{}, ticked: map[feed.Key]bool{}},
	}
	for i, host := range hosts {
		s.roster.take(feed.Batch{feed.Reaching(i, host)})
	}
	s.summary = summarize(s.roster.sorted)
	s.sift()
	return s
}

// Len counts the minions.
func (s *Screen) Len() int { return len(s.roster.sorted) }

// Update follows a key or news of the minions.
func (s *Screen) Update(msg tea.Msg) (effect widget.Effect) {
	switch msg := msg.(type) {
	case feed.Batch:
		if s.roster.take(msg) {
			s.summary = summarize(s.roster.sorted)
		}
	case tea.KeyMsg:
		effect = s.press(msg)
	}
	s.sift()
	return effect
}

// sift keeps the cursor on its minion while rows change places, so that a key never hits another.
func (s *Screen) sift() {
	if !s.roster.sift(sieve{s.order, s.faults, s.filter.Text()}) {
		return
	}
	if at := slices.Index(s.roster.shown, s.current); at >= 0 {
		s.cursor.Index = at
	} else {
		s.cursor.Index, s.current = 0, nil
	}
}

func (s *Screen) selected() *row {
	if len(s.roster.shown) == 0 {
		return nil
	}
	return s.roster.shown[s.cursor.Index]
}

func (s *Screen) press(pressed tea.KeyMsg) widget.Effect {
	switch request, acts := action.RequestOf(pressed); {
	case s.filter.Update(pressed):
	case s.cursor.Move(pressed, len(s.roster.shown)):
		s.current = s.selected()
	case keys.Sort.Is(pressed):
		s.order, s.current = (s.order+1)%len(orders), nil
	case keys.Faults.Is(pressed):
		s.faults = !s.faults
	case keys.All.Is(pressed):
		s.roster.tickAll()
	case keys.Back.Is(pressed):
		s.faults = false
		clear(s.roster.ticked)
	case keys.Timeline.Is(pressed) && len(s.roster.ticked) > 0:
		return openTimeline(s.ctx, s.subjects())
	case keys.Timeline.Is(pressed):
		return openTimeline(s.ctx, list.Map(s.roster.shown, func(each *row) *feed.Entry { return each.Entry }))
	case acts:
		return s.act(s.subjects(), request)
	case keys.Cure.Is(pressed):
		return s.cure(s.subjects())
	case s.selected() != nil:
		return s.pressOn(s.selected(), pressed)
	}
	return widget.Effect{}
}

func (s *Screen) pressOn(selected *row, pressed tea.KeyMsg) widget.Effect {
	switch {
	case keys.Tick.Is(pressed):
		s.roster.tick(selected, !s.roster.ticked[selected.Key])
		s.cursor.Index = min(s.cursor.Index+1, len(s.roster.shown)-1)
		s.current = s.selected()
	case keys.Copy.Is(pressed):
		return widget.Effect{
			Copy: selected.name + ": " + string(selected.Snapshot.Status) + ": " + selected.Snapshot.Summary + "\n",
		}
	case !keys.Open.Is(pressed):
	case selected.Minion == nil:
		return widget.Say(themes.Warning, selected.name+" is still being reached.")
	default:
		s.current = selected
		return s.enter(selected.Entry)
	}
	return widget.Effect{}
}

// Title counts the minions.
func (s *Screen) Title() draw.Line { return draw.Strong(link.Count(s.Len(), "minion", "minions")) }

// Freshness gives the age of the newest data.
func (s *Screen) Freshness(now time.Time) draw.Line { return widget.Freshness(s.summary.received, now) }

// Typing tells that the filter has the keyboard.
func (s *Screen) Typing() bool { return s.filter.Typing() }

// Hints lists the view's keys.
func (s *Screen) Hints() []widget.Hint {
	if s.Typing() {
		return s.filter.Hints()
	}
	if len(s.roster.ticked) > 0 {
		return widget.Offer(keys.Failover, keys.Failback, keys.Reconnect, keys.Cure, keys.Tick.As("select"),
			keys.Back.As("select none"), keys.Restart)
	}
	return widget.Offer(keys.Open.As("open"), keys.Tick.As("select"), keys.All, keys.Filter, keys.Faults,
		keys.Timeline, keys.Sort, keys.Failover, keys.Failback, keys.Reconnect, keys.Cure, keys.Freeze)
}

// subjects are the selected minions, also those that a filter hides, or else the one under the cursor.
func (s *Screen) subjects() []*feed.Entry {
	if pointed := s.selected(); len(s.roster.ticked) == 0 && pointed != nil {
		return []*feed.Entry{pointed.Entry}
	}
	ticked := list.Where(s.roster.sorted, func(each *row) bool { return s.roster.ticked[each.Key] })
	return list.Map(ticked, func(each *row) *feed.Entry { return each.Entry })
}

func (s *Screen) act(entries []*feed.Entry, request link.Request) widget.Effect {
	switch {
	case len(entries) == 0:
		return widget.Effect{}
	case entries[0].Minion == nil:
		return widget.Say(themes.Warning, entries[0].Name()+" is still being reached.")
	default:
		return action.OpenAll(s.ctx, s.runner, entries, request)
	}
}

// cure takes the first cure of a top finding, and applies it to those of the minions that need the same.
func (s *Screen) cure(entries []*feed.Entry) widget.Effect {
	for _, entry := range entries {
		if findings := entry.Snapshot.Findings; len(findings) > 0 && findings[0].Cure != nil {
			cure := *findings[0].Cure
			return s.act(list.Where(entries, func(other *feed.Entry) bool {
				return slices.ContainsFunc(other.Snapshot.Findings, func(f link.Finding) bool {
					return f.Cure != nil && *f.Cure == cure
				})
			}), cure)
		}
	}
	return widget.Say(themes.Warning, "saltlink has no fix for this. Press enter to see what to do.")
}
