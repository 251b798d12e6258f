//go:build !windows

package demo

import "syscall"

// unixBus tells whether a minion's bus is a Unix socket, as it is by Salt's default.
const unixBus = true

// detached keeps a child from the signals of the parent's terminal and process group.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
