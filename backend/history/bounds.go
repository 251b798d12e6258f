package history

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Moment reads a bound of a query as people write it: a date, a time of today, both, or how long ago,
// such as 90m or 2d. Times that name no zone are in that of now.
func Moment(text string, now time.Time) (time.Time, error) {
	text = strings.Join(strings.Fields(text), " ")
	year, month, day := now.Date()
	zone := now.Location()
	if back, found := map[string]int{"today": 0, "yesterday": 1}[strings.ToLower(text)]; found {
		return time.Date(year, month, day-back, 0, 0, 0, 0, zone), nil
	}
	if length, ok := ago(strings.ToLower(text)); ok {
		return now.Add(-length), nil
	}
	for _, clock := range [...]string{"15:04:05", "15:04"} {
		if at, err := time.Parse(clock, text); err == nil {
			return time.Date(year, month, day, at.Hour(), at.Minute(), at.Second(), at.Nanosecond(), zone), nil
		}
	}
	for _, clock := range [...]string{
		"", "T15:04", "T15:04:05", "T15:04Z07:00", "T15:04:05Z07:00", "T15:04:05 Z07:00", "T15:04:05Z0700",
	} {
		if at, err := time.ParseInLocation(time.DateOnly+clock, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is no time: give one such as 2026-03-04, \"2026-03-04 03:12\", 03:12, "+
		"yesterday, or 90m, 2h or 7d for that long ago", text)
}

func ago(text string) (time.Duration, bool) {
	text = strings.ReplaceAll(strings.TrimPrefix(strings.TrimSuffix(text, "ago"), "-"), " ", "")
	for unit, length := range map[string]time.Duration{
		"d": 24 * time.Hour, "w": 7 * 24 * time.Hour, "min": time.Minute,
	} {
		if number, found := strings.CutSuffix(text, unit); found {
			count, err := strconv.ParseUint(number, 10, 13)
			return time.Duration(count) * length, err == nil
		}
	}
	length, err := time.ParseDuration(text)
	return length, err == nil && length >= 0
}
