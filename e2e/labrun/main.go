//go:build linux

// Labrun starts a lab of real Salt to try saltlink on by hand, and removes it on Ctrl-C or after --for.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"saltlink/e2e/lab"
)

type flags struct {
	spec                         lab.Spec
	minion                       lab.MinionSpec
	masters, minions             int
	minionOptions, masterOptions []string
	pending, rejected, foreign   int
	lifetime                     time.Duration
}

func main() {
	f := parseFlags()
	owner := &owner{}
	defer owner.cleanUp()
	started := time.Now()
	l := lab.Start(owner, f.labSpec(owner))
	describe(l)
	fmt.Printf("ready after %v; pid %d\n", time.Since(started).Round(100*time.Millisecond), os.Getpid())

	if pflag.NArg() > 0 {
		runCommand(owner, l, f.lifetime, pflag.Args())
		return
	}
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	select {
	case <-stop:
	case <-time.After(f.lifetime):
	}
}

func parseFlags() *flags {
	f := &flags{}
	pflag.StringVar(&f.spec.Release, "release", lab.Newest, "Salt release")
	pflag.StringVar(&f.spec.Transport, "transport", "zeromq", "zeromq, tcp or ws")
	pflag.StringVar((*string)(&f.spec.Addressing), "by", "name", "how masters are named: name, ipv4, ipv6 or port")
	pflag.StringVar((*string)(&f.minion.Mode), "mode", "failover", "failover, single or active-active")
	pflag.IntVar(&f.masters, "masters", 2, "number of masters")
	pflag.IntVar(&f.minions, "minions", 1, "number of minions")
	pflag.BoolVar(&f.minion.OwnHost, "own-hosts", false, "give each minion its own namespace")
	pflag.BoolVar(&f.minion.WindowsCheck, "windows-check", false, "use a private win_status.py as the alive check")
	pflag.BoolVar(&f.minion.NoWait, "no-wait", false, "do not wait for the minions to answer")
	pflag.StringArrayVar(&f.minionOptions, "minion", nil,
		"a minion option as `YAML`, such as 'log_level: info'; repeatable")
	pflag.StringArrayVar(&f.masterOptions, "master", nil, "an option of every master as `YAML`; repeatable")
	pflag.IntVar(&f.pending, "pending", 0, "master `N` has the minions' keys pending")
	pflag.IntVar(&f.rejected, "rejected", 0, "master `N` has rejected the minions' keys")
	pflag.IntVar(&f.foreign, "foreign", 0, "master `N` has another key pair")
	pflag.DurationVar(&f.lifetime, "for", 5*time.Minute, "how long the lab lasts at most")
	pflag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: labrun [FLAG...] [-- COMMAND...]\n\nCOMMAND runs on the first minion's host, "+
			"and the lab ends with it.\n\n%s",
			pflag.CommandLine.FlagUsages())
	}
	pflag.Parse()
	return f
}

func (f *flags) labSpec(t lab.T) lab.Spec {
	spec := f.spec
	for n := 1; n <= f.masters; n++ {
		master := lab.MasterSpec{Options: parseOptions(t, f.masterOptions), ForeignKey: n == f.foreign}
		switch n {
		case f.pending:
			master.Key = lab.Pending
		case f.rejected:
			master.Key = lab.Rejected
		}
		spec.Masters = append(spec.Masters, master)
	}
	if f.minion.Mode == lab.Failover {
		f.minionOptions = slices.Insert(f.minionOptions, 0, "master_alive_interval: 30")
	}
	f.minion.Options = parseOptions(t, f.minionOptions)
	for range f.minions {
		spec.Minions = append(spec.Minions, f.minion)
	}
	return spec
}

func parseOptions(t lab.T, lines []string) lab.Options {
	options := lab.Options{}
	for _, line := range lines {
		var parsed map[string]any
		if err := yaml.Unmarshal([]byte(line), &parsed); err != nil {
			t.Fatalf("option %q: %v", line, err)
		}
		for name, value := range parsed {
			options[name] = value
		}
	}
	return options
}

func describe(l *lab.Lab) {
	for _, m := range l.Masters {
		fmt.Printf("master %s (%s)  pid %d  namespace %s  -c %s\n", m.Entry, m.Address, m.Pid(), m.Host.Namespace,
			m.ConfigDir)
	}
	for _, m := range l.Minions {
		fmt.Printf("minion %s (%s)  pid %d  namespace %s  -c %s\n", m.ID, m.Host.IPv4, m.Pid(), m.Host.Namespace,
			m.ConfigDir)
	}
	fmt.Printf("log:    %s\n", l.Minion.LogFile)
	fmt.Printf("look:   ip netns exec %s bin/saltlink --state-dir %s check\n", l.Minion.Host.Namespace,
		l.Minion.StateDir)
	fmt.Printf("ping:   ip netns exec %s %s -c %s %s test.ping\n",
		l.MasterHost.Namespace, l.Program("salt"), l.Masters[0].ConfigDir, l.Minion.ID)
	fmt.Printf("freeze: kill -STOP -- -%d\n", l.Masters[0].Pid())
}

func runCommand(t lab.T, l *lab.Lab, lifetime time.Duration, args []string) {
	cmd := l.Minion.Host.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Env = append(os.Environ(), "LAB_DIR="+l.Dir, "LAB_CONFIG="+l.Minion.ConfigDir,
		"LAB_MASTERS="+l.MasterHost.Namespace, "LAB_SALT="+l.Program("salt"))
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v", err)
	}
	defer time.AfterFunc(lifetime, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v", args[0], err)
	}
}
