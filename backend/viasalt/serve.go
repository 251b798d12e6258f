package viasalt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/backend/local"
	"saltlink/probes/bus"
	"saltlink/probes/process"
	"saltlink/probes/saltcmd"
)

type server struct {
	minion link.Minion
	// lineage lists the processes that this one descends from, its parent first.
	lineage []int
	// start hands an order to a process that outlives the job.
	start func(call) error
}

// Serve is ServeJob with no options but the version.
//
// Deprecated: Use ServeJob.
func Serve(ctx context.Context, in io.Reader, out io.Writer, version string) error {
	return ServeJob(ctx, in, out, local.Options{Version: version})
}

// ServeJob reads one call, and writes the reply. It is the whole of Command.
// The call names the state directory, and cannot undo a read-only option.
func ServeJob(ctx context.Context, in io.Reader, out io.Writer, options local.Options) error {
	text, err := io.ReadAll(io.LimitReader(in, 2*maxPacked))
	if err != nil {
		return err
	}
	c, err := unpack[call](string(text))
	if err != nil {
		return fmt.Errorf("version %s cannot read the master's request: %w", options.Version, err)
	}
	c.ReadOnly = c.ReadOnly || options.ReadOnly
	options.StateDir, options.ReadOnly = c.StateDir, c.ReadOnly
	if c.Op == opWork {
		options.ConfigDirs = []string{cmp.Or(c.Work.Name, c.Work.ConfigDir)}
	}
	host := local.Open(options)
	defer host.Close()
	lineage := process.Lineage(ctx)
	minion, seen, err := ownMinion(ctx, host, lineage)
	if err != nil {
		return err
	}
	if c.Op == opWork {
		return work(context.WithoutCancel(ctx), minion, c)
	}
	word, err := packFitting(server{minion, lineage, startWorker}.answer(ctx, c, seen))
	if err == nil {
		_, err = fmt.Fprintln(out, word)
	}
	return err
}

// ownMinion picks, of several on the host, the one whose daemon this process descends from.
func ownMinion(ctx context.Context, host *local.Host, lineage []int) (link.Minion, link.Observation, error) {
	minions := host.Minions(ctx)
	for _, minion := range minions {
		seen, _ := minion.Observe(ctx, link.Named)
		if daemon := seen.Process.Daemon; len(minions) == 1 || daemon != nil && slices.Contains(lineage, daemon.PID) {
			return minion, seen, nil
		}
	}
	return nil, link.Observation{}, errors.New("several minions run on the host, and none of them started this job")
}

func (s server) answer(ctx context.Context, c call, seen link.Observation) reply {
	r := reply{ID: seen.Config.Link.ID}
	var err error
	if c.Op == dispatch.Apply || c.Op == opOutcome {
		err = s.attend(ctx, c, seen, &r)
	} else {
		r.Answer, err = dispatch.Perform(ctx, s.minion, c.Question, dispatch.Order{}, dispatch.Stream{})
	}
	if err != nil {
		r.Problem = err.Error()
	}
	r.Now = time.Now()
	return r
}

func packFitting(r reply) (string, error) {
	history, notes, all := &r.History, r.History.Notes, len(r.History.Events)
	for {
		word, err := pack(r)
		if !errors.Is(err, errTooLarge) || len(history.Events) < 2 {
			return word, err
		}
		history.Events = history.Events[len(history.Events)/2:]
		history.Periods = slices.DeleteFunc(history.Periods, func(p link.Period) bool {
			return p.End.Before(history.Events[0].At)
		})
		history.Notes = append(slices.Clip(notes),
			fmt.Sprintf("Only the newest %d of %d events fit a Salt job's return.", len(history.Events), all))
	}
}

const (
	// jobPatience is how long the job may take to return before the action begins all the same.
	jobPatience = 5 * time.Second
	sendLimit   = 50 * time.Second
)

// assignment is what the process that applies an order must know of the job that started it.
type assignment struct {
	ConfigDir string `json:"config_dir"`
	// Name is set where other daemons have that directory too.
	Name     string   `json:"name,omitempty"`
	Programs []string `json:"programs"`
	// Job is the job's process, or 0 where the daemon runs jobs in threads.
	Job int `json:"job"`
	// ReportTo names the master that gave the order, in the ways to try.
	ReportTo []string `json:"report_to"`
}

// startWorker runs this program again, cut loose from the job, which a restart or saltutil.kill_job may end.
func startWorker(c call) error {
	input, err := pack(c)
	if err != nil {
		return err
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(program, Command)
	saltcmd.Detach(cmd)
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	defer stdin.Close()
	_, err = io.WriteString(stdin, input)
	return err
}

// work applies the order, keeps the outcome, and brings it to the master that the minion may just have left.
func work(ctx context.Context, minion link.Minion, c call) error {
	if len(c.Orders) != 1 {
		return errors.New("a worker takes one action")
	}
	o := c.Orders[0]
	awaitJob(ctx, c.Work.Job)
	result := o.apply(ctx, minion)
	receipt, unkept := receiptOf(c.StateDir, o.Token)
	if unkept == nil {
		unkept = receipt.write(*result)
	}
	word, err := pack(reply{Now: time.Now(), Token: o.Token, Answer: dispatch.Answer{Result: result}})
	if err != nil {
		return err
	}
	caller := saltcmd.Caller{Beside: c.Work.Programs, ConfigDir: c.Work.ConfigDir}
	for _, master := range c.Work.ReportTo {
		sending, cancel := context.WithTimeout(ctx, sendLimit)
		err = caller.Fire(sending, master, bus.OutcomeTag, word)
		cancel()
		if err == nil {
			break
		}
	}
	return errors.Join(unkept, err)
}

// awaitJob lets the job return first. One that has lost its master lingers,
// and holds the sockets that it inherited open.
func awaitJob(ctx context.Context, pid int) {
	ctx, cancel := context.WithTimeout(ctx, jobPatience)
	defer cancel()
	for pid != 0 && process.Runs(ctx, pid) && ctx.Err() == nil {
		wait.For(ctx, 20*time.Millisecond)
	}
}
