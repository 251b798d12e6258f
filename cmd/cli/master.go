package cli

import "github.com/spf13/cobra"

func (a *app) masterCommands() []*cobra.Command { return nil }
