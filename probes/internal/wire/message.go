package wire

import (
	"bytes"
	"context"
	"time"

	"github.com/vmihailenco/msgpack/v5"
)

// DefaultTimeout bounds a call whose context has no deadline.
const DefaultTimeout = 10 * time.Second

// Fields is a msgpack map to be sent.
type Fields map[string]any

// Pack encodes fields, which must hold only scalars, bytes and further Fields.
func Pack(fields Fields) []byte {
	var b bytes.Buffer
	if err := msgpack.NewEncoder(&b).Encode(map[string]any(fields)); err != nil {
		panic(err) // Only an unsupported type, a mistake in the caller, fails on a buffer.
	}
	return b.Bytes()
}

// Bounded returns a context that has a deadline.
func Bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, ok := ctx.Deadline(); ok {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, DefaultTimeout)
}

// Since is time.Since, but never zero, which in a result means "not done". Windows' clock can give zero.
func Since(start time.Time) time.Duration { return max(time.Since(start), 1) }
