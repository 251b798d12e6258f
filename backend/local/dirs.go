package local

import "context"

// ConfigDirs lists the config directory of each of Minions. As Options.ConfigDirs, it leads to the same minions again.
func (h *Host) ConfigDirs(ctx context.Context) []string {
	dirs := make([]string, len(h.Minions(ctx)))
	for i := range dirs {
		dirs[i] = h.minions[i].observer.ConfigDir()
	}
	return dirs
}
