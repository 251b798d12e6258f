package action

import (
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/fleet"
	"saltlink/backend/link"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// The paces that the keys go through.
var (
	batchSizes = []int{1, 2, 3, 5, 10, 20, 50, 100}
	pauses     = []time.Duration{2 * time.Second, 5 * time.Second, 15 * time.Second, time.Minute, 0}
)

var cancelled = widget.Effect{Close: true, Notice: draw.Muted("Cancelled. Nothing was changed.")}

// RequestOf returns the request of a key that moves or restarts a minion.
func RequestOf(pressed tea.KeyMsg) (link.Request, bool) {
	if keys.Hold.Is(pressed) {
		return link.Request{Action: link.Failover, Hold: true}, true
	}
	for action, binding := range map[link.Action]keys.Binding{
		link.Failover: keys.Failover, link.Failback: keys.Failback,
		link.Reconnect: keys.Reconnect, link.Restart: keys.Restart,
	} {
		if binding.Is(pressed) {
			return link.Request{Action: action}, true
		}
	}
	return link.Request{}, false
}

func (d *Dialog) press(pressed tea.KeyMsg) widget.Effect {
	switch {
	case d.stage == confirming:
		return d.confirm(pressed)
	case d.panel.Scroll(pressed):
	case d.stage == reviewing:
		return d.review(pressed)
	case d.stage == running:
		if d.several && keys.Back.Is(pressed) {
			d.stopping = true
			d.applying.Cancel()
		}
	case widget.Dismisses(pressed):
		d.preparing.Cancel()
		return widget.Effect{Close: true, Notice: d.outcome()}
	}
	return widget.Effect{}
}

func (d *Dialog) review(pressed tea.KeyMsg) widget.Effect {
	d.setPace(pressed)
	switch verdict := d.form.Update(pressed); {
	case verdict == Cancelled:
		return cancelled
	case verdict == Confirmed && d.plan.NeedsPhrase():
		d.stage, d.phrase = confirming, widget.NewInput()
	case verdict == Confirmed:
		return d.start()
	}
	return widget.Effect{}
}

func (d *Dialog) setPace(pressed tea.KeyMsg) {
	at, exact := slices.BinarySearch(batchSizes, d.pace.Batch)
	switch {
	case keys.ZoomIn.Is(pressed):
		if exact {
			at++
		}
		d.pace.Batch = min(batchSizes[min(at, len(batchSizes)-1)], len(d.ready.Members))
	case keys.ZoomOut.Is(pressed):
		d.pace.Batch = batchSizes[max(at-1, 0)]
	case keys.Freeze.Is(pressed):
		d.pace.Pause = pauses[(slices.Index(pauses, d.pace.Pause)+1)%len(pauses)]
	}
}

func (d *Dialog) confirm(pressed tea.KeyMsg) widget.Effect {
	switch d.mistyped = false; {
	case keys.Back.Is(pressed):
		return cancelled
	case !keys.Open.Is(pressed):
		d.phrase.Edit(pressed)
	case d.plan.Confirms(d.phrase.Value()):
		return d.start()
	default:
		d.mistyped = true
	}
	return widget.Effect{}
}

func (d *Dialog) outcome() draw.Line {
	if d.stage != finished {
		return nil
	}
	worst := fleet.Worst(d.results)
	text := string(worst)
	if d.several {
		text = fleet.Tally(d.results)
	}
	return draw.Join(draw.Plain(d.title+": "), draw.Text(draw.Tone(worst), text))
}

// Hints lists the keys of the stage.
func (d *Dialog) Hints() []widget.Hint {
	switch {
	case d.stage == reviewing && d.several:
		pace := widget.Offer(keys.ZoomIn.As("larger"), keys.ZoomOut.As("smaller"), keys.Freeze.As("pause"))
		return slices.Concat(d.form.Hints(), pace, d.panel.Hints())
	case d.stage == reviewing:
		return append(d.form.Hints(), d.panel.Hints()...)
	case d.stage == confirming:
		return widget.Offer(keys.Open.As("go ahead"), keys.Back.As("cancel"))
	case d.stage == running && d.several:
		return widget.Offer(keys.Back.As("stop after this batch"), keys.Quit)
	case d.stage == running:
		return widget.Offer(keys.Quit)
	default:
		return append(widget.Offer(keys.Back.As("close")), d.panel.Hints()...)
	}
}
