// Package wait lets time pass, unless a context ends first.
package wait

import (
	"context"
	"time"
)

// For tells whether the whole time passed.
func For(ctx context.Context, span time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(span):
		return true
	}
}
