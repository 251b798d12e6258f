package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
	"golang.org/x/sys/windows/svc/mgr"
)

const (
	serviceName = "saltlink"
	// stopHint is how many milliseconds the service manager should allow for a running action to end.
	stopHint = 60_000
)

// serviceEntry is what the service manager runs.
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

const (
	servicePoll = 100 * time.Millisecond
	// serviceProof is how long a new service must stay up to count as started: a port that is taken ends it at once.
	serviceProof = 2 * time.Second
)

func (a *app) serviceCommands(flags *serveFlags) []*cobra.Command {
	return []*cobra.Command{a.serviceEntry(flags), {
		Use:   "install",
		Short: "Install and start the Windows service, with the flags given here",
		Long: "Install this program, where it is now, as the service saltlink, and start it. " +
			"An installed service is replaced.",
		Args: cobra.NoArgs,
		RunE: a.manageService(flags, "installed and running", installService),
	}, {
		Use:   "remove",
		Short: "Stop and remove the Windows service; the history stays",
		Args:  cobra.NoArgs,
		RunE:  a.manageService(flags, "not installed any more", removeService),
	}}
}

func (a *app) manageService(
	flags *serveFlags, done string, change func(*cobra.Command, *mgr.Mgr) error,
) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, _ []string) error {
		if err := flags.check(a, cmd); err != nil {
			return err
		}
		manager, err := mgr.Connect()
		if errors.Is(err, windows.ERROR_ACCESS_DENIED) {
			return errors.New("changing a service needs a PowerShell run as Administrator")
		} else if err != nil {
			return fmt.Errorf("the service manager cannot be reached: %w", err)
		}
		defer func() { _ = manager.Disconnect() }()
		if err := change(cmd, manager); err != nil {
			return fmt.Errorf("the service %s: %w", serviceName, err)
		}
		a.warn("the service %s is %s", serviceName, done)
		return nil
	}
}

// serviceArguments repeats the flags that were given. Paths become absolute,
// since a service starts in another directory.
func serviceArguments(flags *pflag.FlagSet) []string {
	arguments := []string{"serve", "as-service"}
	flags.Visit(func(flag *pflag.Flag) {
		value := flag.Value.String()
		path, err := filepath.Abs(value)
		if err == nil && value != "" && slices.Contains([]string{"config-dir", "state-dir", "textfile"}, flag.Name) {
			value = path
		}
		arguments = append(arguments, "--"+flag.Name+"="+value)
	})
	return arguments
}

func installService(cmd *cobra.Command, manager *mgr.Mgr) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if err := removeService(cmd, manager); err != nil {
		return err
	}
	config := mgr.Config{
		DisplayName: serviceName, Description: "Records the Salt minion's connection to its masters.",
		StartType: mgr.StartAutomatic,
	}
	service, err := manager.CreateService(serviceName, program, config, serviceArguments(cmd.Flags())...)
	if errors.Is(err, windows.ERROR_SERVICE_MARKED_FOR_DELETE) {
		return errors.New("another program, such as the Services window, still has the old one open; " +
			"close it and install again")
	} else if err != nil {
		return err
	}
	defer service.Close()
	const aDay = 24 * 60 * 60
	err = errors.Join(
		eventlog.InstallAsEventCreate(serviceName, eventlog.Error|eventlog.Warning|eventlog.Info),
		service.SetRecoveryActions([]mgr.RecoveryAction{{Type: mgr.ServiceRestart, Delay: 10 * time.Second}}, aDay),
	)
	if err != nil {
		return err
	}
	// Wine lacks this setting. Without it, only a crash is followed by a restart.
	_ = service.SetRecoveryActionsOnNonCrashFailures(true)
	if err := service.Start(); err != nil {
		return fmt.Errorf("it is installed, and does not start: %w", err)
	}
	if awaitStop(cmd.Context(), service, serviceProof) == nil {
		return errors.New("it is installed, and ended at once; the Application event log says why")
	}
	return nil
}

func removeService(cmd *cobra.Command, manager *mgr.Mgr) error {
	_ = eventlog.Remove(serviceName) // There may be none.
	service, err := manager.OpenService(serviceName)
	if errors.Is(err, windows.ERROR_SERVICE_DOES_NOT_EXIST) {
		return nil
	} else if err != nil {
		return err
	}
	defer service.Close()
	_, _ = service.Control(svc.Stop) // It may be stopped, or stopping. The wait tells.
	if err := awaitStop(cmd.Context(), service, stopHint*time.Millisecond); err != nil {
		return fmt.Errorf("it has not stopped: %w", err)
	}
	return service.Delete()
}

func awaitStop(ctx context.Context, service *mgr.Service, patience time.Duration) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ; ; time.Sleep(servicePoll) {
		if status, err := service.Query(); err != nil || status.State == svc.Stopped {
			return err
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}
