package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"saltlink/backend/local"
	"saltlink/backend/remote"
)

func (a *app) farCommand() *cobra.Command {
	var protocol bool
	command := &cobra.Command{
		Use: remote.FarCommand, Short: "Serve a saltlink that has come over ssh, on standard input and output",
		Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if protocol {
				fmt.Fprintln(a.stdout, remote.Protocol)
				return nil
			}
			if remote.Outlive() {
				return nil
			}
			return remote.Serve(cmd.Context(), a.stdin, a.stdout, func(setup remote.Setup) remote.FarHost {
				return a.openForClient(cmd.Context(), setup)
			})
		},
	}
	command.Flags().BoolVar(&protocol, "protocol", false, "print the protocol that this build speaks")
	return command
}

// openForClient opens this machine as the client asks. A --read-only here, as from a wrapper that sudoers names,
// holds whatever it asks.
func (a *app) openForClient(ctx context.Context, setup remote.Setup) remote.FarHost {
	if setup.ReadOnly = setup.ReadOnly || a.readOnly; setup.Master {
		return remote.OpenFarMaster(ctx, setup)
	}
	options := a.localOptions()
	options.ConfigDirs, options.StateDir = setup.ConfigDirs, setup.StateDir
	options.Root, options.ReadOnly = setup.Root, setup.ReadOnly
	return local.Open(options)
}

type terminalOperator struct{ *app }

func (o terminalOperator) Tell(line string) { fmt.Fprintln(o.stderr, line) }

// Secret reads a line with the echo off. The terminal is raw before the prompt shows,
// so nothing typed in answer is ever echoed.
func (o terminalOperator) Secret(ctx context.Context, prompt string) (string, error) {
	before, err := term.MakeRaw(int(o.stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer fmt.Fprintln(o.stderr)
	defer func() { _ = term.Restore(int(o.stdin.Fd()), before) }()
	fmt.Fprint(o.stderr, prompt)
	editor := term.NewTerminal(muted{o.stdin}, "")
	secret, err := unlessEnded(ctx, func() (string, error) { return editor.ReadPassword("") })
	if err != nil {
		return "", cmp.Or(ctx.Err(), context.Canceled) // Ctrl-C, Ctrl-D, or a terminal that has gone
	}
	return secret, nil
}

// muted is a terminal that shows nothing of its line editing.
type muted struct{ *os.File }

func (muted) Write(data []byte) (int, error) { return len(data), nil }
