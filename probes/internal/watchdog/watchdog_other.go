//go:build !unix

package watchdog

import "syscall"

// Guard has nothing to do where there is no job control: a console that is paused there only blocks its writes.
func Guard(syscall.Conn) (release func()) { return func() {} }
