package themes

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 64 << 10

var (
	roleNames = map[string]Role{
		"text": Text, "strong": Strong, "muted": Muted, "border": Border, "accent": Accent,
		"selected": Selected, "good": Good, "warning": Warning, "critical": Critical, "unknown": Unknown,
	}
	colorNames = []string{"black", "red", "green", "yellow", "blue", "magenta", "cyan", "white", "gray"}
	hexColor   = regexp.MustCompile(`^#([0-9a-f]{3}){1,2}$`)
	comment    = regexp.MustCompile(`^\s*#.*|\s#(\s.*|$)`)
)

// Load returns the built-in palette of that name, or else reads the file. An empty name is the default.
func Load(name string) (Palette, error) {
	if palette, ok := named(cmp.Or(name, standard.Name)); ok {
		return palette, nil
	}
	file, err := os.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return Palette{}, fmt.Errorf("theme %q is not a file, nor one of %s", name, strings.Join(Names(), ", "))
	} else if err != nil {
		return Palette{}, fmt.Errorf("theme: %w", err)
	}
	defer func() { _ = file.Close() }()
	palette, err := parse(file)
	if err != nil {
		return Palette{}, fmt.Errorf("theme %s: %w", name, err)
	}
	palette.Name = filepath.Base(name)
	return palette, nil
}

func named(name string) (Palette, bool) {
	at := slices.Index(Names(), strings.ToLower(name))
	return builtin[max(at, 0)], at >= 0
}

// parse reads lines of "role: words". It is not YAML, where an unquoted #rrggbb would be dropped as a comment.
func parse(file io.Reader) (Palette, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)),
		maxFileSize+1))
	if err != nil {
		return Palette{}, err
	}
	if len(data) > maxFileSize {
		return Palette{}, fmt.Errorf("larger than %d KB", maxFileSize>>10)
	}
	read := draft{base: standard, inks: map[Role]Ink{}}
	for number, line := range strings.Split(strings.ToLower(string(data)), "\n") {
		if err := read.add(strings.TrimSpace(comment.ReplaceAllString(line, ""))); err != nil {
			return Palette{}, fmt.Errorf("line %d: %w", number+1, err)
		}
	}
	return read.base.with("", read.inks), nil
}

type draft struct {
	base Palette
	inks map[Role]Ink
}

func (d *draft) add(line string) (err error) {
	name, value, paired := strings.Cut(strings.NewReplacer(`"`, "", "'", "").Replace(line), ":")
	name = strings.TrimSpace(name)
	role, known := roleNames[name]
	switch {
	case line == "" || line == "---" || line == "...":
	case !paired:
		err = errors.New(`expected "role: colour"`)
	case name == "base":
		if d.base, known = named(strings.TrimSpace(value)); !known {
			err = fmt.Errorf("base must be one of %s", strings.Join(Names(), ", "))
		}
	case !known:
		err = fmt.Errorf("%q is not a role; use %s", name, strings.Join(slices.Sorted(maps.Keys(roleNames)), ", "))
	default:
		d.inks[role], err = parseInk(value)
	}
	return err
}

func parseInk(words string) (Ink, error) {
	var ink Ink
	for word := range strings.FieldsSeq(strings.NewReplacer(",", " ", "[", " ", "]", " ").Replace(words)) {
		switch word {
		case "bold":
			ink.Bold = true
		case "faint":
			ink.Faint = true
		case "reverse":
			ink.Reverse = true
		default:
			if ink.Color = parseColor(word); ink.Color == "" {
				return ink, fmt.Errorf("%q is not #rrggbb, 0 to 255, a colour's name, bold, faint or reverse", word)
			}
		}
	}
	return ink, nil
}

func parseColor(word string) string {
	if at := slices.Index(colorNames, strings.Replace(word, "grey", "gray", 1)); at >= 0 {
		return strconv.Itoa(at)
	}
	if _, err := strconv.ParseUint(word, 10, 8); err == nil || hexColor.MatchString(word) {
		return word
	}
	return ""
}
