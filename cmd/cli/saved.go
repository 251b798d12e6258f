package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/backend/printout"
	"saltlink/backend/report"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

// savedFiles are the files that history reads.
type savedFiles struct{ logs, masterLogs, reports []string }

// add takes what the shell makes of --log minion*. A master's log among them is told by its lines.
func (f *savedFiles) add(more []string) error {
	switch {
	case len(more) == 0:
	case len(f.reports) > 0 && len(f.logs)+len(f.masterLogs) == 0:
		f.reports = append(f.reports, more...)
	case len(f.logs) > 0:
		f.logs = append(f.logs, more...)
	case len(f.masterLogs) > 0:
		f.masterLogs = append(f.masterLogs, more...)
	default:
		return usagef("to read %s, put --log before it", more[0])
	}
	return nil
}

// A logGroup is the files that were given under one name, or under none.
type logGroup struct {
	name     string
	ofMaster bool
	paths    []string
}

func groupLogs(arguments []string, ofMaster bool) (groups []logGroup) {
	for _, argument := range arguments {
		name, path, named := strings.Cut(argument, "=")
		if _, err := os.Stat(argument); err == nil || !named {
			name, path = "", argument
		}
		index := slices.IndexFunc(groups, func(g logGroup) bool { return g.name == name })
		if index < 0 {
			index, groups = len(groups), append(groups, logGroup{name: name, ofMaster: ofMaster})
		}
		if !slices.Contains(groups[index].paths, path) {
			groups[index].paths = append(groups[index].paths, path)
		}
	}
	return groups
}

// readSaved gives a timeline with an error for each source that cannot be read, so that it hides no other.
func (a *app) readSaved(ctx context.Context, files savedFiles, query link.Query) (all []printout.Timeline, _ error) {
	var c config.Config
	if a.configDir != "" && len(files.logs) > 0 {
		if c = config.Load(a.configDir, config.Installation{}); c.Problem != nil {
			return nil, c.Problem
		} else if !c.Found {
			return nil, fmt.Errorf("%s holds no minion config", a.configDir)
		}
	}
	for _, group := range append(groupLogs(files.logs, false), groupLogs(files.masterLogs, true)...) {
		all = append(all, a.readLogs(ctx, group, c, query)...)
	}
	for _, path := range files.reports {
		hosts, err := report.Open(path)
		if err != nil {
			all = append(all, printout.Timeline{Err: err})
		}
		all = append(all, timelinesOf(ctx, minionsOf(ctx, hosts), query, true)...)
	}
	return all, nil
}

func (a *app) readLogs(ctx context.Context, g logGroup, c config.Config, query link.Query) (all []printout.Timeline) {
	var inputs []saltlog.Input
	var unopened error
	for _, path := range g.paths {
		if path == "-" {
			inputs = append(inputs, saltlog.InputOf("standard input", a.stdin))
		} else if file, err := saltlog.Open(path); err != nil {
			unopened = errors.Join(unopened, err)
		} else {
			defer file.Close()
			inputs = append(inputs, saltlog.InputOf(path, file))
		}
	}
	if len(inputs) == 0 {
		return []printout.Timeline{{Err: unopened}}
	}
	histories, err := history.ReadSaved(ctx, inputs, c, query, g.ofMaster)
	if err = errors.Join(unopened, err); len(histories) == 0 {
		return []printout.Timeline{{Err: err}}
	}
	for _, h := range histories {
		all = append(all,
			printout.Timeline{Source: link.Clean(cmp.Or(g.name, h.Name)), OfMaster: h.OfMaster, History: h.History})
	}
	if err != nil {
		all[0].Incomplete = true
		all[0].Notes = append(all[0].Notes, link.Scrub(strings.Split(err.Error(), "\n"))...)
	}
	return all
}
