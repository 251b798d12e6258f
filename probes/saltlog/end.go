package saltlog

import (
	"context"
	"io"
	"os"
	"time"
)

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
