package wire

import (
	"regexp"
	"strconv"
)

// Release is a Salt release such as 3006.9. The zero value is an unknown one.
type Release struct{ Major, Minor int }

var releasePattern = regexp.MustCompile(`^v?(\d{4})\.(\d{1,4})\b`)

// ParseRelease reads the start of a version string. Release candidates and nonsense are unknown.
func ParseRelease(version string) Release {
	m := releasePattern.FindStringSubmatch(version)
	if m == nil {
		return Release{}
	}
	major, _ := strconv.Atoi(m[1])
	minor, _ := strconv.Atoi(m[2])
	return Release{major, minor}
}

// From reports whether r is major.minor or a later release of the same series.
func (r Release) From(major, minor int) bool { return r.Major == major && r.Minor >= minor }

// UpTo reports whether r is major.minor or an earlier release of the same series.
func (r Release) UpTo(major, minor int) bool { return r.Major == major && r.Minor <= minor }
