package draw

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"saltlink/themes"
)

func TestWrappingAndCuttingKeepToTheWidth(t *testing.T) {
	words := rapid.SliceOf(rapid.SampledFrom([]string{" ", "a", "alive-check", "東京", "👩‍💻", "e\u0301"}))
	rapid.Check(t, func(t *rapid.T) {
		text, width := strings.Join(words.Draw(t, "words"), ""), rapid.IntRange(2, 30).Draw(t, "width")
		var kept string
		for _, line := range Wrap(themes.Text, text, width) {
			if kept += line.String(); line.Width() > width {
				t.Fatalf("%q is wider than %d", line, width)
			}
		}
		if strings.ReplaceAll(kept, " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Fatalf("wrapping left %q", kept)
		}
		if line := Join(Muted(text), Plain(text)); line.Fit(width).Width() != width ||
			line.CutMiddle(width).Width() > width {
			t.Fatalf("fitted %q, cut %q", line.Fit(width), line.CutMiddle(width))
		}
	})
}

func TestShortNamesStayApart(t *testing.T) {
	for names, want := range map[string]string{
		"m1.example.com m2.example.com:4606":      "m1 m2:4606",
		"salt.eu.example.com salt.us.example.com": "salt.eu.example.com salt.us.example.com",
		"192.0.2.1 192.0.2.2:4506 m1.example.com": "192.0.2.1 192.0.2.2:4506 m1",
		"::ffff:192.0.2.1 [2001:db8::1]:4506":     "::ffff:192.0.2.1 [2001:db8::1]:4506",
	} {
		got := strings.Fields(names)
		short := Shorten(got)
		for i, name := range got {
			got[i] = short.Of(name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
