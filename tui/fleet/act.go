package fleet

import (
	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/action"
	"saltlink/tui/widget"
)

// act plans a request for the selection, or with none for the minion under the cursor.
func (s *Screen) act(selected *row, request link.Request) widget.Effect {
	return action.Open(s.ctx, s.runner, selected.Entry, request)
}

func (s *Screen) cure(selected *row) widget.Effect {
	if findings := selected.Snapshot.Findings; len(findings) > 0 && findings[0].Cure != nil {
		return s.act(selected, *findings[0].Cure)
	}
	return widget.Say(themes.Warning, "There is no cure that saltlink can apply.")
}
