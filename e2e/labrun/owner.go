//go:build linux

package main

import (
	"fmt"
	"os"
)

// owner stands in for the test that owns a lab.
type owner struct {
	cleanups []func()
	failed   bool
}

func (o *owner) Helper()                {}
func (o *owner) Failed() bool           { return o.failed }
func (o *owner) Cleanup(cleanup func()) { o.cleanups = append(o.cleanups, cleanup) }

func (o *owner) Logf(format string, args ...any) {
	fmt.Fprintf(os.Stderr, format+"\n", args...)
}

func (o *owner) Skipf(format string, args ...any) { o.Fatalf(format, args...) }

func (o *owner) Fatalf(format string, args ...any) {
	o.Logf(format, args...)
	o.failed = true
	o.cleanUp()
	os.Exit(1)
}

// cleanUp takes each cleanup off the list before it runs, since one that fails comes back here.
func (o *owner) cleanUp() {
	for len(o.cleanups) > 0 {
		last := len(o.cleanups) - 1
		cleanup := o.cleanups[last]
		o.cleanups = o.cleanups[:last]
		cleanup()
	}
}
