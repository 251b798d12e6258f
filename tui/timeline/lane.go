package timeline

import (
	"math"
	"slices"
	"time"
)

// open is the end of a period that still lasts.
const open = math.MaxInt64

// lane is the stretches of time on one master, with running sums, so that any cell is measured by two searches.
type lane struct {
	starts, ends []int64
	before       []time.Duration
}

// add appends a stretch. They come in order of their start.
func (l *lane) add(start, end int64) {
	last := len(l.starts) - 1
	switch {
	case end <= start:
	case last >= 0 && start <= l.ends[last]:
		l.ends[last] = max(l.ends[last], end)
	default:
		sum, _ := l.upTo(start)
		l.starts, l.ends, l.before = append(l.starts, start), append(l.ends, end), append(l.before, sum)
	}
}

// upTo returns the time covered before a moment, and how many stretches have begun by then.
func (l *lane) upTo(moment int64) (time.Duration, int) {
	begun, _ := slices.BinarySearch(l.starts, moment)
	if begun == 0 {
		return 0, 0
	}
	last := begun - 1
	return l.before[last] + time.Duration(min(moment, l.ends[last])-l.starts[last]), begun
}

// cover returns the time covered between two moments, and by how many stretches. A nil lane covers nothing.
func (l *lane) cover(from, to int64) (time.Duration, int) {
	if l == nil || to <= from {
		return 0, 0
	}
	before, begun := l.upTo(from)
	after, count := l.upTo(to)
	if begun > 0 && l.ends[begun-1] > from {
		count++
	}
	return after - before, count - begun
}
