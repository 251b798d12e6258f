//go:build !windows

package winconsole

// Run runs the program and returns its exit code. Terminals on this system need nothing more.
func Run(program func() int) int { return program() }
