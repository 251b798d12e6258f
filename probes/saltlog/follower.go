package saltlog

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"
)

// Source is a log that grows. Its methods are not safe for concurrent use.
type Source interface {
	// Name is the file's path, or the journal's unit.
	Name() string
	// Poll emits the entries that are new since the last call. The notes name parts that could not be read.
	Poll(ctx context.Context, emit func(Entry)) (notes []string, err error)
}

// Reach says how far back the first poll reads.
type Reach bool

// The reaches.
const (
	// End is about the last hour, but never more than a megabyte.
	End Reach = false
	// Whole is everything, the rotated parts included.
	Whole Reach = true
)

// A follower reads a file through its rotations. It holds no file open between polls, so it never hinders them.
type follower struct {
	path    string
	reach   Reach
	scanner *scanner
	begun   bool
	// zones are those that the daemon may write in, until the file has shown which it is.
	zones []*time.Location
	// head is how the current file begins. It identifies the file after a rename, a copy or packing.
	head   []byte
	offset int64
}

// File returns the source for a log file.
func File(path string, o Options, reach Reach) Source {
	f := &follower{path: path, reach: reach, scanner: newScanner(o)}
	if o.Zone == nil {
		f.zones = likelyZones()
	}
	return f
}

func (f *follower) Name() string { return f.path }

func (f *follower) Poll(ctx context.Context, emit func(Entry)) (notes []string, err error) {
	file, info, err := openRegular(f.path)
	if err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			// Salt makes the file anew only when it next has something to say.
			if notes = f.turn(ctx, nil, 0, emit); f.scanner.salt {
				err = nil
			}
		}
		return notes, err
	}
	defer file.Close()
	if len(f.zones) > 0 && info.Size() != f.offset {
		f.findZone(file, info)
	}
	head := make([]byte, headSize)
	n, _ := file.ReadAt(head, 0)
	head = head[:n]
	if !f.begun || info.Size() < f.offset || !bytes.HasPrefix(head, f.head) {
		notes = f.turn(ctx, file, info.Size(), emit)
	}
	f.head = head
	return notes, f.readOn(ctx, file, info, emit)
}

// turn reads what precedes a file that is new to the follower, and sets the offset at which to go on in it.
func (f *follower) turn(ctx context.Context, file *os.File, size int64, emit func(Entry)) (notes []string) {
	head, offset, begun := f.head, f.offset, f.begun
	f.head, f.offset, f.begun = nil, 0, true
	if begun && len(head) == 0 {
		return nil
	}
	if !begun && f.reach == End {
		f.offset = f.beginAtEnd(ctx, file, size, emit)
		return nil
	}
	siblings := siblingsOf(f.path)
	if begun {
		first := len(siblings) - 1
		for first >= 0 && !beginsWith(ctx, siblings[first].path, head) {
			first--
		}
		if first < 0 {
			return nil
		}
		siblings = siblings[first:]
	}
	meterOf(ctx).total.Add(size)
	for _, s := range siblings {
		meterOf(ctx).total.Add(s.size)
	}
	for _, s := range siblings {
		if err := f.readPart(ctx, s.path, offset, emit); err != nil && ctx.Err() == nil {
			notes = append(notes, fmt.Sprintf("%s could not be read to its end: %v", s.path, err))
		}
		offset = 0
	}
	return notes
}

func (f *follower) readOn(ctx context.Context, file *os.File, info fs.FileInfo, emit func(Entry)) error {
	size := info.Size() - f.offset
	if size <= 0 {
		return nil
	}
	// Salt writes a line at once, so one that stays unfinished will not be finished.
	stale := time.Since(info.ModTime()) > disorder
	n, err := f.scanner.scan(ctx, metered(ctx, io.NewSectionReader(file, f.offset, size)), size, stale, emit)
	f.offset += n
	// What comes next is being written now, which tells the two hours of a clock change apart.
	f.scanner.clock.now = time.Now()
	f.scanner.clock.last = f.scanner.clock.now.Add(-30 * time.Minute)
	return err
}

func (f *follower) readPart(ctx context.Context, path string, skip int64, emit func(Entry)) error {
	return withText(ctx, path, func(text io.Reader) error {
		if _, err := io.CopyN(io.Discard, text, skip); err != nil {
			return err
		}
		_, err := f.scanner.scan(ctx, text, blockSize, true, emit)
		return err
	})
}

func withText(ctx context.Context, path string, use func(io.Reader) error) error {
	file, _, err := openRegular(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := decode(metered(ctx, file))
	if err != nil {
		return err
	}
	return use(text)
}

func beginsWith(ctx context.Context, path string, head []byte) bool {
	start := make([]byte, len(head))
	err := withText(ctx, path, func(text io.Reader) error {
		_, err := io.ReadFull(text, start)
		return err
	})
	return err == nil && slices.Equal(start, head)
}

func openRegular(path string) (*os.File, fs.FileInfo, error) {
	file, err := openShared(path)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

const (
	minEnd = 64 << 10
	maxEnd = 1 << 20
	// endTime is how far back the end of a log should reach, and endEntries is how many entries do as well.
	endTime    = time.Hour
	endEntries = 200
)

// beginAtEnd emits the recent end of the log, and returns the offset in the file at which to go on. file may be nil.
func (f *follower) beginAtEnd(ctx context.Context, file *os.File, size int64, emit func(Entry)) int64 {
	if size > minEnd {
		if offset, enough := f.readEnd(ctx, file, size, emit); enough {
			return offset
		}
	}
	// The file is short, so what led up to now may lie in the part that was rotated last.
	siblings := siblingsOf(f.path)
	if len(siblings) == 0 || time.Since(siblings[len(siblings)-1].modified) > endTime {
		return 0
	}
	last := siblings[len(siblings)-1]
	if last.size <= minEnd {
		_ = withText(ctx, last.path, func(text io.Reader) error {
			_, err := f.scanner.scan(ctx, io.LimitReader(text, 4*maxEnd), minEnd, true, emit)
			return err
		})
	} else if part, _, err := openRegular(last.path); err == nil {
		defer part.Close()
		if _, enough := f.readEnd(ctx, part, last.size, emit); !enough {
			_ = f.readPart(ctx, last.path, 0, emit)
		}
	}
	return 0
}

// readEnd emits ever longer ends of a file until one is enough. It emits nothing if it would take the whole file.
func (f *follower) readEnd(
	ctx context.Context, file *os.File, size int64, emit func(Entry),
) (offset int64, enough bool) {
	head := make([]byte, 4*maxHeader)
	for length := int64(minEnd); length < size; length *= 4 {
		start := size - length
		n, _ := file.ReadAt(head, start)
		first := f.scanner.firstTime(head[:n])
		var entries []Entry
		// The start has cut a line, and perhaps a burst of lines, in two.
		f.scanner.headed, f.scanner.salt, f.scanner.clock.last = true, true, first
		read, _ := f.scanner.scan(ctx, io.NewSectionReader(file, start, length), minEnd, false, func(e Entry) {
			if len(entries) > 0 || e.At.IsZero() || e.At.Sub(first) > time.Second {
				entries = append(entries, e)
			}
		})
		if length >= maxEnd || len(entries) >= endEntries || !first.IsZero() && time.Since(first) > endTime {
			for _, entry := range entries {
				emit(entry)
			}
			return start + read, true
		}
	}
	f.scanner.clock.last = time.Time{}
	return 0, false
}
