package fleet

import (
	"slices"

	"saltlink/tui/feed"
	"saltlink/tui/widget"
)

// sieve is which rows are shown, and in what order.
type sieve struct {
	order  int
	faults bool
	filter string
}

type roster struct {
	rows   map[feed.Key]*row
	ticked map[feed.Key]bool
	// sorted is every row. It is nearly in order already when it is sorted again.
	sorted, shown []*row
	sieve         sieve
	unsorted      bool
}

// take tells whether there is news to show. Each host's list of minions comes alone and mostly is none,
// so that a large fleet is not sorted once for each of its hosts.
func (r *roster) take(batch feed.Batch) (news bool) {
	for _, entry := range batch {
		if entry.Key.Host == feed.OfMaster {
			continue
		}
		if known := r.rows[entry.Key]; known != nil {
			news = news || !known.Waiting() || !entry.Waiting() || known.name != entry.Name()
			*known = *newRow(entry)
		} else {
			r.rows[entry.Key], news = newRow(entry), true
			r.sorted = append(r.sorted, r.rows[entry.Key])
		}
	}
	r.unsorted = r.unsorted || news
	return news
}

// sift brings the shown rows up to date, and tells whether they may have changed.
func (r *roster) sift(by sieve) bool {
	if !r.unsorted && by == r.sieve {
		return false
	}
	slices.SortFunc(r.sorted, orders[by.order].total)
	r.sieve, r.unsorted, r.shown = by, false, r.shown[:0]
	for _, each := range r.sorted {
		if (!by.faults || each.faulty()) && widget.Matches(by.filter, each.text) {
			r.shown = append(r.shown, each)
		}
	}
	return true
}

func (r *roster) tick(each *row, on bool) {
	if on && each.Minion != nil {
		r.ticked[each.Key] = true
	} else {
		delete(r.ticked, each.Key)
	}
}

// tickAll selects the shown rows, or clears the selection if there is one.
func (r *roster) tickAll() {
	if len(r.ticked) > 0 {
		clear(r.ticked)
		return
	}
	for _, each := range r.shown {
		r.tick(each, true)
	}
}
