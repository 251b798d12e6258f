package saltlog

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"
)

const (
	// blockSize is also the longest line that is read; a longer one is passed over.
	blockSize = 256 << 10
	// maxHeader is the longest header, and as much as is read of a message.
	maxHeader = 1024
)

// A scanner finds the entries in the successive pieces of one log.
type scanner struct {
	format *format
	clock  clock
	// salt means that a line from Salt has been seen, and headed that such a line had a header.
	salt, headed bool
	// pasted means that the log is a saved one: it may be anybody's, and have been through mail or a browser.
	pasted bool
	// overlong means that a line was passed over.
	overlong bool
	// ofMaster is the option, and onMaster tells whose line was the last that showed whose it is.
	ofMaster, onMaster bool
	onWindows          bool
	buffer             []byte
}

func newScanner(o Options) *scanner {
	return &scanner{
		format: compileFormat(o), clock: clock{zone: cmp.Or(o.Zone, time.Local), now: time.Now()}, ofMaster: o.OfMaster,
	}
}

// scan reads to the end of r, which holds about size bytes, and returns how many it has dealt with.
// A last line with no line end is left for the next call, unless this is the final one.
func (s *scanner) scan(ctx context.Context, r io.Reader, size int64, final bool, emit func(Entry)) (int64, error) {
	if wanted := int(min(size+1, blockSize)) + 2*maxHeader; len(s.buffer) < wanted {
		s.buffer = make([]byte, wanted)
	}
	// The buffer begins with lines that are done, where a header may lie, and then an unfinished line.
	var total int64
	done, held := 0, 0
	for ctx.Err() == nil {
		n, err := fill(r, s.buffer[held:])
		total += int64(n)
		text := s.buffer[:held+n]
		end := max(done, lineStart(text, len(text), len(text)))
		if err != nil && final {
			end = len(text)
		}
		s.scanLines(text[:end], done, emit)
		if errors.Is(err, io.EOF) {
			return total - int64(len(text)-end), nil
		} else if err != nil {
			return total - int64(len(text)-end), err
		}
		keep := max(0, end-maxHeader)
		if end == done {
			keep, end, s.overlong = len(text)-maxHeader, len(text)-maxHeader, true
		}
		done, held = end-keep, copy(s.buffer, text[keep:])
	}
	return total - int64(held-done), ctx.Err()
}

// fill is io.ReadFull, but keeps the end of the input apart from a compressed stream that breaks off.
func fill(r io.Reader, buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		var more int
		more, err = r.Read(buffer[n:])
		n += more
	}
	return n, err
}

// isBreak takes NUL for a line end too: a crash or a truncation leaves runs of them before the next line.
func isBreak(c byte) bool { return c <= '\r' && (c == '\n' || c == '\r' || c == 0) }

func lineStart(text []byte, i, limit int) int {
	for floor := max(0, i-limit); i > floor && !isBreak(text[i-1]); {
		i--
	}
	return i
}

func lineEnd(text []byte, i int) int {
	for ceiling := min(len(text), i+maxHeader); i < ceiling && !isBreak(text[i]); {
		i++
	}
	return i
}

func (s *scanner) scanLines(text []byte, from int, emit func(Entry)) {
	if s.pasted && isTypeset(text) {
		done := plain(text[:from])
		text, from = slices.Concat(done, plain(text[from:])), len(done)
	}
	if !s.salt {
		s.salt = hasSaltLine(text[from:])
		s.headed = s.salt
		if s.pasted {
			s.readBeginning(text[from:])
		}
	}
	sieve := theSieve()
	// The lines before checked have given their entries.
	for checked := from; ; {
		anchorEnd, patterns := sieve.next(text, from)
		if patterns == nil {
			s.scanErrors(text, checked, len(text), emit)
			return
		}
		start := lineStart(text, anchorEnd, maxHeader)
		s.scanErrors(text, checked, start, emit)
		from, checked = anchorEnd-anchorLength+1, max(checked, start)
		if anchorEnd-start >= maxHeader {
			continue
		}
		if entry, end := s.readAt(text, start, anchorEnd, patterns); entry.Kind != 0 {
			s.salt, from, checked = true, end, end
			emit(entry)
		}
	}
}

