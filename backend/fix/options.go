package fix

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"saltlink/backend/link"
	"saltlink/internal/list"
	"saltlink/probes/config"
)

const (
	needsRights  = "Run it as root, or on Windows as an administrator."
	afterRestart = "The minion reads its config only when it starts."
)

func addCure(target Target, c cure) (Edit, *link.Refusal) {
	cfg := config.Load(target.ConfigDir, target.Installation)
	if refusal := unreadable(cfg); refusal != nil {
		return Edit{}, refusal
	}
	settings, refusal := c.settings(target, cfg.Link)
	if refusal != nil {
		return Edit{}, refusal
	}
	what := describe(settings)
	if firstUnmet(cfg, settings) == nil && (c.code != link.CodeExitsOnMasterLoss || cfg.Link.MasterTries != nil) {
		return Edit{}, refuse("If the minion started before that was set, run `saltlink restart`.",
			"The config has %s already.", what)
	}
	paths := dropInPaths(cfg)
	byHand := "Set " + what + " in the config yourself."
	if len(paths) == 0 {
		return Edit{}, refuse(byHand, "default_include leaves no place for a drop-in.")
	}
	if misleads(cfg, paths[0]) {
		return Edit{}, refuse(byHand,
			"The config belongs to another user, and its default_include would have saltlink write %s, "+
				"outside its directory.", paths[0])
	}
	old, d, refusal := readDropIn(paths[0])
	if refusal != nil {
		return Edit{}, refusal
	}
	d = d.without(c.code)
	d.parts = append(d.parts, part{c.code, settings})
	edit := dropInEdit(target, old, d)
	if refusal := takesEffect(edit.After, old.path, settings); refusal != nil {
		return Edit{}, refusal
	}
	edit.Steps = slices.Concat([]string{
		fmt.Sprintf("Set %s in %s. No other file changes.", what, old.path),
		"The config loads with this change, and no other file overrides it.",
	}, unseenPorts(target, c.code), []string{afterRestart})
	edit.Done = fmt.Sprintf("Set %s in %s.", what, old.path)
	return edit, nil
}

// misleads tells whether another user has chosen a place for the drop-in where they may have no right to write.
func misleads(cfg config.Config, dropIn string) bool {
	if relative, err := filepath.Rel(cfg.Dir, dropIn); err == nil && filepath.IsLocal(relative) {
		return false
	}
	main := cmp.Or(cfg.Daemon.MainFile, filepath.Join(cfg.Dir, cfg.Daemon.Kind().Role))
	return slices.ContainsFunc([]string{cfg.Dir, main}, func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || isForeign(info)
	})
}

// removeCure works on a broken config too: taking our lines out cannot make it worse.
func removeCure(target Target, code link.Code) (Edit, *link.Refusal) {
	cfg := config.Load(target.ConfigDir, target.Installation)
	usual := filepath.Join(cfg.Dir, cfg.Daemon.Kind().DropIns, cfg.Daemon.ProxyID, dropInStem+".conf")
	for _, path := range append(dropInPaths(cfg), usual) {
		old, d, refusal := readDropIn(path)
		if refusal != nil {
			return Edit{}, refusal
		}
		if ours, found := list.Find(d.parts, func(p part) bool { return p.code == code }); found {
			edit, what := dropInEdit(target, old, d.without(code)), describe(ours.settings)
			edit.Steps = []string{fmt.Sprintf("Take %s out of %s.", what, path), afterRestart}
			edit.Done = fmt.Sprintf("Took %s out of %s.", what, path)
			return edit, nil
		}
	}
	return Edit{}, refuse("", "There is nothing to undo: saltlink has no fix for %s in %s.", code, cfg.Dir)
}

func unreadable(cfg config.Config) *link.Refusal {
	switch {
	case cfg.Denied:
		return refuse(needsRights, "The config in %s cannot be read in full.", cfg.Dir)
	case cfg.Problem != nil:
		return refuse("Correct that first.", "The config does not load: %s.", cfg.Problem)
	case cfg.Limit != nil:
		return refuse("", "The config cannot be read in full: %s.", cfg.Limit)
	case !cfg.Found:
		return refuse("Name the minion's config directory with -c.", "There is no minion config in %s.", cfg.Dir)
	}
	return nil
}

func readDropIn(path string) (file, dropIn, *link.Refusal) {
	old, refusal := read(path)
	if refusal != nil {
		return old, dropIn{}, refusal
	}
	if old.info == nil {
		_, err := os.Lstat(filepath.Dir(path))
		return old, dropIn{madeDir: errors.Is(err, fs.ErrNotExist)}, nil
	}
	d, ours := parseDropIn(old.data)
	if !ours {
		return old, d, refuse("Move your lines to a file of your own, or edit this one yourself.",
			"%s holds lines that saltlink did not write.", path)
	}
	return old, d, nil
}

func takesEffect(cfg config.Config, path string, settings []setting) *link.Refusal {
	if refusal := unreadable(cfg); refusal != nil {
		return refusal
	}
	unmet := firstUnmet(cfg, settings)
	if unmet == nil {
		return nil
	}
	if sources := cfg.Sources[unmet.name]; len(sources) > 0 {
		return refuse(fmt.Sprintf("Set %s there yourself.", unmet), "%s sets %s and would override saltlink's drop-in.",
			sources[0], unmet.name)
	}
	return refuse(fmt.Sprintf("Set %s in the config yourself.", unmet), "Salt would not read %s.", path)
}

func firstUnmet(cfg config.Config, settings []setting) *setting {
	for _, s := range settings {
		value := cfg.Values[s.name]
		// A number in quotes prints alike, and is not the same to Salt.
		if value.Text != s.value || value.Kind == config.String && config.Expected(s.name) != config.String {
			return &s
		}
	}
	return nil
}

func describe(settings []setting) string { return link.Join(list.Map(settings, setting.String)) }

func dropInEdit(target Target, old file, d dropIn) Edit {
	return Edit{
		Change: link.Change{Path: old.path, Diff: diff(old.data, d.bytes()), NeedsRestart: true},
		After:  config.LoadWith(target.ConfigDir, target.Installation, map[string][]byte{old.path: d.bytes()}),
		apply: func() error {
			if err := old.unchanged(); err != nil {
				return err
			}
			err := writeDropIn(old, d.bytes())
			if d.madeDir && (err != nil || len(d.parts) == 0) {
				// This fails, as it should, when there are files in it.
				_ = remove(filepath.Dir(old.path))
			}
			return err
		},
	}
}

func writeDropIn(old file, data []byte) error {
	switch {
	case data == nil:
		return remove(old.path)
	case old.info != nil:
		return replace(old.path, data, old.attributes())
	}
	if err := makeDir(filepath.Dir(old.path)); err != nil {
		return err
	}
	return replace(old.path, data, attributes{mode: 0o644})
}
