//go:build !windows

// Package winconsole readies a Windows console for the program, and leaves it as it was found.
package winconsole

// Run runs the program and returns its exit code. Terminals on this system need nothing more.
func Run(program func() int) int { return program() }
