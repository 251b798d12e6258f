//go:build unix && !linux

package service

import "context"

func leave(context.Context, string) error { return nil }
