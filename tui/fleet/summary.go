package fleet

import (
	"fmt"
	"time"

	"saltlink/backend/link"
	"saltlink/tui/draw"
)

// summary is what the rows add up to.
type summary struct {
	statuses map[link.Status]int
	waiting  int
	names    draw.Names
	// hosts tells that some host's name says more than its minion's.
	hosts    bool
	received time.Time
}

func summarize(rows []*row) summary {
	sum := summary{statuses: map[link.Status]int{}}
	for _, each := range rows {
		if each.Waiting() {
			sum.waiting++
			continue
		}
		sum.statuses[each.Snapshot.Status]++
		sum.hosts = sum.hosts || each.Snapshot.Host != link.LocalHost && each.Snapshot.Host != each.name
		if each.Received.After(sum.received) {
			sum.received = each.Received
		}
	}
	return sum
}

func (s summary) lines(area draw.Size) []draw.Line {
	return []draw.Line{s.counts()}
}

func (s summary) counts() draw.Line {
	var counts []draw.Line
	for _, status := range []link.Status{link.StatusCritical, link.StatusUnknown, link.StatusWarning, link.StatusOK} {
		if count := s.statuses[status]; count > 0 {
			counts = append(counts, draw.Text(draw.Tone(status).Badge(), fmt.Sprintf(" %d %s ", count, status)))
		}
	}
	if s.waiting > 0 {
		counts = append(counts, draw.Muted(fmt.Sprintf("%d waiting", s.waiting)))
	}
	return draw.Join(draw.Space(1), draw.Spaced(1, counts...))
}
