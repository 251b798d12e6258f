package saltlog

import (
	"bytes"
	"time"

	"saltlink/internal/list"
)

// A stamp is a time as a line has it.
type stamp struct {
	// wall is the reading of the clock, held as UTC; with zoned, it is the true time.
	wall  time.Time
	zoned bool
	// dated is false where there is a time of day with no date that can be read.
	dated    bool
	yearless bool
	text     string
	// start and end are its place in the header.
	start, end int
}

func (s stamp) rank() int {
	switch {
	case s.end == 0:
		return 0
	case !s.dated:
		return 1
	case s.yearless:
		return 2
	case !s.zoned:
		return 3
	default:
		return 4
	}
}

// findStamp reads the time in a header. Where a collector has put its own before Salt's, the one that says more counts.
func findStamp(text []byte) stamp {
	var best stamp
	for i := 0; i+len("15:04:05") <= len(text); i++ {
		colon := bytes.IndexByte(text[i+2:], ':')
		if colon < 0 {
			break
		}
		if i += colon; fits(text[i:], "00:00:00") {
			s := readStamp(text, i)
			if s.rank() > best.rank() {
				best = s
			}
			i = s.end
		}
	}
	if best.dated {
		best.text = string(text[best.start:best.end])
	}
	return best
}

// fits compares text with a shape in which 0 stands for any digit and ? for any punctuation.
func fits(text []byte, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		c := text[i]
		if c != shape[i] && (shape[i] != '0' || !isDigit(c)) && (shape[i] != '?' || c != '-' && c != '/' && c != '.') {
			return false
		}
	}
	return true
}

func twoDigits(text []byte) int { return int(text[0]-'0')*10 + int(text[1]-'0') }

// readStamp reads round the time of day that begins at i.
func readStamp(text []byte, i int) stamp {
	s := stamp{start: i, end: i + len("15:04:05")}
	hour, minute, second := twoDigits(text[i:]), twoDigits(text[i+3:]), twoDigits(text[i+6:])
	sinceMidnight := time.Duration(hour*3600+minute*60+second) * time.Second
	if rest := text[s.end:]; len(rest) > 1 && (rest[0] == ',' || rest[0] == '.') {
		if fraction, length := number(rest[1:]); length > 0 && length <= 9 {
			s.end += 1 + length
			for ; length < 9; length++ {
				fraction *= 10
			}
			sinceMidnight += time.Duration(fraction)
		}
	}
	offset, length := readZone(text[s.end:])
	s.end, s.zoned = s.end+length, length > 0
	if day, length := readDate(text[:max(0, i-1)]); length > 0 && hour < 24 && minute < 60 && second <= 60 &&
		text[i-1] < 0x7f && text[i-1] >= ' ' {
		s.wall, s.start, s.dated, s.yearless = day.Add(sinceMidnight-offset), i-1-length, true, day.Year() == 0
	}
	return s
}

func readZone(text []byte) (offset time.Duration, length int) {
	if fits(text, "Z") {
		return 0, 1
	}
	for _, shape := range [...]string{"+00:00", "-00:00", "+0000", "-0000", " +0000", " -0000"} {
		if fits(text, shape) {
			sign := 0
			if shape[0] == ' ' {
				sign = 1
			}
			offset = time.Duration(twoDigits(text[sign+1:])*60+twoDigits(text[len(shape)-2:])) * time.Minute
			if shape[sign] == '-' {
				offset = -offset
			}
			return offset, len(shape)
		}
	}
	return 0, 0
}

// readDate reads the date that text ends with. It takes none whose day and month could be either way round.
func readDate(text []byte) (day time.Time, length int) {
	if date := list.Last(text, len(time.DateOnly)); fits(date, "0000?00?00") {
		year, _ := number(date)
		day = time.Date(year, time.Month(twoDigits(date[5:])), twoDigits(date[8:]), 0, 0, 0, 0, time.UTC)
		if int(day.Month()) != twoDigits(date[5:]) || year < 1970 || year > 2200 {
			return day, 0
		}
		return day, len(date)
	}
	for _, layout := range [...]string{
		"Jan _2", "Jan 2", "Jan _2 2006", "02 Jan 2006", "02/Jan/2006", "02-Jan-2006", "02.01.2006",
	} {
		if day, err := time.Parse(layout, string(list.Last(text, len(layout)))); err == nil && day.Year() <= 2200 {
			return day, min(len(layout), len(text))
		}
	}
	return day, 0
}
