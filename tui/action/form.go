package action

import (
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
	"saltlink/tui/keys"
	"saltlink/tui/widget"
)

// Verdict is the operator's answer to a form so far.
type Verdict uint8

// The verdicts.
const (
	Undecided Verdict = iota
	Cancelled
	Confirmed
)

// The focus goes round Cancel, each risk, and the button that confirms.
const cancelFocus = 0

// Form asks for consent: a box for each risk, and two buttons. Cancel has the focus first.
type Form struct {
	verb   string
	risks  []link.Risk
	ticked []bool
	focus  int
	moved  bool
}

// NewForm makes a form with no risk ticked.
func NewForm(verb string, risks []link.Risk) *Form {
	return &Form{verb: verb, risks: risks, ticked: make([]bool, len(risks))}
}

func (f *Form) confirmFocus() int { return len(f.risks) + 1 }

// Update follows a key. Confirming with a risk unticked leads to that risk instead.
func (f *Form) Update(pressed tea.KeyMsg) Verdict {
	stops, onRisk := f.confirmFocus()+1, f.focus != cancelFocus && f.focus != f.confirmFocus()
	switch {
	case keys.No.Is(pressed), keys.Back.Is(pressed), keys.Quit.Is(pressed), keys.Open.Is(pressed) &&
		f.focus == cancelFocus:
		return Cancelled
	case keys.Next.Is(pressed):
		f.moveTo((f.focus + 1) % stops)
	case keys.Previous.Is(pressed):
		f.moveTo((f.focus + stops - 1) % stops)
	case keys.Button.Is(pressed) && f.focus == f.confirmFocus():
		f.moveTo(cancelFocus)
	case keys.Button.Is(pressed):
		f.moveTo(f.confirmFocus())
	case onRisk && (keys.Tick.Is(pressed) || keys.Open.Is(pressed)):
		f.ticked[f.focus-1] = !f.ticked[f.focus-1]
	case !keys.Open.Is(pressed) && !keys.Yes.Is(pressed):
	case len(f.missing()) > 0:
		f.moveTo(f.missing()[0] + 1)
	default:
		return Confirmed
	}
	return Undecided
}

func (f *Form) moveTo(focus int) { f.focus, f.moved = focus, true }

func (f *Form) missing() (missing []int) {
	for i, risk := range f.risks {
		if !risk.Optional && !f.ticked[i] {
			missing = append(missing, i)
		}
	}
	return missing
}

// Consent returns the confirmation with the risks that are ticked.
func (f *Form) Consent() link.Consent {
	consent := link.Consent{Confirmed: true}
	for i, risk := range f.risks {
		if f.ticked[i] {
			consent.Accept = append(consent.Accept, risk.Name)
		}
	}
	return consent
}

// Below adds the risks to a body, and has the panel show the one that the focus has just reached.
func (f *Form) Below(body []draw.Line, panel *widget.Panel, width int) []draw.Line {
	for i, risk := range f.risks {
		lines := f.risk(i, risk, width)
		if body = append(body, nil); f.moved && f.focus == i+1 {
			panel.Reveal(len(body), len(body)+len(lines))
		}
		body = append(body, lines...)
	}
	f.moved = false
	return body
}

func (f *Form) risk(index int, risk link.Risk, width int) []draw.Line {
	pointer, box, note := draw.Space(1), draw.Plain("[ ]"), " must be accepted"
	if f.ticked[index] {
		box, note = draw.Text(themes.Good, "[x]"), " accepted"
	} else if risk.Optional {
		note = " optional"
	}
	if f.focus == index+1 {
		pointer, box = draw.Accent(themes.Pointer), box.As(themes.Selected)
	}
	head := draw.Join(pointer, box, draw.Warning(" "+string(risk.Name)), draw.Muted(" "+themes.Separator+note))
	return append([]draw.Line{head}, draw.Space(5).Before(width, risk.Why)...)
}

// Foot draws the buttons.
func (f *Form) Foot(width int) []draw.Line {
	note := draw.Join(draw.Plain("Press "), draw.Accent("y"), draw.Plain(" to confirm"))
	if missing := len(f.missing()); missing > 0 {
		note = draw.Warning(link.Count(missing, "risk", "risks") + " to accept first")
	}
	buttons := draw.Spaced(1, widget.Button("Cancel", f.focus == cancelFocus),
		widget.Button(f.verb, f.focus == f.confirmFocus()))
	return []draw.Line{nil, draw.Spread(note, buttons, width)}
}

// Hints lists the form's keys.
func (f *Form) Hints() []widget.Hint {
	yes := keys.Yes.As(strings.ToLower(f.verb))
	if len(f.risks) == 0 {
		return widget.Offer(yes, keys.No, keys.Next, keys.Open.As("press"))
	}
	return widget.Offer(yes, keys.No, keys.Next, keys.Tick.As("accept risk"), keys.Open.As("press"))
}
