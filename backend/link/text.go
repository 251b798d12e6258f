package link

import (
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
)

// Clean makes outside text safe for a terminal: one line, with no control sequence and no change of writing direction.
func Clean(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, steersTerminal) {
		return text
	}
	text = ansi.Strip(strings.ToValidUTF8(text, "\uFFFD"))
	return strings.Map(func(r rune) rune {
		switch {
		case !steersTerminal(r):
			return r
		case unicode.IsSpace(r):
			return ' '
		default:
			return -1
		}
	}, text)
}

func steersTerminal(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Scrub cleans every exported string in the value, so that no new field can be forgotten.
func Scrub[T any](value T) T { return Rewrite(value, Clean) }

// Rewrite returns a deep copy of the value with every exported string passed through change.
func Rewrite[T any](value T, change func(string) string) T {
	rewrite(reflect.ValueOf(&value).Elem(), change)
	return value
}

func rewrite(value reflect.Value, change func(string) string) {
	if !value.CanSet() || value.IsZero() {
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(change(value.String()))
	case reflect.Struct:
		for i := range value.NumField() {
			rewrite(value.Field(i), change)
		}
	case reflect.Pointer:
		value.Set(rewritten(value.Elem(), change).Addr())
	case reflect.Slice:
		value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
		for i := range value.Len() {
			rewrite(value.Index(i), change)
		}
	case reflect.Map:
		entries := reflect.MakeMapWithSize(value.Type(), value.Len())
		for key, entry := range value.Seq2() {
			entries.SetMapIndex(rewritten(key, change), rewritten(entry, change))
		}
		value.Set(entries)
	default:
	}
}

func rewritten(value reflect.Value, change func(string) string) reflect.Value {
	copied := reflect.New(value.Type()).Elem()
	copied.Set(value)
	rewrite(copied, change)
	return copied
}

// Span writes a length of time as people say it: 0.4 ms, 12 ms, 1.5 s, 30 s, 12 min, 3 h, 5 d.
func Span(d time.Duration) string {
	switch {
	case d < 0:
		return "0 s"
	case d > 0 && d < 950*time.Microsecond:
		return fmt.Sprintf("%.1f ms", max(0.1, d.Seconds()*1000))
	case d > 0 && d < 999500*time.Microsecond:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	case d < 10*time.Second:
		return strings.TrimSuffix(fmt.Sprintf("%.1f", d.Seconds()), ".0") + " s"
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	default:
		return fmt.Sprintf("%.0f d", d.Hours()/24)
	}
}

// Count writes a number with its noun: 1 loss, 3 losses.
func Count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

// Join lists names as a sentence does: a, b and c.
func Join(names []string) string {
	if len(names) < 2 {
		return strings.Join(names, "")
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

// Some names the first few, and counts the rest: a, b, c and 37 more.
func Some(names []string) string {
	const named = 3
	if len(names) <= named+1 {
		return Join(names)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:named], ", "), len(names)-named)
}
