package cli

import "github.com/spf13/cobra"

func (a *app) masterCommands() []*cobra.Command { return []*cobra.Command{a.saltJobCommand()} }
