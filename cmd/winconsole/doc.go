// Package winconsole readies a Windows console for the program, and leaves it as it was found.
package winconsole
