package config

import (
	"cmp"
	"os"
)

// MasterDir returns the directory that is given; else, as Salt's own commands do, the one in SALT_CONFIG_DIR;
// else the platform's.
func MasterDir(given string) string {
	return cmp.Or(given, os.Getenv("SALT_CONFIG_DIR"), DefaultDirs()[0])
}
