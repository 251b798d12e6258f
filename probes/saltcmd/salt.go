// Package saltcmd publishes jobs through a master's own `salt` command,
// so that Salt's access rules and job cache apply.
package saltcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// startLimit is how long salt may take to match a target or to publish a job.
const startLimit = 90 * time.Second

// ErrNotStarted means that salt did not run at all, so that no job was published.
var ErrNotStarted = errors.New("cannot run Salt's own command")

// Salt is the command of one master.
type Salt struct {
	// Program defaults to salt, and ConfigDir to salt's own default.
	Program, ConfigDir string
}

// Job is a function to run on minions.
type Job struct {
	Target   Target
	Function string
	// Args are as on salt's command line, each on one line.
	Args []string
	// Limit is how long returns are waited for once the job is published.
	// salt itself gives up sooner on minions that do not run it.
	Limit time.Duration
}

// Return is one minion's answer. Both parts are outside text.
type Return struct {
	ID    string
	Value json.RawMessage
}

// Match lists the accepted minions that the target may select. It publishes nothing.
func (s Salt) Match(ctx context.Context, target Target) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	var ids []string
	listed := false
	err := s.run(ctx, append([]string{"--preview-target"}, target.arguments()...), func(line []byte) bool {
		listed = listed || line[0] == '[' && json.Unmarshal(line, &ids) == nil
		return listed
	})
	if !listed {
		return nil, err
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}

// Run publishes the job and hands over each return as it comes. A minion that does not return is left out.
// An error means that the job was not seen to be published.
func (s Salt) Run(ctx context.Context, job Job, returned func(Return)) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	limit := time.AfterFunc(startLimit, cancel)
	defer limit.Stop()
	published := false
	arguments := slices.Concat([]string{"--show-jid", "--hide-timeout"}, job.Target.arguments(), []string{job.Function},
		job.Args)
	err := s.run(ctx, arguments, func(line []byte) bool {
		var values map[string]json.RawMessage
		switch {
		case !published && strings.HasPrefix(string(line), "jid: "):
			published = true
			limit.Reset(job.Limit)
		case published && json.Unmarshal(line, &values) == nil:
			for id, value := range values {
				if !strings.HasPrefix(string(value), `"Minion did not return.`) {
					returned(Return{id, value})
				}
			}
		default:
			return false
		}
		return true
	})
	if published {
		return nil
	}
	return err
}

// Ping tells which of the target's minions answer test.ping within the limit.
func (s Salt) Ping(ctx context.Context, target Target, limit time.Duration) (map[string]bool, error) {
	answered := map[string]bool{}
	err := s.Run(ctx, Job{Target: target, Function: "test.ping", Limit: limit}, func(r Return) {
		answered[r.ID] = true
	})
	return answered, cmp.Or(ctx.Err(), err)
}

// run always returns why salt might have failed: its exit code is no guide, since it also reflects the minions'.
// The arguments go through standard input, where their size has no limit. So must the options, which salt then resets.
func (s Salt) run(ctx context.Context, arguments []string, understood func(line []byte) bool) error {
	options := []string{"--out=json", "--out-indent=-1", "--no-color"}
	if s.ConfigDir != "" {
		options = append(options, "--config-dir="+s.ConfigDir)
	}
	cmd := exec.CommandContext(ctx, cmp.Or(s.Program, "salt"), "--args-stdin")
	var said, complained remark
	stdout := &lines{each: func(line []byte) {
		if !understood(line) {
			said.note(line)
		}
	}}
	stderr := &lines{each: complained.note}
	cmd.Stdin = strings.NewReader(strings.Join(append(options, arguments...), "\n") + "\n")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "PYTHONUNBUFFERED=1"), stdout, stderr
	cmd.WaitDelay = time.Second
	Detach(cmd)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	_ = cmd.Wait()
	stdout.flush()
	stderr.flush()
	if ctx.Err() != nil {
		return errors.New("salt did not get through to the master in time")
	}
	return fmt.Errorf("salt failed: %s", cmp.Or(string(said), string(complained), cmd.ProcessState.String()))
}
