package themes

import (
	"cmp"
	"strings"
)

// Depth is how many colours a terminal shows.
type Depth uint8

// The depths.
const (
	NoColor Depth = iota
	Colors16
	Colors256
	TrueColor
)

// Terminal is what a terminal can show.
type Terminal struct {
	Depth Depth
	ASCII bool
}

// Detect reads a terminal's abilities from the environment. It asks the terminal nothing, since some never answer.
func Detect(getenv func(string) string) Terminal {
	locale := strings.ToLower(cmp.Or(getenv("LC_ALL"), getenv("LC_CTYPE"), getenv("LANG")))
	unicode := strings.Contains(locale, "utf-8") || strings.Contains(locale, "utf8")
	term := getenv("TERM")
	// The fonts of the kernel's console and of serial terminals lack most of the glyphs, whatever the locale.
	return Terminal{Depth: depth(getenv), ASCII: !unicode || term == "linux" || strings.HasPrefix(term, "vt")}
}

// DetectWindows is Detect for Windows, which has no locale in the environment. The old console host leaves no mark
// there, and its fonts lack most of the glyphs.
func DetectWindows(getenv func(string) string) Terminal {
	terminal := Terminal{Depth: depth(getenv), ASCII: getenv("TERM") == "" || getenv("SSH_CONNECTION") == ""}
	if getenv("WT_SESSION") != "" || getenv("TERM_PROGRAM") != "" || getenv("ConEmuANSI") == "ON" {
		if terminal.ASCII = false; terminal.Depth != NoColor {
			terminal.Depth = TrueColor
		}
	}
	return terminal
}

func depth(getenv func(string) string) Depth {
	term, color := getenv("TERM"), getenv("COLORTERM")
	switch {
	case getenv("NO_COLOR") != "", strings.HasPrefix(term, "vt"):
		return NoColor
	case color == "truecolor", color == "24bit", strings.HasSuffix(term, "-direct"):
		return TrueColor
	case strings.Contains(term, "256color"):
		return Colors256
	default:
		return Colors16
	}
}
