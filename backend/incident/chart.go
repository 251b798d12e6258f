package incident

import (
	"slices"
	"time"

	"saltlink/backend/link"
)

const (
	chartSteps = 20
	// margin shows how things stood before the incident, and after it.
	margin = 10 * time.Second
	// NoMaster is the place of the minions that are on none.
	NoMaster = "no master"
)

// Chart counts the minions in each place over time.
type Chart struct {
	// Places are the masters, and then NoMaster.
	Places []string
	Rows   []Row
}

// Row is one moment, with a count for each place.
type Row struct {
	At     time.Time
	Counts []int
}

type change struct {
	at    time.Time
	place string
	by    int
}

// chartOf divides the time into equal steps, and shows of each the last of its worst moments.
func chartOf(sources []Source, start, end time.Time) (c Chart) {
	start, end = start.Add(-margin), end.Add(margin)
	changes := changesOf(sources, start, end)
	for _, change := range changes {
		if change.place != NoMaster && !slices.Contains(c.Places, change.place) {
			c.Places = append(c.Places, change.place)
		}
	}
	slices.Sort(c.Places)
	c.Places = append(c.Places, NoMaster)
	none, counts, step := len(c.Places)-1, make([]int, len(c.Places)), end.Sub(start)/chartSteps
	for i, change := range changes {
		counts[slices.Index(c.Places, change.place)] += change.by
		if i+1 < len(changes) && changes[i+1].at.Equal(change.at) {
			continue
		}
		row, n := Row{change.at, slices.Clone(counts)}, len(c.Rows)
		switch sameStep := n > 1 && c.Rows[n-1].At.Sub(start)/step == row.At.Sub(start)/step; {
		case !sameStep || i == len(changes)-1:
			c.Rows = append(c.Rows, row)
		case counts[none] >= c.Rows[n-1].Counts[none]:
			c.Rows[n-1] = row
		}
	}
	c.Rows = slices.CompactFunc(c.Rows, func(a, b Row) bool { return slices.Equal(a.Counts, b.Counts) })
	return c
}

func changesOf(sources []Source, start, end time.Time) (changes []change) {
	for i := range sources {
		periods := sources[i].Periods
		for _, p := range periods {
			if p.Attached == link.Unsure || !p.End.After(start) || p.Start.After(end) {
				continue
			}
			place := p.Master
			if p.Attached == link.No {
				place = NoMaster
			} else if place == "" {
				place = "an unnamed master"
			}
			changes = append(changes, change{later(p.Start, start), place, 1})
			// The end of a history is not a minion that leaves.
			if p.End.Before(end) && p.End.Before(periods[len(periods)-1].End) {
				changes = append(changes, change{p.End, place, -1})
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b change) int { return a.at.Compare(b.at) })
	return changes
}
