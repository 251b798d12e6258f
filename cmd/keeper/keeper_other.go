//go:build !unix

// Package keeper restores the terminal when the console cannot.
package keeper

// Start does nothing here: Windows' shells set the console's modes anew at each prompt.
func Start() (release func()) { return func() {} }
