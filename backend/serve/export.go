package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"

	"saltlink/backend/internal/wait"
	"saltlink/backend/metrics"
)

const (
	textfileEvery = 5 * time.Second
	httpTimeout   = 10 * time.Second
	// maxClients keeps the metrics port from using up the descriptors that the probes need.
	maxClients = 32
)

// export starts to offer the metrics. What cannot start is an error, and not just a line in the log.
func export(o Options, figures *metrics.Metrics, log *slog.Logger) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	stop = func() { cancel(); work.Wait() }
	if o.Listen != "" {
		listener, err := net.Listen("tcp", o.Listen)
		if err != nil {
			stop()
			return nil, fmt.Errorf("the metrics cannot be served: %w", err)
		}
		log.Info("listening", "url", "http://"+listener.Addr().String()+"/metrics")
		work.Go(func() { serveMetrics(ctx, listener, figures, log) })
	}
	if o.Textfile != "" {
		if err := figures.WriteFile(o.Textfile); err != nil {
			stop()
			return nil, fmt.Errorf("the metrics cannot be written to %s: %w", o.Textfile, err)
		}
		work.Go(func() { keepTextfile(ctx, o.Textfile, figures, log) })
	}
	return stop, nil
}

func serveMetrics(ctx context.Context, listener net.Listener, figures *metrics.Metrics, log *slog.Logger) {
	server := &http.Server{
		Handler: figures.Handler(), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: httpTimeout, WriteTimeout: httpTimeout, IdleTimeout: httpTimeout, MaxHeaderBytes: 16 << 10,
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(netutil.LimitListener(listener, maxClients)); !errors.Is(err, http.ErrServerClosed) {
		log.Error("metrics are no longer served", "error", err)
	}
}

// keepTextfile leaves the last file behind, whose timestamp then tells an alert that saltlink has stopped.
func keepTextfile(ctx context.Context, path string, figures *metrics.Metrics, log *slog.Logger) {
	for failing, pause := false, time.Second; ctx.Err() == nil; pause = textfileEvery {
		wait.For(ctx, pause)
		err := figures.WriteFile(path)
		if err != nil && !failing {
			log.Error("textfile not written", "error", err)
		} else if err == nil && failing {
			log.Info("textfile written again")
		}
		failing = err != nil
	}
}
