// Package when compares times.
package when

import "time"

// Later returns the later time.
func Later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// Earlier returns the earlier time, and passes over a zero one.
func Earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// Within tells whether the times, in either order, are no more than limit apart.
func Within(a, b time.Time, limit time.Duration) bool { return a.Sub(b).Abs() <= limit }
