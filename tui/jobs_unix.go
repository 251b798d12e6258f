//go:build unix

package tui

import "golang.org/x/sys/unix"

// underJobControl tells whether a shell gave this process a group of its own. The group that leads a session,
// as under `ssh -t HOST saltlink`, ignores a stop, and Bubble Tea would wait for ever to be continued.
func underJobControl() bool {
	session, sessionErr := unix.Getsid(0)
	group, groupErr := unix.Getpgid(0)
	return sessionErr == nil && groupErr == nil && session != group
}
