//go:build !linux

package resources

import (
	"context"
	"errors"
	"time"
)

// WatchOpens works only on Linux.
func WatchOpens(context.Context, int, string) (first func() *time.Time, err error) {
	return nil, errors.ErrUnsupported
}
