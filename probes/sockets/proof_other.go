//go:build !linux

package sockets

import "context"

// Prove needs Linux.
func Prove(context.Context, Socket, func(context.Context) bool) Proof {
	return Proof{Problem: "that needs Linux"}
}
