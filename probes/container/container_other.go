//go:build !linux

package container

import (
	"errors"
	"os/exec"
)

// OnHost is false: only Linux has containers that can be entered.
func OnHost() bool { return false }

// MayEnter always fails.
func MayEnter(int) error { return errors.ErrUnsupported }

// First is the process itself.
func First(pid int) int { return pid }

// StartSelf always fails.
func StartSelf(int, *exec.Cmd) error { return errors.ErrUnsupported }
