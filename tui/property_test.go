package tui

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"pgregory.net/rapid"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/keys"
)

var styling = regexp.MustCompile("\x1b\\[[0-9;]*m")

// wantSound fails unless the frame fills the window's height, keeps to its width,
// and holds nothing but text and styling.
func wantSound(t interface{ Fatalf(string, ...any) }, d *desk) {
	lines := strings.Split(styling.ReplaceAllString(d.View(), ""), "\n")
	if len(lines) != d.window.Height {
		t.Fatalf("%d lines in a window of %v", len(lines), d.window)
	}
	for _, line := range lines {
		if ansi.StringWidth(line) > d.window.Width || link.Clean(line) != line {
			t.Fatalf("in a window of %v, this line is too wide or not plain text: %q", d.window, line)
		}
	}
}

func everyKey() (names []string) {
	for _, group := range keys.Groups() {
		for _, binding := range group.Bindings {
			names = append(names, binding.Names()[0])
		}
	}
	return append(names, "2", "3", "4")
}

// wander presses keys and changes the window at random, and checks each frame.
func wander(t *rapid.T, d *desk) {
	for range 12 {
		d.resize(rapid.IntRange(55, 250).Draw(t, "width"), rapid.IntRange(14, 70).Draw(t, "height"))
		d.keys(rapid.SampledFrom(everyKey()).Draw(t, "key"))
		wantSound(t, d)
	}
	d.resize(rapid.IntRange(1, 60).Draw(t, "small width"), rapid.IntRange(1, 15).Draw(t, "small height"))
	wantSound(t, d)
	d.cancel()
}

func TestNoKeyAndNoSizeBreaksAScreen(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(r *rapid.T) {
		name := rapid.SampledFrom(slices.Sorted(maps.Keys(screens))).Draw(r, "screen")
		wander(r, screens[name](t))
	})
}

func TestNoTextBreaksAScreen(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{
		"", " ", "a", "m1.example.com", attack, "\x1b[", "東京", "👩‍💻", "e\u0301", "\u0301", "1\ufe0f\u20e3", "\ufe0f",
		"🇩🇪", "\xff", "\t", strings.Repeat("long", 40),
	})
	rapid.Check(t, func(r *rapid.T) {
		texts, next := rapid.SliceOfN(rapid.SliceOfN(pieces, 0, 5), 1, 7).Draw(r, "texts"), 0
		garble := func(string) string {
			next++
			return strings.Join(texts[next%len(texts)], "")
		}
		minion := newStandIn(link.Rewrite(flapping(), garble), link.Rewrite(eventful(), garble))
		wander(r, watch(t, minion))
	})
}

func TestASCIIModeSendsNothingElse(t *testing.T) {
	t.Parallel()
	for name, open := range screens {
		d := open(t)
		d.options.Themes = themes.Cycle(must(themes.Load("")), themes.Terminal{ASCII: true})
		frame := d.View()
		if len(frame) != utf8.RuneCountInString(frame) {
			t.Errorf("%s is not ASCII:\n%s", name, frame)
		}
		wantSound(t, d)
	}
}
