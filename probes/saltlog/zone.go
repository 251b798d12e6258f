package saltlog

import (
	"bytes"
	"io/fs"
	"os"
	"slices"
	"time"
)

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
