package saltlog

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// scanErrors gives an entry for each error of a saved log that no pattern took, in the lines from one place to another.
func (s *scanner) scanErrors(text []byte, from, to int, emit func(Entry)) {
	if !s.pasted || from >= to {
		return
	}
	for i := from; i < to; i++ {
		// R is in ERROR and in CRITICAL, and rare in a log.
		found := bytes.IndexByte(text[i:to], 'R')
		if found < 0 {
			break
		}
		if i += found; bytes.HasPrefix(text[i:], []byte("RROR")) || bytes.HasPrefix(text[i:], []byte("RITICAL")) {
			start, end := lineStart(text, i, maxHeader), lineEnd(text, i)
			if entry := s.readError(text, start, end); entry.Kind != 0 {
				s.salt = true
				emit(entry)
			}
			i = end
		}
	}
	if s.onMaster {
		s.scanReturns(text[:to], from, emit)
	}
}

// gotReturn is the one message that is too short to have an anchor.
var gotReturn = sync.OnceValue(func() pattern { return compile(Returned, "Got return from {} for job") })

func (s *scanner) scanReturns(text []byte, from int, emit func(Entry)) {
	p := gotReturn()
	for {
		found := bytes.Index(text[from:], p.parts[0])
		if found < 0 {
			return
		}
		at := from + found
		start, end := lineStart(text, at, maxHeader), lineEnd(text, at)
		if entry, ok := s.readLine(text[:end], start, end, []pattern{p}); ok {
			emit(s.withSide(entry, nil))
		}
		from = end
	}
}

func (s *scanner) readError(text []byte, start, end int) Entry {
	line := text[start:end]
	h, message := splitRecord(line)
	// Among lines with times, one with none is the inside of some other message.
	inside := h.stamp.end == 0 && !s.clock.last.IsZero() && !isSaltLine(line)
	if h.level != "ERROR" && h.level != "CRITICAL" || inside || startsTraceback(text, end) ||
		strings.Contains(message, tracebackLine) {
		return Entry{}
	}
	r := record{line: string(line), message: message}
	if !s.salt && r.kind() == OtherError {
		return Entry{}
	}
	return s.errorEntry(h, r, line)
}

// fields matches a record's first level, as a field and not as a word of a sentence, and the fields that follow it.
var fields = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:[\["]|[\d|-] )(?:INFO|WARNING|ERROR|CRITICAL|DEBUG|TRACE)\b` +
		`(?:[\s\]:|",-]|\[[^\]]*\]|message":)*`)
})

// splitRecord parts a line into its header and its message. The header has no level if the line has no header.
func splitRecord(line []byte) (header, string) {
	line = colours().ReplaceAll(line, nil)
	bounds := fields().FindIndex(line)
	if bounds == nil {
		return header{}, ""
	}
	return readHeader(line[:bounds[1]]), string(line[bounds[1]:])
}

func (s *scanner) errorEntry(h header, r record, text []byte) Entry {
	kind := r.kind()
	entry := Entry{
		Kind: kind, At: s.clock.read(h.stamp), Stamp: h.stamp.text, PID: h.pid, Level: h.level, Message: r.shape(kind),
	}
	if match := namedMaster().FindStringSubmatch(r.message); match != nil {
		entry.Master = hostOf(match[1])
	}
	return s.withSide(entry, text)
}

var namedMaster = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:Is (?:the )?master at |while connecting to |Master address: ')([\w.:\[\]-]*[\w\]])`)
})
