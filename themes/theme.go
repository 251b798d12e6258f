// Package themes holds the console's palettes and glyphs, named by meaning.
package themes

import (
	"io"
	"maps"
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

// Role is what a piece of text means.
type Role uint8

// The roles.
const (
	Text Role = iota
	Strong
	Muted
	Border
	Accent
	Selected
	Good
	Warning
	Critical
	Unknown
	GoodBadge
	WarningBadge
	CriticalBadge
	UnknownBadge
	roleCount
)

// Badge returns the filled form of Good, Warning, Critical or Unknown, and Selected for any other role.
func (r Role) Badge() Role {
	if r < Good || r > Unknown {
		return Selected
	}
	return r - Good + GoodBadge
}

// Ink is how a role is drawn.
type Ink struct {
	// Color is #rrggbb, a number from 0 to 255, or empty for the terminal's own.
	Color                string
	Bold, Faint, Reverse bool
}

// Palette gives each role from Text to Unknown its ink. Badges are derived.
type Palette struct {
	Name string
	Inks map[Role]Ink
}

func (p Palette) with(name string, inks map[Role]Ink) Palette {
	merged := maps.Clone(p.Inks)
	maps.Copy(merged, inks)
	return Palette{Name: name, Inks: merged}
}

var mono = Palette{Name: "mono", Inks: map[Role]Ink{
	Strong: {Bold: true}, Muted: {Faint: true}, Border: {Faint: true}, Accent: {Bold: true},
	Selected: {Reverse: true}, Warning: {Bold: true}, Critical: {Bold: true},
}}

// Muted text is faint and not grey, because grey is the background in some of the schemes that people use.
var standard = mono.with("default", map[Role]Ink{
	Accent: {Color: "6", Bold: true}, Good: {Color: "2"}, Warning: {Color: "3"},
	Critical: {Color: "1", Bold: true}, Unknown: {Color: "5"},
})

var builtin = []Palette{
	standard,
	mono.with("dark", map[Role]Ink{
		Muted: {Color: "#8f99a8"}, Border: {Color: "#4a5362"}, Accent: {Color: "#6cb8f5", Bold: true},
		Selected: {Color: "#6cb8f5", Reverse: true}, Good: {Color: "#6fcf8f"}, Warning: {Color: "#eec05c"},
		Critical: {Color: "#ff7570", Bold: true}, Unknown: {Color: "#c9a2f5"},
	}),
	mono.with("light", map[Role]Ink{
		Muted: {Color: "#5f6875"}, Border: {Color: "#aab1bb"}, Accent: {Color: "#0a5cb8", Bold: true},
		Selected: {Color: "#0a5cb8", Reverse: true}, Good: {Color: "#14733a"}, Warning: {Color: "#8f5a00"},
		Critical: {Color: "#c21f2b", Bold: true}, Unknown: {Color: "#7440b8"},
	}),
	mono.with("high-contrast", map[Role]Ink{
		Muted: {}, Border: {}, Accent: {Color: "14", Bold: true}, Selected: {Bold: true, Reverse: true},
		Good: {Color: "10", Bold: true}, Warning: {Color: "11", Bold: true},
		Critical: {Color: "9", Bold: true}, Unknown: {Color: "13", Bold: true},
	}),
	mono,
}

// Names lists the built-in palettes, the default first.
func Names() []string { return list.Map(builtin, func(palette Palette) string { return palette.Name }) }
