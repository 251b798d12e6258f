package linktest

import (
	"time"
	"unsafe"
)

// Jumped returns what time.Now would have given at that moment, had the wall clock been set by so much before:
// another time of day, and the same monotonic reading. Package time has no way to make one.
func Jumped(at time.Time, by time.Duration) time.Time {
	type readings struct {
		_         uint64
		monotonic time.Duration
	}
	jumped := at.Add(by)
	(*readings)(unsafe.Pointer(&jumped)).monotonic -= by
	if jumped.Sub(at) != 0 || jumped.Round(0).Sub(at) != by {
		panic("the time has no monotonic reading, or time.Time has another layout")
	}
	return jumped
}

// Jumps are the jumps of the wall clock that tests try.
var Jumps = []time.Duration{-400 * 24 * time.Hour, -2 * time.Hour, 2 * time.Hour, 400 * 24 * time.Hour}
