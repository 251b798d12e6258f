package service

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"saltlink/probes/config"
	"saltlink/probes/internal/host"
	"saltlink/probes/process"
)

// readsDir tells whether a salt-minion with these arguments and this environment reads its config from dir.
func readsDir(dir string, args, environment []string) bool {
	if slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "$") }) {
		return false // The manager fills it in, perhaps with a -c.
	}
	own := config.DefaultDirs()[0]
	for _, variable := range environment {
		if value, ok := strings.CutPrefix(variable, "SALT_CONFIG_DIR="); ok {
			own = value
		}
	}
	own = cmp.Or(process.ConfigDirIn(args), own)
	return filepath.IsAbs(own) && host.SameDir(own, dir)
}
