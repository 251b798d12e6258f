package service

import (
	"os"
	"path/filepath"
	"strings"

	"saltlink/probes/config"
)

// readsDir tells whether a salt-minion with these arguments and this environment reads its config from dir.
func readsDir(dir string, args, environment []string) bool {
	own := config.DefaultDirs()[0]
	for _, variable := range environment {
		if value, ok := strings.CutPrefix(variable, "SALT_CONFIG_DIR="); ok {
			own = value
		}
	}
	for i, arg := range args {
		switch name, value, joined := strings.Cut(arg, "="); {
		case strings.HasPrefix(arg, "$"):
			// The manager fills it in, perhaps with a -c.
			return false
		case arg == "-c" || arg == "--config-dir":
			own = strings.Join(args[i+1:min(i+2, len(args))], "")
		case name == "--config-dir" && joined:
			own = value
		case strings.HasPrefix(arg, "-c"):
			own = arg[2:]
		}
	}
	return filepath.IsAbs(own) && sameDir(own, dir)
}

func sameDir(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return filepath.Clean(a) == filepath.Clean(b) || errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
