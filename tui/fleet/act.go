package fleet

import (
	"slices"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/feed"
	"saltlink/tui/widget"
)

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
	return widget.Say(themes.Warning, "There is no cure that saltlink can apply.")
}
