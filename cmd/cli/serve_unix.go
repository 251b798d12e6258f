//go:build unix

package cli

import "github.com/spf13/cobra"

// serviceCommands has none to offer: here the packages bring the service.
func (*app) serviceCommands(*serveFlags) []*cobra.Command { return nil }
