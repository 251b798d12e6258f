// Package saltcmd publishes jobs through a master's own `salt` command,
// so that Salt's access rules and job cache apply.
package saltcmd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

const (
	// maxLine is several times Salt's default limit on an event, which a return has to fit.
	maxLine   = 4 << 20
	maxRemark = 300
)

// lines cuts output into lines. It drops those that are blank or too long,
// so that one minion's flood costs no other its return.
type lines struct {
	each     func([]byte)
	partial  []byte
	overlong bool
}

func (l *lines) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if l.overlong = l.overlong || len(l.partial)+len(piece) > maxLine; !l.overlong {
			l.partial = append(l.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			l.flush()
		}
	}
	return len(data), nil
}

func (l *lines) flush() {
	if line := bytes.TrimSpace(l.partial); len(line) > 0 && !l.overlong {
		l.each(line)
	}
	l.partial, l.overlong = nil, false
}

// remark is the last thing that salt said, which after a traceback is the cause.
type remark string

func (r *remark) note(line []byte) {
	text := strings.Trim(string(line[:min(len(line), maxRemark)]), `"`)
	if text != "{}" && text != "ERROR: No return received" {
		*r = remark(text)
	}
}

// Caller is the `salt-call` command of one minion.
type Caller struct {
	// Beside are paths of the daemon's own programs, near which salt-call is looked for before the PATH.
	Beside    []string
	ConfigDir string
}

// Fire signs in at the master, which need not be the one that the daemon is on, and puts an event on its bus.
func (c Caller) Fire(ctx context.Context, master, tag, data string) error {
	cmd := exec.CommandContext(ctx, c.program(), "--config-dir="+c.ConfigDir, "--master="+master,
		"--log-file-level=quiet", "--retcode-passthrough", "event.fire_master", data, tag)
	var complained remark
	stderr := &lines{each: complained.note}
	cmd.Stderr, cmd.WaitDelay = stderr, time.Second
	if err := cmd.Run(); err != nil {
		stderr.flush()
		return fmt.Errorf("salt-call: %s", cmp.Or(string(complained), err.Error()))
	}
	return nil
}

// program also looks one folder up, where Salt for Windows keeps its commands above the interpreter.
func (c Caller) program() string {
	for _, up := range []string{".", ".."} {
		for _, program := range c.Beside {
			if path, err := exec.LookPath(filepath.Join(filepath.Dir(program), up, "salt-call")); err == nil {
				return path
			}
		}
	}
	return "salt-call"
}
