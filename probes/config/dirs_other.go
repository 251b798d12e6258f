//go:build !windows

package config

import "runtime"

// DefaultDirs lists where this platform keeps Salt's config, the likeliest first.
func DefaultDirs() []string { return []string{defaultRoot() + configSubdir()} }

// InstallDirs lists where this platform's packages install Salt.
func InstallDirs() []string {
	if runtime.GOOS == "darwin" {
		return []string{"/opt/salt"}
	}
	return []string{"/opt/saltstack/salt"}
}

func defaultRoot() string { return "/" }

func configSubdir() string {
	if runtime.GOOS == "freebsd" {
		return "usr/local/etc/salt"
	}
	return "etc/salt"
}
