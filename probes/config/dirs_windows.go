package config

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/windows/registry"
)

// DefaultDirs lists where this platform keeps Salt's config, the likeliest first.
func DefaultDirs() (dirs []string) {
	for _, root := range []string{defaultRoot(), newRoot(), oldRoot()} {
		if dir := filepath.Join(root, configSubdir()); !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// InstallDirs lists where this platform's packages install Salt.
func InstallDirs() []string {
	usual := filepath.Join(cmp.Or(os.Getenv("ProgramFiles"), `C:\Program Files`), "Salt Project", "Salt")
	return slices.Compact([]string{cmp.Or(registered("install_dir"), usual), usual, oldRoot()})
}

func defaultRoot() string {
	if root := registered("root_dir"); root != "" {
		return root
	}
	if info, err := os.Stat(filepath.Join(oldRoot(), configSubdir())); err == nil && info.IsDir() {
		return oldRoot()
	}
	return newRoot()
}

func configSubdir() string { return "conf" }

func oldRoot() string { return cmp.Or(os.Getenv("SystemDrive"), "C:") + `\salt` }

func newRoot() string {
	return filepath.Join(cmp.Or(os.Getenv("ProgramData"), `C:\ProgramData`), "Salt Project", "Salt")
}

// registered reads a path that Salt's installer wrote, or gives "".
func registered(name string) string {
	key, err := registry.OpenKey(registry.LOCAL_MACHINE, `SOFTWARE\Salt Project\salt`,
		registry.QUERY_VALUE|registry.WOW64_64KEY)
	if err != nil {
		return ""
	}
	defer key.Close()
	value, _, _ := key.GetStringValue(name)
	expanded, _ := registry.ExpandString(value)
	return expanded
}
