//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestARowMarksEachMissedTargetAndAMissingFigure(t *testing.T) {
	m := parseMetrics("cpu: 2 3 x\nBenchmarkCheck\nBenchmarkCheck-2 \t 1\t 9e9 ns/op\t 26.00 check-MB\t 20.00 " +
		"check-ms\t 19.00 idle-ms\t 65.00 salt-call-MB\t 4200 salt-calls-ms\nPASS\n")
	line, err := rows[0].line(m)
	if want := "| 210 times faster | 150 times faster: met; **under 25 MB: missed** |"; err != nil ||
		!strings.HasSuffix(line, want) {
		t.Errorf("%s, %v", line, err)
	}
	if line, err := rows[1].line(m); err == nil || !strings.Contains(line, "not measured") {
		t.Errorf("%s, %v", line, err)
	}
}

func TestWritingOneRowKeepsTheOthersAndThePage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "page.md")
	_ = os.WriteFile(path, []byte("above\n"+tableStart+"old machine\n| `check` | old |\n| `ssh` | kept |\n"+tableEnd+
		"below\n"), 0o600)
	err := update(path, "machine", map[string]string{"check": "| `check` | new |"})
	text, _ := os.ReadFile(path)
	if !strings.HasPrefix(string(text), "above\n"+tableStart+"machine\n") ||
		!strings.HasSuffix(string(text), "|\n| `check` | new |\n| `ssh` | kept |\n\n"+tableEnd+"below\n") {
		t.Errorf("%v\n%s", err, text)
	}
}

func TestEveryRowHasItsBenchmark(t *testing.T) {
	for _, r := range rows {
		files, _ := filepath.Glob(filepath.Join("../..", r.pkg, "*_test.go"))
		if !slices.ContainsFunc(files, func(file string) bool {
			text, _ := os.ReadFile(file)
			return strings.Contains(string(text), "func "+r.function+"(")
		}) {
			t.Errorf("%s: %s has no %s", r.name, r.pkg, r.function)
		}
	}
}
