package observe

import (
	"context"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/resources"
)

// resourcesTimeout is for a cache on a file system that hangs, which no context can interrupt.
const resourcesTimeout = 700 * time.Millisecond

// readResources keeps nothing of the directories where the config may name others than the daemon uses.
func (o *Observer) readResources(ctx context.Context, seen link.Observation) resources.Resources {
	loaded, daemon := seen.Config, seen.Process.Daemon
	if !loaded.Found && daemon == nil || loaded.Denied || daemon != nil && daemon.Foreign {
		return resources.Resources{}
	}
	has := resources.Resources{Cache: resources.Cache{Dir: loaded.Link.CacheDir, Problem: "it does not answer"}}
	if !o.examining.CompareAndSwap(false, true) {
		return has
	}
	done := make(chan resources.Resources, 1)
	go func() {
		read := resources.Read(ctx, seen.PID(), loaded.Link.CacheDir, loaded.Link.PKIDir)
		o.examining.Store(false)
		done <- read
	}()
	select {
	case has = <-done:
	case <-time.After(resourcesTimeout):
	}
	if seen.IsSyndic() { // It runs no job.
		has.Cache = resources.Cache{}
	}
	if loaded.Problem != nil || len(seen.EditedFiles("root_dir", "cachedir", "pki_dir")) > 0 {
		has.Cache, has.KeyFault = resources.Cache{}, ""
	}
	return has
}
