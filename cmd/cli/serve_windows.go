package cli

import (
	"context"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
)

const (
	serviceName = "saltlink"
	// stopHint is how many milliseconds the service manager should allow for a running action to end.
	stopHint = 60_000
)

// serviceEntry is the command that the service manager runs.
func (a *app) serviceEntry(flags *serveFlags) *cobra.Command {
	return &cobra.Command{Use: "as-service", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			events, err := eventlog.Open(serviceName)
			if err != nil {
				return err
			}
			defer events.Close()
			log := slog.New(slog.NewTextHandler(eventWriter{events}, nil))
			run := func(ctx context.Context) error { return a.serve(ctx, cmd, flags, log) }
			return svc.Run(serviceName, windowsService{run, log})
		}}
}

type windowsService struct {
	run func(context.Context) error
	log *slog.Logger
}

// Execute runs the service until it is stopped or fails.
func (s windowsService) Execute(
	_ []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status,
) (ownCode bool, code uint32) {
	// Not the command's context, which a user's logging off would end.
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ended := make(chan error, 1)
	go func() { ended <- s.run(ctx) }()
	status <- svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptShutdown}
	for {
		select {
		case err := <-ended:
			if err != nil {
				s.log.Error("failed", "error", err)
				return true, exitTrouble
			}
			return false, 0
		case request := <-requests:
			if request.Cmd == svc.Stop || request.Cmd == svc.Shutdown {
				status <- svc.Status{State: svc.StopPending, WaitHint: stopHint}
				stop()
			}
		}
	}
}

// eventWriter puts each line of slog's text handler into the event log, at the line's level.
type eventWriter struct{ events *eventlog.Log }

func (w eventWriter) Write(line []byte) (int, error) {
	const eventID = 1
	_, text, _ := strings.Cut(strings.TrimSpace(string(line)), " ") // the event log has its own time
	report := w.events.Info
	switch {
	case strings.HasPrefix(text, "level=ERROR"):
		report = w.events.Error
	case strings.HasPrefix(text, "level=WARN"):
		report = w.events.Warning
	}
	return len(line), report(eventID, text)
}
