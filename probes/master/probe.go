package master

import "context"

// HasGreeting reports whether a master shows a sign of life on this transport without using a worker.
func HasGreeting(t Transport) bool { return t != TCP }

// Probe looks the master up, connects, and asks as much as depth says, all within ctx.
func Probe(_ context.Context, _ Target, depth Depth) Result {
	return Result{Depth: depth, Failure: NotProbed}
}

// Rehearse signs in as the minion would. A master that does not know the key files it as pending.
func Rehearse(context.Context, Target, Identity) Rehearsal {
	return Rehearsal{Probe: Result{Failure: NotProbed}, Key: KeyUnknown, Trust: TrustUnknown}
}
