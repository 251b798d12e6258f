package saltlog

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"time"
)

// disorder is how far the lines of different processes can be out of order.
const disorder = 5 * time.Second

// A clock turns the stamps of one log into times, and keeps them in order across a change of the clocks or the year.
type clock struct {
	zone *time.Location
	now  time.Time
	last time.Time
}

func (c *clock) read(s stamp) time.Time {
	if !s.dated {
		return time.Time{}
	}
	wall := s.wall
	if s.yearless {
		wall = c.withYear(wall)
	}
	if s.zoned {
		c.last = wall.In(c.zone)
	} else {
		c.last = c.local(wall)
	}
	return c.last
}

// withYear picks the year that follows the last line or, for a first line, the latest that is not in the future.
func (c *clock) withYear(wall time.Time) time.Time {
	floor := c.now.AddDate(-1, 0, 2)
	if !c.last.IsZero() {
		floor = c.last.AddDate(0, -1, 0)
	}
	at := wall.AddDate(floor.Year(), 0, 0)
	if at.Before(floor) {
		at = wall.AddDate(floor.Year()+1, 0, 0)
	}
	return at
}

// local reads a wall time. Of the hour that occurs twice it takes the first, unless that would be going back.
func (c *clock) local(wall time.Time) time.Time {
	_, before := wall.Add(-24 * time.Hour).In(c.zone).Zone()
	_, after := wall.Add(24 * time.Hour).In(c.zone).Zone()
	first := wall.Add(-time.Duration(before) * time.Second).In(c.zone)
	if before == after {
		return first
	}
	second := wall.Add(-time.Duration(after) * time.Second).In(c.zone)
	_, firstOffset := first.Zone()
	_, secondOffset := second.Zone()
	if secondOffset == after && (firstOffset != before || first.Before(c.last.Add(-disorder))) {
		return second
	}
	return first
}

// likelyZones lists the zones that a daemon on this host may use: ours, the host's, which differs where the operator
// has set TZ, and UTC, which a daemon keeps if it started before the host's zone was set.
func likelyZones() []*time.Location {
	zones := []*time.Location{time.Local}
	if os.Getenv("TZ") != "" {
		data, _ := os.ReadFile("/etc/localtime")
		if host, err := time.LoadLocationFromTZData("host", data); err == nil {
			zones = append(zones, host)
		}
	}
	return append(zones, time.UTC)
}

// findZone picks the zone in which the file's last time is that of its last write.
func (f *follower) findZone(file *os.File, info fs.FileInfo) {
	end := make([]byte, min(info.Size(), 8*maxHeader))
	n, _ := file.ReadAt(end, info.Size()-int64(len(end)))
	for _, line := range slices.Backward(bytes.Split(end[:n], []byte("\n"))) {
		s := findStamp(line[:min(len(line), headSize)])
		if !s.dated || s.yearless || s.zoned {
			continue
		}
		for _, zone := range f.zones {
			_, offset := info.ModTime().In(zone).Zone()
			if s.wall.Add(-time.Duration(offset)*time.Second).Sub(info.ModTime()).Abs() <= disorder {
				f.scanner.clock.zone, f.zones = zone, nil
				break
			}
		}
		return
	}
}
