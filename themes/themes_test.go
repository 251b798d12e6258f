package themes

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestDetect(t *testing.T) {
	for env, want := range map[string]Terminal{
		"TERM=xterm-256color LANG=en_US.UTF-8":            {Depth: Colors256},
		"TERM=xterm COLORTERM=truecolor LC_CTYPE=C.utf8":  {Depth: TrueColor},
		"TERM=xterm-256color NO_COLOR=1 LANG=C.UTF-8":     {Depth: NoColor},
		"TERM=screen LANG=en_US.UTF-8 LC_ALL=C":           {Depth: Colors16, ASCII: true},
		"TERM=xterm LANG=de_DE.ISO-8859-1":                {Depth: Colors16, ASCII: true},
		"TERM=linux LANG=C.UTF-8":                         {Depth: Colors16, ASCII: true},
		"TERM=vt220 COLORTERM=truecolor LANG=en_US.UTF-8": {Depth: NoColor, ASCII: true},
	} {
		if got := Detect(environment(env)); got != want {
			t.Errorf("%s: got %+v, want %+v", env, got, want)
		}
	}
}

func TestDetectWindows(t *testing.T) {
	for env, want := range map[string]Terminal{
		"":                                     {Depth: Colors16, ASCII: true},
		"WT_SESSION=1":                         {Depth: TrueColor},
		"WT_SESSION=1 NO_COLOR=1":              {Depth: NoColor},
		"TERM=xterm-256color SSH_CONNECTION=x": {Depth: Colors256},
	} {
		if got := DetectWindows(environment(env)); got != want {
			t.Errorf("%s: got %+v, want %+v", env, got, want)
		}
	}
}

func environment(pairs string) func(string) string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func TestNoThemeUsesMoreColoursThanTheTerminalHas(t *testing.T) {
	for depth, allowed := range map[Depth]string{
		NoColor: `[0127]`, Colors16: `[0127]|[349][0-7]`, Colors256: `[0127]|[349][0-7]|38;5;\d+`,
	} {
		sequences := regexp.MustCompile(`\x1b\[((` + allowed + `);?)+m`)
		for _, theme := range Cycle(standard, Terminal{Depth: depth}) {
			for role := range roleCount {
				if painted := theme.Paint(role, "x"); sequences.ReplaceAllString(painted, "") != "x" {
					t.Errorf("%s at depth %d paints role %d as %q", theme.Name, depth, role, painted)
				}
			}
			if !strings.Contains(theme.Paint(Selected, "x"), "7") {
				t.Errorf("%s at depth %d does not show the selection", theme.Name, depth)
			}
		}
	}
}

func luminance(color string) (sum float64) {
	for i, weight := range []float64{0.2126, 0.7152, 0.0722} {
		value, _ := strconv.ParseUint(color[1+2*i:3+2*i], 16, 8)
		sum += weight * math.Pow((float64(value)/255+0.055)/1.055, 2.4)
	}
	return sum
}

func TestTextHasContrastOnItsBackground(t *testing.T) {
	for name, background := range map[string]string{"dark": "#1e1e1e", "light": "#ffffff"} {
		palette, _ := named(name)
		for role, ink := range palette.Inks {
			if ink.Color == "" || role == Border {
				continue
			}
			a, b := luminance(ink.Color)+0.05, luminance(background)+0.05
			if ratio := max(a, b) / min(a, b); ratio < 4.5 {
				t.Errorf("%s: %s has a contrast of %.1f", name, ink.Color, ratio)
			}
		}
	}
}

func TestACycleStartsWithTheChoiceAndHoldsEveryTheme(t *testing.T) {
	for first, want := range map[string][]string{
		"light":    {"light", "high-contrast", "mono", "default", "dark"},
		"mine.txt": append([]string{"mine.txt"}, Names()...),
	} {
		var got []string
		for _, theme := range Cycle(Palette{Name: first}, Terminal{}) {
			got = append(got, theme.Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestASCIIKeepsTheWidth(t *testing.T) {
	if got := toASCII(Pointer + " 東京é " + Bars + Spinner); got != `> ????? _.-~=+*#|/-\` {
		t.Errorf("got %q", got)
	}
}

func load(t *testing.T, content string) (Palette, error) {
	path := filepath.Join(t.TempDir(), "mine.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

const sample = "# mine\nbase: light\n\ncritical: #ff0000 bold # loud\ngood: green\nmuted: 245\n"

func TestAFileIsReadHoweverItWasSaved(t *testing.T) {
	light, _ := named("light")
	want := light.with("mine.txt", map[Role]Ink{
		Critical: {Color: "#ff0000", Bold: true}, Good: {Color: "2"}, Muted: {Color: "245"},
	})
	crlf := strings.ReplaceAll(sample, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, content := range []string{
		sample, crlf, utf16, "\ufeff" + sample, strings.ToUpper(sample), strings.ReplaceAll(sample, ": ", " :\t"),
		strings.ReplaceAll(sample, "#ff0000", `"#ff0000"`),
	} {
		if got, err := load(t, content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", content, got, err)
		}
	}
}

func TestAFileMayLookLikeYAML(t *testing.T) {
	got, err := parse(strings.NewReader("---\nmuted: gray\nborder: grey\ngood: green, bold\n"))
	wanted, _ := parse(strings.NewReader("muted: 8\nborder: 8\ngood: 2 bold\n"))
	if err != nil || !reflect.DeepEqual(got, wanted) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABadThemeIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		"good: green\ncritcal: red":         `line 2: "critcal" is not a role`,
		"good: 256":                         `line 1: "256" is not #rrggbb`,
		"good: #12345":                      `"#12345" is not`,
		"good green":                        `expected "role: colour"`,
		"base: solar":                       "base must be one of",
		strings.Repeat("\n", maxFileSize+1): "larger than 64 KB",
	} {
		if _, err := load(t, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := Load("drak"); err == nil || !strings.Contains(err.Error(), "default, dark") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	onlyStyle := regexp.MustCompile(`^(\x1b\[[0-9;]*m)*x(\x1b\[0m)*$`)
	f.Fuzz(func(t *testing.T, content string) {
		palette, err := parse(strings.NewReader(content))
		if err != nil {
			return
		}
		theme := New(palette, Terminal{Depth: TrueColor})
		for role := range roleCount {
			if painted := theme.Paint(role, "x"); !onlyStyle.MatchString(painted) {
				t.Errorf("role %d is painted as %q", role, painted)
			}
		}
	})
}
