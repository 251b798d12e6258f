//go:build !linux

package sockets

import "context"

// Reader reads socket tables. The zero value is ready, and it is not safe for concurrent use.
type Reader struct{}

func (*Reader) read(ctx context.Context, query Query) (Table, error) { return readPortable(ctx, query) }

// Mark returns a value that changes when the process opens or closes a socket. This platform has no cheap one.
func Mark(int) (uint64, bool) { return 0, false }
