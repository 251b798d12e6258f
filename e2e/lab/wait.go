//go:build linux

package lab

import "time"

// Patience bounds every wait for something that must happen. It is long because the machine may be busy.
const Patience = 3 * time.Minute

const pollInterval = 100 * time.Millisecond

// Eventually waits until the condition holds, and fails the test, naming what it waited for, if it never does.
func Eventually(t T, what string, condition func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for !condition() {
		if time.Now().After(deadline) {
			t.Fatalf("waited %v in vain until %s", Patience, what)
		}
		time.Sleep(pollInterval)
	}
}

// Throughout fails the test unless the condition holds for the whole span.
func Throughout(t T, span time.Duration, what string, condition func() bool) {
	t.Helper()
	start := time.Now()
	for condition() {
		if time.Since(start) > span {
			return
		}
		time.Sleep(pollInterval)
	}
	t.Fatalf("after %v it no longer held that %s", time.Since(start).Round(time.Millisecond), what)
}
