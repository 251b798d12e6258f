//go:build linux

package serve

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// megabytes is a line of the process's status, such as VmRSS.
func megabytes(t testing.TB, pid int, field string) float64 {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must(t, err)
	_, rest, _ := strings.Cut(string(text), field+":")
	var kilobytes float64
	_, err = fmt.Sscan(rest, &kilobytes)
	must(t, err)
	return kilobytes / 1024
}

func descriptors(t testing.TB, pid int) int {
	t.Helper()
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	must(t, err)
	return len(open)
}
