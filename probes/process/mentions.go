//go:build !windows

package process

import (
	"bytes"
	"slices"

	"saltlink/probes/daemon"
)

// mentions holds a word of each line that may be a daemon's.
var mentions = []string{daemon.Minion.Role, daemon.Proxy.Program, daemon.Syndic.Program, loopTitle, spawnFlag}

// mentionsSalt is a cheap first test of a whole command line.
func mentionsSalt(line []byte) bool {
	return slices.ContainsFunc(mentions, func(word string) bool { return bytes.Contains(line, []byte(word)) })
}
