package cli

import (
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/viasalt"
)

func (a *app) addViaSaltFlags() {
	flags := a.root.PersistentFlags()
	flags.StringVar(&a.via.Target, "via-salt", "",
		"on a master: reach the minions that match `TARGET` through Salt jobs; -c is then the master's")
	flags.StringVar(&a.via.Salt, "salt", "", "the `PROGRAM` to run instead of salt, on a master")
	flags.StringVar(&a.via.Program, "via-program", "saltlink",
		"the `PATH` of saltlink on minions that are reached through Salt")
	flags.DurationVar(&a.via.Every, "via-every", viasalt.DefaultEvery,
		"the `TIME` between the jobs of a console or watch through Salt")
}

// viaSalt is true for an empty target too: an unset shell variable must not turn an action on this host's own minion.
func (a *app) viaSalt() bool { return a.root.Flag("via-salt").Changed }

func (a *app) openViaSalt(target string) (*viasalt.Host, error) {
	if a.via.Every < time.Second {
		return nil, usagef("--via-every must be at least 1s")
	}
	a.via.Target, a.via.ConfigDir, a.via.StateDir, a.via.ReadOnly = target, a.configDir, a.stateDir, a.readOnly
	host, err := viasalt.Open(a.via)
	if err != nil {
		return nil, usageError{err}
	}
	return host, nil
}

// saltJobCommand is the minion's side of --via-salt.
func (a *app) saltJobCommand() *cobra.Command {
	return &cobra.Command{
		Use: viasalt.Command, Short: "Answer one request from saltlink on a master", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return viasalt.ServeJob(cmd.Context(), a.stdin, a.stdout, a.localOptions())
		},
	}
}
