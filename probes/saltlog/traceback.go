package saltlog

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

const (
	// traceback is the kind of the patterns that find one. No entry has it.
	traceback     Kind = 255
	tracebackLine      = "Traceback (most recent call last)"
	maxTraceback       = 64 << 10
	// maxBetween is how many lines may lie between two frames, or between an exception and the next traceback.
	maxBetween = 12
)

// frames is a traceback, with those that are chained to it.
type frames struct {
	// calls has the line of each frame, with / in its path.
	calls string
	// exceptions has the line of each exception, and exception is the last.
	exceptions, exception string
	// length reaches to the end of the last exception, or frame where the paste is cut.
	length int
}

var exceptionLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`^(?:.*?[\]:|>] )??\s*((?:[a-z_]\w*\.)*(?:[A-Z]\w*)?(?:Error|Exception|Exit|Timeout|\.error)(?:: .*)?)$`)
})

// readFrames reads the traceback at the start of text. It goes by neither indentation nor the start of a line:
// a paste loses the one, and a journal writes its own words before the other.
func readFrames(text []byte) (f frames) {
	text = text[:min(len(text), maxTraceback)]
	open := true
	for start, between := 0, 0; start < len(text) && between < maxBetween; {
		end := lineEnd(text, start)
		line := strings.TrimSpace(strings.ToValidUTF8(string(colours().ReplaceAll(text[start:end], nil)), ""))
		first := start == 0
		start = end + 1
		switch {
		case line == "":
		case strings.Contains(line, `File "`) && strings.Contains(line, ", line "):
			if !open {
				return f
			}
			f.calls, f.length, between = f.calls+strings.ReplaceAll(line, `\`, "/")+"\n", end, 0
		case strings.Contains(line, "he above exception"):
			open, between = true, 0
		default:
			between++
			if match := exceptionLine().FindStringSubmatch(line); open && match != nil &&
				(f.calls != "" || first && isSalts(match[1])) {
				f.exception, f.exceptions, f.length, open = match[1], f.exceptions+match[1]+"\n", end, false
			} else if !first && fields().MatchString(line) {
				return f
			}
		}
	}
	return f
}

// readTraceback reads the traceback that begins in the line at start, and the message above it.
func (s *scanner) readTraceback(text []byte, start int) (Entry, int) {
	if !s.pasted {
		return Entry{}, start
	}
	first, own := start, readHeader(text[start:lineEnd(text, start)])
	if own.levels == 0 {
		first, _ = lineBefore(text, start)
	}
	line := text[first:lineEnd(text, first)]
	h, message := splitRecord(line)
	if h.levels == 0 || first < start && !startsTraceback(text, lineEnd(text, first)) && !h.isVerbose() {
		line, message, h = nil, "", own
	}
	f := readFrames(text[start:])
	switch {
	case f.length == 0 || h.levels == 0 && f.calls != "" && !strings.Contains(f.calls, "salt/"):
		return Entry{}, start
	case h.level == "INFO" || h.isVerbose() || f.exception == "" && message == "":
		return Entry{Kind: Harmless, OfMaster: s.onMaster}, start + f.length
	}
	end := start + f.length
	return s.errorEntry(h, record{line: string(line), message: message, frames: f}, text[first:end]), end
}

func startsTraceback(text []byte, end int) bool {
	next := bytes.TrimLeft(text[end:], "\r\n")
	return bytes.Contains(next[:lineEnd(next, 0)], []byte(tracebackLine))
}

// isSalts tells an exception that needs no frame to show whose it is. A paste often begins with one.
func isSalts(exception string) bool {
	return strings.HasPrefix(exception, "salt.exceptions.") || containsAny(exception, badKeyTexts)
}
