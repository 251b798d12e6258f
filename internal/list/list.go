// Package list holds what the standard package slices lacks. Nothing in it changes its argument.
package list

import (
	"slices"

	"golang.org/x/sync/errgroup"
)

// Where returns the items to keep.
func Where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// Map returns what change makes of each item. It is never nil.
func Map[T, R any](items []T, change func(T) R) []R {
	changed := make([]R, len(items))
	for i, item := range items {
		changed[i] = change(item)
	}
	return changed
}

// Find returns the first item that fits.
func Find[T any](items []T, fits func(T) bool) (item T, found bool) {
	if index := slices.IndexFunc(items, fits); index >= 0 {
		return items[index], true
	}
	return item, false
}

// Last returns the end of the items, at most count long.
func Last[T any](items []T, count int) []T { return items[max(0, len(items)-count):] }

// MapAtOnce is Map on at most limit items side by side.
func MapAtOnce[T, R any](limit int, items []T, change func(T) R) []R {
	changed := make([]R, len(items))
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() error {
			changed[i] = change(item)
			return nil
		})
	}
	_ = group.Wait()
	return changed
}
