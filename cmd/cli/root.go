// Package cli is saltlink's command line: flags in, wiring, output.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

// Version is set at build time.
var Version = "dev"

const (
	exitTrouble = 2
	exitUnknown = 3 // of check, and of an action
	exitUsage   = 64
)

// exit ends the program with that code, and says nothing more.
type exit int

func (e exit) Error() string { return fmt.Sprint("exit code ", int(e)) }

// usageError is a mistake on the command line that only a running command can see.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the command line and returns the exit code.
func Main(args []string) int {
	// The first signal lets an action end safely and the terminal be restored. The second kills.
	ending := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		ending = append(ending, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), ending...)
	context.AfterFunc(ctx, func() { signal.Ignore(syscall.SIGHUP); signal.Reset(os.Interrupt, syscall.SIGTERM) })
	defer stop()
	// A closed pipe must not kill an action half way; writes to it fail instead.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	return (&app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr}).run(ctx, args)
}

func (a *app) run(ctx context.Context, args []string) int {
	out := &output{to: a.stdout}
	a.stdout = out
	root := a.rootCommand()
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetArgs(args)
	command, err := root.ExecuteContextC(ctx)
	if cause := out.err.Load(); cause != nil {
		err = a.afterLostOutput(err, *cause)
	}
	if code, told := errors.AsType[exit](err); told || err == nil {
		return int(code)
	}
	a.warn("%v", err)
	if a.running && !errors.As(err, new(usageError)) {
		return exitTrouble
	}
	fmt.Fprintf(a.stderr, "See `%s --help`.\n", command.CommandPath())
	return exitUsage
}

// Root returns the tree of commands, for the generators of the manual.
func Root() *cobra.Command { return new(app).rootCommand() }

func (a *app) rootCommand() *cobra.Command {
	a.root = &cobra.Command{
		Use:   "saltlink",
		Short: "Check and fix the connection between a Salt minion and its masters",
		Long: "saltlink shows which master a Salt minion is on and whether jobs come back, and moves it " +
			"safely.\nWith no command it opens the console or, when its output is not a terminal, prints what check " +
			"prints.",
		Version: Version, Args: cobra.NoArgs, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(*cobra.Command, []string) { a.running = true },
		RunE: func(cmd *cobra.Command, _ []string) error {
			hosts, err := a.hosts(cmd.Context())
			if err != nil {
				return err
			}
			return a.firstScreen(cmd.Context(), hosts)
		},
	}
	a.addSharedFlags()
	a.root.AddCommand(a.checkCommand(), a.watchCommand(), a.configCommand(), a.historyCommand(), a.reportCommand(),
		a.openCommand(), a.serveCommand(), a.masterCommand(), a.demoCommand(), a.saltJobCommand(), a.farCommand())
	a.root.AddCommand(a.actionCommands()...)
	return a.root
}

// A plain `go build` sets no Version, but in a checkout Go records one of its own.
func init() {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "dev" {
		if recorded, found := strings.CutPrefix(info.Main.Version, "v"); found {
			Version = recorded
		}
	}
}
