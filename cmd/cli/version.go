package cli

import (
	"runtime/debug"
	"strings"
)

// A plain `go build` sets no Version, but in a checkout Go records one of its own.
func init() {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "dev" {
		if recorded, found := strings.CutPrefix(info.Main.Version, "v"); found {
			Version = recorded
		}
	}
}
