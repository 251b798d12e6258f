package minion

import (
	"cmp"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/backend/words"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/draw"
	"saltlink/tui/feed"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

type checked struct {
	key      feed.Key
	snapshot link.Snapshot
}

func (s *Screen) command(pressed tea.KeyMsg, current scene) widget.Effect {
	switch {
	case keys.Open.Is(pressed), keys.Copy.Is(pressed):
		return s.details(current, keys.Copy.Is(pressed))
	case keys.Check.Is(pressed):
		return during("Checking", func() tea.Msg {
			return checked{current.Key, current.Minion.Check(s.ctx, link.Quick)}
		})
	case keys.Deep.Is(pressed):
		return deepCheck(s.ctx, s.entry, s.plan)
	case keys.Report.Is(pressed):
		return s.report(current.Minion)
	case keys.Cure.Is(pressed):
		return s.planOr(s.cure(), "saltlink has no fix for this. Press enter to see what to do.")
	case keys.Undo.Is(pressed):
		return s.planOr(current.timeline.Undo, "The history holds no fix to undo.")
	}
	if request, ok := action.RequestOf(pressed); ok {
		return s.plan(s.aimed(request))
	}
	return widget.Effect{}
}

func (s *Screen) details(current scene, toClipboard bool) widget.Effect {
	page := s.view().page(current)
	switch {
	case page == nil:
		return widget.Effect{}
	case toClipboard:
		return widget.Effect{Copy: page.Text()}
	}
	if cure := s.cure(); cure != nil && s.view() == &s.link && s.pointed().master == nil {
		page.Key, page.Act = cureHint(cure, s.entry.Snapshot.Blocked), func() widget.Effect { return s.plan(*cure) }
	}
	return widget.Effect{Open: page}
}

func during(doing string, cmd tea.Cmd) widget.Effect {
	return widget.Effect{Cmd: cmd, Notice: draw.Muted(doing + themes.Ellipsis)}
}

func (s *Screen) checked(msg checked) widget.Effect {
	if msg.key != s.entry.Key {
		return widget.Effect{}
	}
	if !msg.snapshot.At.Before(s.entry.Snapshot.At) {
		s.entry = s.entry.With(msg.snapshot, s.options.Now())
	}
	at := words.Moment(msg.snapshot.At, msg.snapshot.At)
	return widget.Effect{Notice: draw.Join(draw.Plain("Checked at "+at+": "), draw.State(msg.snapshot.Status))}
}

func (s *Screen) report(minion link.Minion) widget.Effect {
	if s.options.SaveReport == nil {
		return widget.Say(themes.Warning, "No report can be saved from here.")
	}
	return during("Saving a report", func() tea.Msg {
		path, err := s.options.SaveReport(s.ctx, minion)
		if err != nil {
			return widget.Say(themes.Critical, "The report was not saved: "+err.Error())
		}
		return widget.Say(themes.Good, "Saved "+path)
	})
}

// pointed returns the selected row of the Link view, and nothing on the other views.
func (s *Screen) pointed() item {
	if s.view() != &s.link {
		return item{}
	}
	return s.link.selected(s.entry.Snapshot)
}

// aimed sends a failover to the selected master, and a reconnect to the selected one of several links.
func (s *Screen) aimed(request link.Request) link.Request {
	snapshot, master := s.entry.Snapshot, s.pointed().master
	if master == nil {
		return request
	}
	attached := slices.Contains(snapshot.AttachedTo, master.Name)
	if request.Action == link.Failover && !attached ||
		request.Action == link.Reconnect && attached && len(snapshot.AttachedTo) > 1 {
		request.To = master.Name
	}
	return request
}

// cure returns that of the selected finding, or of the verdict where none is selected.
func (s *Screen) cure() *link.Request {
	if finding := cmp.Or(s.pointed().finding, items(s.entry.Snapshot)[0].finding); finding != nil {
		return finding.Cure
	}
	return nil
}

func (s *Screen) plan(request link.Request) widget.Effect {
	return action.Open(s.ctx, s.options.Runner, s.entry, request)
}

func (s *Screen) planOr(request *link.Request, why string) widget.Effect {
	if request == nil {
		return widget.Say(themes.Warning, why)
	}
	return s.plan(*request)
}

func cureHint(cure *link.Request, blocked map[link.Action]string) widget.Hint {
	does := "fix"
	if cure.Action != link.Fix {
		does = "fix (" + string(cure.Action) + ")"
	}
	return widget.Hint{Key: keys.Cure.As(does), Blocked: blocked[cure.Action]}
}

// Hints lists the keys of the view, then the actions, each with the reason if it is blocked.
func (s *Screen) Hints() []widget.Hint {
	if s.Typing() {
		return s.history.filter.Hints()
	}
	var hints []widget.Hint
	if s.options.InFleet {
		hints = widget.Offer(keys.Back.As("fleet"))
	}
	if s.view() == &s.history {
		return append(hints, widget.Offer(keys.Open.As("sources"), keys.Filter, keys.ZoomIn, keys.ZoomOut, keys.Report,
			keys.Copy, keys.Freeze)...)
	}
	blocked, failover := s.entry.Snapshot.Blocked, keys.Failover
	if to := s.aimed(link.Request{Action: link.Failover}).To; to != "" {
		name := draw.Plain(draw.Shorten(fleet.MasterNames(&s.entry.Snapshot)).Of(to)).CutMiddle(16)
		failover = failover.As("failover to " + name.String())
	}
	if cure := s.cure(); cure != nil {
		hints = append(hints, widget.Hint{Key: keys.Cure, Blocked: blocked[cure.Action]})
	}
	return slices.Concat(hints, []widget.Hint{
		{Key: failover, Blocked: blocked[link.Failover]}, {Key: keys.Failback, Blocked: blocked[link.Failback]},
		{Key: keys.Reconnect, Blocked: blocked[link.Reconnect]},
	}, widget.Offer(keys.Check, keys.Deep, keys.Open, keys.Report, keys.Copy, keys.Freeze, keys.Theme))
}
