package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/backend/remote"
	"saltlink/backend/viasalt"
)

type hostFlags struct {
	remote.Options
	names, files []string
	ssh          string
}

func (a *app) addHostFlags() {
	f, flags := &a.remote, a.root.PersistentFlags()
	flags.StringArrayVarP(&f.names, "host", "H", nil, "a remote `HOST`, in any form that ssh takes; repeatable")
	flags.StringArrayVar(&f.files, "hosts", nil,
		"a `FILE` with a host on each line, what salt-key -l acc prints, or a salt-ssh roster; - is standard input")
	flags.StringVar(&f.ssh, "ssh", "ssh", "the `COMMAND` to run as ssh, such as 'ssh -F lab.conf'")
	flags.BoolVar(&f.Sudo, "sudo", false, "run as root on remote hosts, through sudo")
	flags.StringVar(&f.Dist, "dist", "", "a `DIR` from make dist, with builds to upload to other platforms")
	flags.DurationVar(&f.Timeout, "ssh-timeout", remote.DefaultTimeout, "the `TIME` that a remote host may stay silent")
	_ = a.root.MarkPersistentFlagDirname("dist")
	_ = a.root.RegisterFlagCompletionFunc("host", cobra.NoFileCompletions)
}

func (a *app) viaSSH() bool { return len(a.remote.names)+len(a.remote.files) > 0 }

func (a *app) namesOtherHosts() bool { return a.viaSSH() || a.viaSalt() }

// hosts leaves their closing to the caller.
func (a *app) hosts(ctx context.Context) ([]link.Host, error) {
	switch {
	case a.viaSSH() && a.viaSalt():
		return nil, usagef("--via-salt cannot be combined with -H or --hosts")
	case a.viaSSH():
		return a.sshHosts(ctx)
	case a.remote.Sudo:
		return nil, usagef("--sudo is for hosts named with -H or --hosts; here, run saltlink itself with sudo")
	case a.viaSalt():
		host, err := a.openViaSalt(a.via.Target)
		if err != nil {
			return nil, err
		}
		return []link.Host{host}, nil
	default:
		return []link.Host{local.Open(a.localOptions())}, nil
	}
}

func (a *app) sshOptions() ([]remote.Target, remote.Options, error) {
	targets, err := a.targets()
	if err != nil {
		return nil, remote.Options{}, usageError{err}
	}
	err = a.remote.read()
	options := a.remote.Options
	options.ConfigDirs, options.StateDir, options.ReadOnly = a.localOptions().ConfigDirs, a.stateDir, a.readOnly
	return targets, options, err
}

func (a *app) sshHosts(ctx context.Context) ([]link.Host, error) {
	targets, options, err := a.sshOptions()
	if err != nil {
		return nil, err
	}
	// Once the console is drawn nothing else may write to the terminal. Its fleet view shows uploads itself.
	if console := a.root.CalledAs() != "" && a.drawsConsole(); len(targets) == 1 || !console {
		options.Progress = func(host, text string) { a.warn("%s: %s", host, text) }
	}
	if len(targets) > 1 {
		return remote.Open(targets, options), nil
	}
	if isTerminal(a.stdin) {
		options.Operator = terminalOperator{a}
	}
	hosts := remote.Open(targets, options)
	hosts[0].Minions(ctx) // every question is asked now
	if ctx.Err() != nil {
		closeAll(hosts)
		a.warn("interrupted")
		return nil, exit(exitUnknown)
	}
	return hosts, nil
}

func (f *hostFlags) read() (err error) {
	if f.SSH, err = remote.SplitCommand(f.ssh); err != nil {
		return usagef("--ssh: %w", err)
	}
	if f.Timeout < time.Second {
		return usagef("--ssh-timeout must be at least 1s")
	}
	if info, err := os.Stat(f.Dist); f.Dist != "" && (err != nil || !info.IsDir()) {
		return usagef("--dist: %s is not a directory", f.Dist)
	}
	return nil
}

func (a *app) targets() (targets []remote.Target, _ error) {
	for _, name := range a.remote.names {
		target, err := remote.ParseTarget(name)
		if err != nil {
			return nil, err
		}
		targets = append(targets, target)
	}
	for _, path := range a.remote.files {
		file, err := a.readHostFile(path)
		if err != nil {
			return nil, fmt.Errorf("--hosts %s: %w", path, err)
		}
		for _, note := range file.Notes {
			a.warn("%s: %s", path, note)
		}
		targets = append(targets, file.Targets...)
	}
	return remote.Distinct(targets), nil
}

func (a *app) readHostFile(path string) (remote.HostFile, error) {
	if path == "-" {
		return remote.ReadHosts(a.stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return remote.HostFile{}, err
	}
	defer file.Close()
	return remote.ReadHosts(file)
}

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