// readAt reads the message or the traceback that has an anchor in the line at start, and returns where it ends.
func (s *scanner) readAt(text []byte, start, anchorEnd int, patterns []pattern) (Entry, int) {
	if patterns[0].kind == traceback {
		return s.readTraceback(text, start)
	}
	end := lineEnd(text, anchorEnd)
	entry, ok := s.readLine(text[:end], start, anchorEnd, patterns)
	if entry.Kind == JobCrashed {
		below := readFrames(text[end:])
		if entry, ok = withCause(entry, below); ok {
			return s.withSide(entry, text[start:end]), end + below.length
		}
	}
	if !ok {
		return Entry{}, end
	}
	entry.Cut = entry.Cut && end == len(text)
	return s.withSide(entry, text[start:end]), end
}

func hasSaltLine(text []byte) bool {
	for line := range bytes.Lines(text) {
		if isSaltLine(line[:min(len(line), maxHeader)]) {
			return true
		}
	}
	return false
}

// readLine tries the patterns on the line from start to the end of text.
func (s *scanner) readLine(text []byte, start, anchorEnd int, patterns []pattern) (Entry, bool) {
	for _, p := range patterns {
		if p.saved && !s.pasted {
			continue
		}
		at := anchorEnd - anchorLength
		if len(p.parts[0]) < anchorLength {
			// The anchor follows a word.
			if at = start + bytes.LastIndex(text[start:anchorEnd], p.parts[0]); at < start {
				continue
			}
		}
		entry, length, ok := p.match(text[at:])
		if !ok {
			continue
		}
		h, ok := s.readHeader(text, start, at)
		if !ok && p.kind == RequestFailed {
			h, ok = readErrorHeader(text[start:at])
		}
		if !ok || h.isVerbose() {
			break
		}
		entry.At, entry.Stamp, entry.PID, entry.Level = s.clock.read(h.stamp), h.stamp.text, h.pid, h.level
		entry.Cut = at+length == len(text) && len(p.parts[len(p.parts)-1]) == 0
		return entry, true
	}
	return Entry{}, false
}

// readHeader reads the header of the message at i, and tells whether a message really begins there.
func (s *scanner) readHeader(text []byte, start, i int) (header, bool) {
	if s.format != nil {
		first := start
		for range s.format.lines {
			first, _ = lineBefore(text, first)
		}
		if h, ok := s.format.read(text[first:i], text[i:]); ok {
			return h, true
		}
	}
	if bytes.ContainsFunc(text[start:i], func(r rune) bool {
		return r < 0x80 && (isLetter(byte(r)) || isDigit(byte(r)))
	}) {
		h := readHeader(text[start:i])
		return h, h.isFields()
	}
	first, last := lineBefore(text, start)
	if h := readHeader(text[first:last]); h.isFields() && h.words == 0 {
		return h, true
	}
	// Among lines with headers, one with none is the inside of some other message.
	return header{}, !s.headed
}

// lineBefore finds the last line before start that is not empty.
func lineBefore(text []byte, start int) (first, last int) {
	for last = start; last > max(0, start-maxHeader) &&
		(isBreak(text[last-1]) || text[last-1] == ' ' || text[last-1] == '\t'); {
		last--
	}
	return lineStart(text, last, maxHeader), last
}

func (s *scanner) firstTime(text []byte) time.Time {
	apart := scanner{format: s.format, clock: clock{zone: s.clock.zone, now: s.clock.now}}
	if s.format == nil {
		for line := range bytes.Lines(text) {
			if h := readHeader(line[:min(len(line), maxHeader)]); h.stamp.dated && h.levels > 0 {
				return apart.clock.read(h.stamp)
			}
		}
	}
	var first time.Time
	apart.scanLines(text, 0, func(e Entry) {
		if first.IsZero() {
			first = e.At
		}
	})
	return first
}
