package cli

import (
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/viasalt"
)

// viaSaltFlags say how minions are reached through a master.
type viaSaltFlags struct {
	target, salt, program string
	every                 time.Duration
	changed               func(flag string) bool
}

func (f *viaSaltFlags) add(root *cobra.Command) {
	flags := root.PersistentFlags()
	f.changed = flags.Changed
	flags.StringVar(&f.target, "via-salt", "",
		"on a master: reach the minions that match `TARGET` through Salt jobs; -c is then the master's")
	flags.StringVar(&f.salt, "salt", "", "the `PROGRAM` to run instead of salt, on a master")
	flags.StringVar(&f.program, "via-program", "saltlink",
		"the `PATH` of saltlink on minions that are reached through Salt")
	flags.DurationVar(&f.every, "via-every", viasalt.DefaultEvery,
		"the `TIME` between the jobs of a console or watch through Salt")
}

// given is true for an empty target too: an unset shell variable must not turn an action on this host's own minion.
func (f *viaSaltFlags) given() bool { return f.changed("via-salt") }

func (a *app) openViaSalt(target string) (*viasalt.Host, error) {
	if a.via.every < time.Second {
		return nil, usagef("--via-every must be at least 1s")
	}
	host, err := viasalt.Open(viasalt.Options{
		Target: target, Salt: a.via.salt, ConfigDir: a.configDir,
		Program: a.via.program, StateDir: a.stateDir, ReadOnly: a.readOnly, Every: a.via.every,
	})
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
