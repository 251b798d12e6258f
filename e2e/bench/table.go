//go:build linux

package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/load"

	"saltlink/e2e/lab"
)

const tableStart, tableEnd = "<!-- scripts/bench -write begins -->\n", "<!-- scripts/bench -write ends -->\n"

// line is the row in Markdown. When a figure is missing it says so, and is still a line of the table.
func (r row) line(m metrics) (line string, err error) {
	res := r.judge(func(unit string) float64 {
		value, reported := m[unit]
		if !reported {
			err = fmt.Errorf("%s: %s did not report %s", r.name, r.function, unit)
		}
		return value
	})
	if err != nil {
		return fmt.Sprintf("| `%s` | %s | **not measured** | | | |", r.name, r.work), err
	}
	var targets []string
	for _, t := range res.targets {
		if t.met {
			targets = append(targets, t.text+": met")
		} else {
			targets = append(targets, "**"+t.text+": missed**")
		}
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s | %s |", r.name, r.work, res.ours, res.peer, ratio(res.ratio),
		strings.Join(targets, "; ")), nil
}

func table(machine string, lines map[string]string) string {
	text := machine + "\n\n| Row | Work | saltlink | Beside it | Time | Target |\n|---|---|---|---|---|---|\n"
	for _, r := range rows {
		if line := lines[r.name]; line != "" {
			text += line + "\n"
		}
	}
	return text
}

// update replaces the page's table, and keeps the rows that were not run.
func update(path, machine string, lines map[string]string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	before, rest, _ := strings.Cut(string(text), tableStart)
	old, after, found := strings.Cut(rest, tableEnd)
	if !found {
		return fmt.Errorf("%s lacks the comments that mark its table", path)
	}
	for line := range strings.Lines(old) {
		if name, _, isRow := strings.Cut(strings.TrimPrefix(line, "| `"), "` |"); isRow {
			lines[name] = cmp.Or(lines[name], strings.TrimSpace(line))
		}
	}
	return os.WriteFile(path, []byte(before+tableStart+table(machine, lines)+"\n"+tableEnd+after), 0o644)
}

func describeMachine() string {
	model, busy := "unknown", ""
	if processors, _ := cpu.Info(); len(processors) > 0 {
		model = processors[0].ModelName
	}
	if average, err := load.Avg(); err == nil {
		busy = fmt.Sprintf(" The load average was %.1f at the start.", average.Load1)
	}
	kernel, _ := host.KernelVersion()
	kernel, _, _ = strings.Cut(kernel, "-")
	return fmt.Sprintf("Measured on %d cores (%s), Linux %s, %s, Salt %s.%s", runtime.NumCPU(), model, kernel,
		runtime.Version(), lab.Newest, busy)
}

func ratio(r float64) string {
	switch {
	case r == 0:
		return ""
	case r < 1:
		return figure(1/r) + " times faster"
	}
	return fmt.Sprintf("%.2f times as long", r)
}

func ms(value float64) string {
	if value >= 1000 {
		return fmt.Sprintf("%.2f s", value/1000)
	}
	return figure(value) + " ms"
}

func mb(value float64) string { return figure(value) + " MB" }

func figure(value float64) string {
	if value < 100 {
		return fmt.Sprintf("%.1f", value)
	}
	return fmt.Sprintf("%.0f", value)
}
