package masterscreen

import (
	"context"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/backend/triage"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/feed"
	"saltlink/tui/widget"
)

// cause is what a minion's own host has said.
type cause struct {
	link.Snapshot
	// hadSocket tells that it looked connected then, so that looking connected shows no cure.
	hadSocket bool
}

type triaged struct {
	report triage.Report
	err    error
}

func (s *Screen) startTriage() tea.Cmd {
	if s.triaging || s.master.Triage == nil {
		return nil
	}
	s.triaging = true
	return func() tea.Msg {
		report, err := s.master.Triage(s.ctx)
		return triaged{report, err}
	}
}

func (s *Screen) triaged(done triaged) widget.Effect {
	if s.triaging = false; done.err != nil {
		return widget.Say(themes.Warning, done.err.Error())
	}
	clear(s.causes)
	s.view.Minions = done.report.View.Minions
	for _, snapshot := range done.report.Minions {
		s.learn(snapshot)
	}
	if len(done.report.Minions) == 0 {
		return widget.Say(themes.Good, "Every minion answers.")
	}
	s.current = done.report.Minions[0].ID
	return widget.Effect{}
}

func (s *Screen) learn(snapshot link.Snapshot) {
	at := slices.IndexFunc(s.view.Minions, func(m masterview.Minion) bool { return m.ID == snapshot.ID })
	if at >= 0 {
		s.causes[snapshot.ID] = cause{snapshot, s.view.Minions[at].Address != nil}
	}
}

// forgetCured drops each cause that the master's view has overtaken, and marks the rows of the others.
func (s *Screen) forgetCured() {
	for i := range s.view.Minions {
		m := &s.view.Minions[i]
		known, found := s.causes[m.ID]
		switch well := triage.CauseOf(known.Snapshot) == ""; {
		case !found:
		case m.Answers == link.Yes, m.Connected == link.Yes && (well || !known.hadSocket):
			delete(s.causes, m.ID)
		case m.Connected == link.Yes:
			m.Connected = link.Unsure
		}
	}
}

func (s *Screen) groups() []triage.Group {
	var snapshots []link.Snapshot
	for _, m := range s.view.Minions {
		if known, found := s.causes[m.ID]; found {
			snapshots = append(snapshots, known.Snapshot)
		}
	}
	return triage.GroupByCause(snapshots)
}

// alike lists the minions that have the selected one's cause, and need the same fix. It is empty if there is no fix.
func (s *Screen) alike(selected masterview.Minion) (minions []masterview.Minion, cure link.Request) {
	own := s.causes[selected.ID].Snapshot
	if triage.CauseOf(own) == "" || own.Findings[0].Cure == nil {
		return nil, cure
	}
	cure = *own.Findings[0].Cure
	return list.Where(s.view.Minions, func(m masterview.Minion) bool {
		other := s.causes[m.ID].Snapshot
		return triage.CauseOf(other) == own.Findings[0].Code && other.Findings[0].Cure != nil &&
			*other.Findings[0].Cure == cure
	}), cure
}

func (s *Screen) cure(ctx context.Context, selected masterview.Minion) widget.Effect {
	minions, cure := s.alike(selected)
	switch _, known := s.causes[selected.ID]; {
	case !known:
		return widget.Say(themes.Warning, "Press d first, to find out why minions do not answer.")
	case len(minions) == 0:
		return widget.Say(themes.Warning, "saltlink has no fix for this cause. Press enter to see what to do.")
	}
	return action.OpenAll(ctx, s.console.Runner, list.Map(minions, func(m masterview.Minion) *feed.Entry {
		return &feed.Entry{Minion: s.master.Minion(m), Snapshot: s.causes[m.ID].Snapshot}
	}), cure)
}
