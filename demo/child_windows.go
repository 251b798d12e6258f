package demo

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// unixBus tells whether a minion's bus is a Unix socket, as it is by Salt's default.
const unixBus = false

// detached keeps a child from the Ctrl-C and the closing of the parent's console.
func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.DETACHED_PROCESS | windows.CREATE_NEW_PROCESS_GROUP}
}
