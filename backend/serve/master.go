package serve

import (
	"context"
	"log/slog"
	"time"

	"saltlink/backend/internal/wait"
	"saltlink/backend/masterview"
)

// masterEvery is how often the verdict on a master is taken over. The view renews it at a pace of its own.
const masterEvery = 5 * time.Second

// watchMaster logs each new verdict on this host's master, and hands every one to the metrics.
func watchMaster(ctx context.Context, master *masterview.Master, update func(masterview.Health), log *slog.Logger) {
	var told masterview.Health
	for h := master.Check(ctx, false); ctx.Err() == nil; {
		update(h)
		if h.Status != told.Status || h.Summary != told.Summary && len(h.Findings) > 0 {
			log.Info("master status", "master", h.Name(), "status", h.Status, "summary", h.Summary)
			told = h
		}
		if !wait.For(ctx, masterEvery) {
			return
		}
		if latest := master.LatestHealth(); latest != nil {
			h = *latest
		}
	}
}
