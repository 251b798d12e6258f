//go:build linux

// Command bench runs the benchmarks behind docs/performance.md, and prints each figure beside its peer and its target.
// Run it through scripts/bench, from the top of the tree.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

const page = "docs/performance.md"

func main() {
	write := flag.Bool("write", false, "put the results into "+page)
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: scripts/bench [-write] [ROW...]\nrows:", strings.Join(names(rows), " "))
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := bench(flag.Args(), *write); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench fails when a row cannot be measured. A missed target is a result, not a failure.
func bench(wanted []string, write bool) error {
	for _, name := range wanted {
		if !slices.Contains(names(rows), name) {
			return fmt.Errorf("there is no row %q; the rows are %s", name, strings.Join(names(rows), ", "))
		}
	}
	machine, measured, lines := describeMachine(), map[benchmark]metrics{}, map[string]string{}
	var failures []error
	for _, r := range rows {
		if len(wanted) > 0 && !slices.Contains(wanted, r.name) {
			continue
		}
		if measured[r.benchmark] == nil {
			measured[r.benchmark] = r.run()
		}
		line, err := r.line(measured[r.benchmark])
		lines[r.name], failures = line, append(failures, err)
	}
	fmt.Print("\n" + table(machine, lines))
	if write {
		failures = append(failures, update(page, machine, lines))
	}
	return errors.Join(failures...)
}

// A benchmark is a Go benchmark that reports its own figures and its peer's.
type benchmark struct{ pkg, function string }

// metrics holds a benchmark's figures by unit.
type metrics map[string]float64

// run gives no figures for a benchmark that fails or skips; its output says why.
func (b benchmark) run() metrics {
	fmt.Fprintln(os.Stderr, "==", b.pkg, b.function)
	var output strings.Builder
	cmd := exec.Command("go", "test", b.pkg, "-v", "-run", "^$", "-bench", "^"+b.function+"$", "-benchtime", "1x",
		"-timeout", "30m")
	cmd.Stdout, cmd.Stderr = io.MultiWriter(&output, os.Stderr), os.Stderr
	if cmd.Run() != nil {
		return metrics{}
	}
	return parseMetrics(output.String())
}

// parseMetrics reads the line "BenchmarkName-2  1  12.5 unit  3 other-unit".
func parseMetrics(output string) metrics {
	m := metrics{}
	for line := range strings.Lines(output) {
		fields := strings.Fields(line)
		for i := 2; i+1 < len(fields) && strings.HasPrefix(line, "Benchmark"); i += 2 {
			if value, err := strconv.ParseFloat(fields[i], 64); err == nil {
				m[fields[i+1]] = value
			}
		}
	}
	return m
}
