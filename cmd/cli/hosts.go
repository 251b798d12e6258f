package cli

import (
	"context"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/local"
)

type hostFlags struct{}

func (*hostFlags) add(*cobra.Command) {}

func (a *app) remoteCommands() []*cobra.Command { return nil }

// hosts opens the hosts that the flags name. The caller closes them.
func (a *app) hosts(context.Context) ([]link.Host, error) {
	if a.via.given() {
		return a.viaSaltHosts()
	}
	return []link.Host{local.Open(a.localOptions())}, nil
}
