package service

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"

	"github.com/coreos/go-systemd/v22/dbus"
)

// leave moves this process to a scope of its own if it lies in the unit, as all does that a Salt job starts.
// With KillMode=mixed, which Salt's packages have, a stop ends all that is left there.
func leave(ctx context.Context, unit string) error {
	if groups, _ := os.ReadFile("/proc/self/cgroup"); enclosingUnit(string(groups)) != unit {
		return nil
	}
	systemd, err := dbus.NewWithContext(ctx)
	if err != nil {
		return err
	}
	defer systemd.Close()
	done := make(chan string, 1)
	if _, err := systemd.StartTransientUnitContext(ctx, "saltlink-"+rand.Text()+".scope", "fail", []dbus.Property{
		dbus.PropDescription("saltlink restarts " + unit), dbus.PropPids(uint32(os.Getpid())),
	}, done); err != nil {
		return err
	}
	select {
	case result := <-done:
		if result != "done" {
			return fmt.Errorf("systemd says %q", result)
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
