package demo

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// unixBus tells whether a minion's bus is a Unix socket, as it is by Salt's default.
const unixBus = false

// detached keeps a child alive when the parent's console window is closed.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
