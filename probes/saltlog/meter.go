package saltlog

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
)

// Meter counts the bytes of logs, as they lie on disk, while they are read. It is safe for concurrent use.
type Meter struct{ done, total atomic.Int64 }

// Progress returns how much has been read, and of how much. A pipe adds nothing to the total.
func (m *Meter) Progress() (done, total int64) { return m.done.Load(), m.total.Load() }

type meterKey struct{}

// WithMeter returns a context under which whole logs are measured by m.
func WithMeter(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

func meterOf(ctx context.Context) *Meter {
	if m, ok := ctx.Value(meterKey{}).(*Meter); ok {
		return m
	}
	return new(Meter)
}

type meteredReader struct {
	io.Reader
	meter *Meter
	// ended spares whoever pastes into a terminal a second Ctrl-D.
	ended bool
}

func metered(ctx context.Context, r io.Reader) io.Reader {
	return &meteredReader{Reader: r, meter: meterOf(ctx)}
}

func (r *meteredReader) Read(p []byte) (int, error) {
	if r.ended {
		return 0, io.EOF
	}
	n, err := r.Reader.Read(p)
	r.ended = errors.Is(err, io.EOF)
	r.meter.done.Add(int64(n))
	return n, err
}
