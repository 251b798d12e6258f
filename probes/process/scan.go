package process

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"saltlink/internal/list"
	"saltlink/probes/install"
	"saltlink/probes/internal/host"
)

// scanning admits one scan at a time. Each that is left behind holds a thread, and all would stop at the same process.
var scanning = make(chan struct{}, 1)

// Scan lists the processes of every minion on the host.
func Scan(ctx context.Context) Table {
	// Reading a command line blocks for as long as its process is stuck in the kernel,
	// so the scan is left behind at the deadline.
	done := make(chan Table, 1)
	select {
	case scanning <- struct{}{}:
		go func() {
			defer func() { <-scanning }()
			done <- scan(ctx)
		}()
	case <-ctx.Done():
	}
	select {
	case table := <-done:
		return table
	case <-ctx.Done():
		return Table{Problem: "listing the processes took too long"}
	}
}

func scan(ctx context.Context) Table {
	pids, err := candidates(ctx)
	if err != nil {
		return unlisted(err)
	}
	table := Table{At: time.Now(), Denied: othersHidden()}
	for _, pid := range pids {
		switch found, err := describe(ctx, pid); {
		case host.Exhausted(err):
			return unlisted(err)
		case err == nil && (found.command.runsMinion() || found.command.nameless()):
			table.Processes = append(table.Processes, found)
		}
	}
	slices.SortStableFunc(table.Processes, func(a, b Process) int { return a.Started.Compare(b.Started) })
	table.Processes = slices.DeleteFunc(complete(table.Processes), Process.hasLeft)
	return table
}

func unlisted(err error) Table { return Table{Problem: "listing the processes: " + err.Error()} }

// complete drops the Pythons that are not Salt's, and fills in what a process does not tell of itself.
func complete(all []Process) []Process {
	inherit(all)
	all = list.Where(all, Process.isSalt)
	packaged := map[string]string{}
	for i := range all {
		p := &all[i]
		if programs := strings.Join(p.Programs, "\n"); p.ConfigDir == "" {
			if _, known := packaged[programs]; !known {
				packaged[programs] = cmp.Or(install.ConfigDir(p.Programs), p.command.bundleDir())
			}
			p.ConfigDir = packaged[programs]
		}
		p.Foreign = p.isForeign()
	}
	return all
}

// inherit hands down what a child cannot show: a daemon writes its title over its own environment,
// and a nameless one has no arguments either. The family is in the order of its starts.
func inherit(family []Process) {
	for i := range family {
		child := &family[i]
		switch parent, _ := child.parentIn(family); {
		case !parent.isSalt():
		case child.command.nameless():
			child.ConfigDir, child.Description, child.adopted = parent.ConfigDir, parent.Description, true
			child.Programs = slices.Concat(parent.Programs, child.Programs)
		case child.command.configDir() == parent.command.configDir() &&
			child.command.instance() == parent.command.instance():
			child.ConfigDir = cmp.Or(child.ConfigDir, parent.ConfigDir)
			child.Description.MainFile = cmp.Or(child.Description.MainFile, parent.Description.MainFile)
		}
	}
}

func (p Process) isSalt() bool {
	return p.adopted || p.command.runsMinion() || p.command.has(loopTitle)
}
