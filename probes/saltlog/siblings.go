package saltlog

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A sibling is a rotated part of the log: minion.1, minion.2.gz or minion-20250304.gz.
type sibling struct {
	path     string
	number   uint64
	size     int64
	modified time.Time
}

// firstDate tells a date from a count.
const firstDate = 100000

func (s sibling) dated() bool { return s.number >= firstDate }

func siblingsOf(path string) []sibling {
	entries, _ := os.ReadDir(filepath.Dir(path))
	var siblings []sibling
	for _, entry := range entries {
		suffix, ok := strings.CutPrefix(entry.Name(), filepath.Base(path))
		if !ok || len(suffix) < 2 || !strings.ContainsRune(".-_", rune(suffix[0])) {
			continue
		}
		for _, packed := range [...]string{".gz", ".bz2", ".xz", ".zst"} {
			suffix = strings.TrimSuffix(suffix, packed)
		}
		number, err := strconv.ParseUint(strings.NewReplacer("-", "", "_", "").Replace(strings.TrimPrefix(suffix, ".")),
			10, 64)
		// A count follows a dot. minion-2 is the log of a second minion.
		if err != nil || number < firstDate && suffix[0] != '.' {
			continue
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			siblings = append(siblings, sibling{
				filepath.Join(filepath.Dir(path), entry.Name()), number, info.Size(), info.ModTime(),
			})
		}
	}
	// While logrotate packs a part, it is there twice, and the packed one is incomplete.
	siblings = slices.CompactFunc(siblings, func(a, b sibling) bool { return a.number == b.number })
	mixed := slices.ContainsFunc(siblings, func(s sibling) bool { return s.dated() != siblings[0].dated() })
	slices.SortStableFunc(siblings, func(a, b sibling) int {
		switch {
		case mixed:
			return a.modified.Compare(b.modified)
		case a.dated():
			return cmp.Compare(a.number, b.number)
		default:
			return cmp.Compare(b.number, a.number)
		}
	})
	return siblings
}

// IsRotated tells whether the log has a part that was rotated in the last week.
func IsRotated(path string) bool {
	return slices.ContainsFunc(siblingsOf(path), func(s sibling) bool {
		return time.Since(s.modified) < 7*24*time.Hour
	})
}

var rotation = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\.\d{1,4}|[._-]\d{4}-?\d\d-?\d\d\d*)?(\.(gz|bz2|xz|zst))?$`)
})

// Unrotated gives the name that a part of a log had before it was rotated and packed.
func Unrotated(path string) string { return rotation().ReplaceAllString(path, "") }
