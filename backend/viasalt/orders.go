package viasalt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/files"
	"saltlink/backend/link"
	"saltlink/internal/list"
)

// attend starts this minion's order, or tells what became of it. Whichever job claims the token first decides:
// the order itself, or a question about it, which then withdraws it.
func (s server) attend(ctx context.Context, c call, seen link.Observation, r *reply) error {
	o, found := ownOrder(c.Orders, seen)
	if !found {
		return errors.New("the job holds no action for this minion")
	}
	r.Token = o.Token
	// The history names the person behind root by this variable, which the worker inherits.
	_ = os.Setenv("SUDO_USER", o.Who)
	receipt, err := receiptOf(c.StateDir, o.Token)
	if err == nil {
		err = receipt.claim()
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		r.Result, err = receipt.read()
		return err
	case err != nil && c.Op == opOutcome:
		return err
	case err != nil:
		r.Result = o.refuse("The minion cannot keep a record of the action: %v.", err).apply(ctx, s.minion)
		return nil
	case c.ReadOnly || o.Plan.Unconsented(o.Consent) != nil: // The minion refuses it, so it needs no worker.
	case c.Op == opOutcome:
		o = o.refuse("The job did not reach the minion, and is now withdrawn.")
	case time.Now().After(o.Expires):
		o = o.refuse("The job reached the minion too late.")
	default:
		c.Op, c.Orders, c.Work = opWork, []order{o}, assign(seen, s.lineage)
		if err = s.start(c); err == nil {
			r.WillSend = len(c.Work.ReportTo) > 0
			return nil
		}
		o = o.refuse("The action could not be started: %v.", err)
	}
	r.Result = o.apply(ctx, s.minion)
	_ = receipt.write(*r.Result) // The claim alone keeps the order from running.
	return nil
}

func (o order) refuse(format string, args ...any) order {
	o.Order = o.Refused(&link.Refusal{Reason: fmt.Sprintf(format, args...)})
	return o
}

func (o order) apply(ctx context.Context, minion link.Minion) *link.Result {
	answer, _ := dispatch.Perform(ctx, minion, dispatch.Question{Op: dispatch.Apply}, o.Order, dispatch.Stream{})
	return answer.Result
}

// ownOrder goes by the id, or by the daemon where only Salt itself could tell the id.
func ownOrder(orders []order, seen link.Observation) (order, bool) {
	id, daemon := seen.Config.Link.ID, seen.Process.Daemon
	return list.Find(orders, func(o order) bool {
		return o.Plan.ID == id && (id != "" || daemon != nil && o.Plan.PID == daemon.PID)
	})
}

// assign notes where the job came from: a minion with one link can have had it from no other master.
// One with several stays on them all, and can be asked.
func assign(seen link.Observation, lineage []int) assignment {
	a := assignment{ConfigDir: seen.Config.Dir, Name: seen.Target.Name}
	// Any user can name a process salt-minion. Only one that this job descends from may tell which salt-call to run.
	if daemon := seen.Process.Daemon; daemon != nil && slices.Contains(lineage, daemon.PID) {
		a.Programs = daemon.Programs
		if daemon.PID != lineage[0] {
			a.Job = lineage[0]
		}
	}
	// salt-call cannot speak for a proxy.
	links := attach.Of(seen).Links
	if len(links) == 1 && seen.Mode() == link.ModeFailover && seen.Config.Daemon.ProxyID == "" {
		a.ReportTo = []string{links[0].Request.String(), links[0].Name}
	}
	return a
}

// receiptLife is far longer than an order is valid. The history keeps the outcome for good.
const receiptLife = 24 * time.Hour

var validToken = regexp.MustCompile(`^[A-Z2-7]{16,64}$`)

// receipt is the file that shows an order to have been taken. It is empty until the outcome is known.
type receipt string

func receiptOf(stateDir, token string) (receipt, error) {
	if !validToken.MatchString(token) {
		return "", errors.New("the action's token is malformed")
	}
	dir, err := files.Private(stateDir, "jobs")
	return receipt(filepath.Join(dir, token)), err
}

// claim fails with fs.ErrExist for all but the first to try. It also clears old receipts away.
func (r receipt) claim() error {
	dir := filepath.Dir(string(r))
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > receiptLife {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	file, err := os.OpenFile(string(r), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (r receipt) write(result link.Result) error {
	return files.Replace(string(r), func(file *os.File) error { return json.NewEncoder(file).Encode(result) })
}

// read returns nil while the action runs.
func (r receipt) read() (*link.Result, error) {
	data, err := os.ReadFile(string(r))
	if err != nil || len(data) == 0 {
		return nil, err
	}
	result := new(link.Result)
	return result, json.Unmarshal(data, result)
}
