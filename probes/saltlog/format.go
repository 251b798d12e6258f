package saltlog

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/ncruces/go-strftime"
)

const (
	usualFormat     = "%(asctime)s,%(msecs)03d [%(name)-17s:%(lineno)-4d][%(levelname)-8s][%(process)d] %(message)s"
	usualDateFormat = "%Y-%m-%d %H:%M:%S"
	maxFormat       = 1024
)

// A format reads the header that log_fmt_logfile describes.
type format struct {
	// fields matches what precedes the message, a NUL, and the rest of the message's line.
	fields *regexp.Regexp
	date   string
	// lines counts the line breaks before the message.
	lines int
}

// compileFormat returns nil for the usual format, and for one that cannot be made out.
func compileFormat(o Options) *format {
	text, date := cmp.Or(o.Format, usualFormat), cmp.Or(o.DateFormat, usualDateFormat)
	if text == usualFormat && date == usualDateFormat || len(text)+len(date) > maxFormat {
		return nil
	}
	field := regexp.MustCompile(`%\((\w+)\)[-+ #0-9.]*[a-zA-Z]`)
	f := &format{date: date, lines: -1}
	expression, done := `^\x{FEFF}?`, 0
	for _, at := range field.FindAllStringSubmatchIndex(text, -1) {
		name := text[at[2]:at[3]]
		if f.lines >= 0 && strings.Contains(text[done:at[0]], "\n") {
			break
		}
		expression += literal(text[done:at[0]]) + fieldExpression(name, date)
		if done = at[1]; name == "message" || name == "colormsg" {
			f.lines = strings.Count(text[:done], "\n")
		}
	}
	tail, _, _ := strings.Cut(text[done:], "\n")
	var err error
	if f.fields, err = regexp.Compile(expression + literal(tail) + `\s*$`); err != nil || f.lines < 0 {
		return nil
	}
	return f
}

func literal(text string) string {
	return strings.NewReplacer("%%", "%", "\n", `\r?\n`).Replace(regexp.QuoteMeta(text))
}

func fieldExpression(name, date string) string {
	switch name {
	case "message", "colormsg":
		return `\x00.*?`
	case "asctime":
		return ` *(?P<asctime>` + dateExpression(date) + `) *`
	case "msecs", "created", "process":
		return ` *(?P<` + name + `>\d+(?:\.\d+)?) *`
	case "levelname":
		return ` *(?P<level>[A-Z]+) *`
	case "bracketprocess":
		return `\[(?P<process>\d+)\] *`
	case "bracketlevel":
		return `\[(?P<level>[A-Z]+) *\] *`
	default:
		return `[^\n\x00]*?`
	}
}

// dateExpression generalises a sample date: any digits for digits, any word for a word.
func dateExpression(date string) string {
	sample := strftime.Format(date, time.Date(2024, 11, 22, 23, 44, 55, 0, time.UTC))
	return regexp.MustCompile(`\d+|\pL+|.`).ReplaceAllStringFunc(sample, func(piece string) string {
		switch {
		case isDigit(piece[0]):
			return ` ?\d+`
		case piece == "UTC":
			return `[-+]?[\pL\d]+` // Some zones are named by their offset.
		case isLetter(piece[0]):
			return `\pL+`
		case piece == "+":
			return `[-+]`
		default:
			return regexp.QuoteMeta(piece)
		}
	})
}

func (f *format) read(before, after []byte) (header, bool) {
	groups := f.fields.FindSubmatch(bytes.Join([][]byte{before, after}, []byte{0}))
	if groups == nil {
		return header{}, false
	}
	group := func(name string) string {
		if index := f.fields.SubexpIndex(name); index > 0 {
			return string(groups[index])
		}
		return ""
	}
	h := header{level: group("level"), stamp: f.readTime(group("asctime"), group("created"))}
	h.pid, _ = strconv.Atoi(group("process"))
	millis, err := strconv.ParseFloat(group("msecs"), 64)
	if err == nil && millis < 1000 && h.stamp.dated && h.stamp.wall.Nanosecond() == 0 {
		h.stamp.wall = h.stamp.wall.Add(time.Duration(millis) * time.Millisecond)
		h.stamp.text += "," + group("msecs")
	}
	return h, true
}

func (f *format) readTime(asctime, created string) stamp {
	if f.date == "%s" {
		created = cmp.Or(created, asctime)
	}
	if seconds, err := strconv.ParseFloat(created, 64); err == nil && seconds < 7e9 {
		return stamp{wall: time.UnixMilli(int64(seconds * 1000)).UTC(), zoned: true, dated: true, text: created}
	}
	layout, err := strftime.Layout(f.date)
	// A layout with no day of the month or year in it has only the time of day.
	if err != nil || !strings.Contains(strings.ReplaceAll(layout, "2006", ""), "2") {
		return stamp{}
	}
	at, err := time.Parse(layout, asctime)
	if err != nil || at.Year() > 2200 {
		return stamp{}
	}
	s := stamp{wall: at.UTC(), zoned: strings.Contains(layout, "-07"), dated: true, yearless: at.Year() == 0}
	s.text = strings.Join(strings.FieldsFunc(asctime, func(r rune) bool { return !unicode.IsGraphic(r) }), " ")
	if _, offset := at.Zone(); !s.zoned {
		s.wall = s.wall.Add(time.Duration(offset) * time.Second)
	}
	return s
}
