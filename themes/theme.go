package themes

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"saltlink/internal/list"
)

// Theme is a palette made ready for one terminal. The zero value draws plain text.
type Theme struct {
	Name  string
	ascii bool
	// A frame has hundreds of pieces, so the sequences round each role are worked out once.
	before, after [roleCount]string
}

// Cycle returns the palette and then every other built-in one, ready for the terminal.
func Cycle(first Palette, terminal Terminal) []Theme {
	at := slices.Index(Names(), first.Name)
	cycle := slices.Concat([]Palette{first}, builtin[at+1:], builtin[:max(at, 0)])
	return list.Map(cycle, func(palette Palette) Theme { return New(palette, terminal) })
}

const black, brightWhite = "0", "15"

// badgeLettering reads on the terminal's own colours whatever its background is, which reverse video does not:
// dark on red.
var badgeLettering = map[string]string{
	"1": brightWhite, "2": black, "3": black, "4": brightWhite, "5": brightWhite, "6": black,
}

// New makes a palette ready for a terminal.
func New(palette Palette, terminal Terminal) Theme {
	renderer := lipgloss.NewRenderer(io.Discard)
	profiles := []termenv.Profile{termenv.ANSI, termenv.ANSI, termenv.ANSI256, termenv.TrueColor}
	renderer.SetColorProfile(profiles[terminal.Depth])
	theme := Theme{Name: palette.Name, ascii: terminal.ASCII}
	for role := range roleCount {
		ink := palette.ink(role, terminal.Depth)
		style := renderer.NewStyle().Foreground(lipgloss.Color(ink.Color)).Bold(ink.Bold).Faint(ink.Faint).
			Reverse(ink.Reverse)
		if lettering, known := badgeLettering[ink.Color]; known && role >= GoodBadge {
			style = renderer.NewStyle().Background(lipgloss.Color(ink.Color)).Foreground(lipgloss.Color(lettering)).
				Bold(lettering != black)
		}
		theme.before[role], theme.after[role], _ = strings.Cut(style.Render("x"), "x")
	}
	return theme
}

func (p Palette) ink(role Role, depth Depth) Ink {
	if role >= GoodBadge {
		return Ink{Color: p.ink(role-GoodBadge+Good, depth).Color, Bold: true, Reverse: true}
	}
	ink := p.Inks[role]
	switch {
	case depth == NoColor:
		return mono.Inks[role]
	case depth == Colors16 && !ink.basic():
		// The nearest of sixteen colours to a soft one is often black or grey, which loses the meaning.
		return standard.Inks[role]
	default:
		return ink
	}
}

func (i Ink) basic() bool {
	number, err := strconv.Atoi(i.Color)
	return i.Color == "" || err == nil && number < 16
}

// Paint returns the text as the terminal should get it.
func (t *Theme) Paint(role Role, text string) string {
	if t.ascii {
		text = toASCII(text)
	}
	return t.before[role] + text + t.after[role]
}
