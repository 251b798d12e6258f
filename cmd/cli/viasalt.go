package cli

import (
	"github.com/spf13/cobra"

	"saltlink/backend/link"
)

type viaSaltFlags struct{}

func (*viaSaltFlags) add(*cobra.Command) {}

func (*viaSaltFlags) given() bool { return false }

func (a *app) viaSaltHosts() ([]link.Host, error) { return nil, nil }
