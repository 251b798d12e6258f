// Package watchdog cuts a connection when this process stops running,
// so that the peer does not buffer for it without end.
//
// SIGSTOP cannot be caught, and a Unix socket has no time-out that its reader could set on the writer. So one small
// child, this very program started again, holds a copy of each guarded connection,
// and shuts them all down when its parent falls silent.
package watchdog
