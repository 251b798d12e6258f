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
)

// hostFlags name the hosts to reach over ssh, and say how.
type hostFlags struct {
	names, files []string
	ssh, dist    string
	sudo         bool
	timeout      time.Duration
	root         *cobra.Command
}

func (f *hostFlags) add(root *cobra.Command) {
	f.root = root
	flags := root.PersistentFlags()
	flags.StringArrayVarP(&f.names, "host", "H", nil, "a remote `HOST`, in any form that ssh takes; repeatable")
	flags.StringArrayVar(&f.files, "hosts", nil,
		"a `FILE` with a host on each line, or a salt-ssh roster; - is standard input")
	flags.StringVar(&f.ssh, "ssh", "ssh", "the `COMMAND` to run as ssh, such as 'ssh -F lab.conf'")
	flags.BoolVar(&f.sudo, "sudo", false, "run as root on remote hosts, through sudo")
	flags.StringVar(&f.dist, "dist", "", "a `DIR` from make dist, with builds to upload to other platforms")
	flags.DurationVar(&f.timeout, "ssh-timeout", remote.DefaultTimeout, "the `TIME` that a remote host may stay silent")
	_ = root.MarkPersistentFlagDirname("dist")
	_ = root.RegisterFlagCompletionFunc("host", cobra.NoFileCompletions)
}

// given tells whether any remote host is named.
func (f *hostFlags) given() bool { return len(f.names)+len(f.files) > 0 }

// hosts opens the hosts that the flags name. The caller closes them.
func (a *app) hosts(ctx context.Context) ([]link.Host, error) {
	switch {
	case a.remote.given() && a.via.given():
		return nil, usagef("--via-salt cannot be combined with -H or --hosts")
	case a.remote.given():
		return a.sshHosts(ctx)
	case a.remote.sudo:
		return nil, usagef("--sudo is for hosts named with -H or --hosts; here, run saltlink itself with sudo")
	case a.via.given():
		host, err := a.openViaSalt(a.via.target)
		if err != nil {
			return nil, err
		}
		return []link.Host{host}, nil
	default:
		return []link.Host{local.Open(a.localOptions())}, nil
	}
}

func (a *app) sshHosts(ctx context.Context) ([]link.Host, error) {
	targets, err := a.targets()
	if err != nil {
		return nil, usageError{err}
	}
	options, err := a.sshOptions()
	if err != nil {
		return nil, err
	}
	// Once the console is drawn nothing else may write to the terminal. Its fleet view shows uploads itself.
	if console := a.remote.root.CalledAs() != "" && a.drawsConsole(); len(targets) == 1 || !console {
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

func (a *app) sshOptions() (remote.Options, error) {
	here := a.localOptions()
	options := remote.Options{
		Dist: a.remote.dist, Sudo: a.remote.sudo, Timeout: a.remote.timeout,
		ConfigDirs: here.ConfigDirs, StateDir: here.StateDir, ReadOnly: here.ReadOnly,
	}
	var err error
	if options.SSH, err = remote.SplitCommand(a.remote.ssh); err != nil {
		return options, usagef("--ssh: %w", err)
	}
	if options.Timeout < time.Second {
		return options, usagef("--ssh-timeout must be at least 1s")
	}
	if info, err := os.Stat(options.Dist); options.Dist != "" && (err != nil || !info.IsDir()) {
		return options, usagef("--dist: %s is not a directory", options.Dist)
	}
	return options, nil
}

func (a *app) targets() ([]remote.Target, error) {
	var targets []remote.Target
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
