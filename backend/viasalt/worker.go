package viasalt

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/process"
	"saltlink/probes/saltcmd"
)

const (
	// jobPatience is how long the job may take to return before the action begins all the same.
	jobPatience = 5 * time.Second
	sendLimit = 50 * time.Second
)

// assignment is what the process that applies an order must know of the job that started it.
type assignment struct {
	ConfigDir string   `json:"config_dir"`
	Programs  []string `json:"programs"`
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
