package viasalt

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"saltlink/backend/attach"
	"saltlink/backend/link"
)

// attend starts this minion's order, or tells what became of it. Whichever job claims the token first decides:
// the order itself, or a question about it, which then withdraws it.
func (s server) attend(c call, seen link.Observation, r *reply) error {
	o, found := ownOrder(c.Orders, seen)
	if !found {
		return errors.New("the job holds no action for this minion")
	}
	r.Token = o.Token
	receipt, err := receiptOf(c.StateDir, o.Token)
	if err == nil {
		err = receipt.claim()
	}
	var refusal string
	switch {
	case errors.Is(err, fs.ErrExist):
		r.Result, err = receipt.read()
		return err
	case err != nil && c.Op == opOutcome:
		return err
	case err != nil:
		r.Result = new(o.Plan.Result(link.Refused, fmt.Sprintf("The minion cannot keep a record of the action: %v.", err)))
		return nil
	case c.Op == opOutcome:
		refusal = "The job did not reach the minion, and is now withdrawn."
	case time.Now().After(o.Expires):
		refusal = "The job reached the minion too late."
	default:
		c.Op, c.Orders, c.Work = opWork, []order{o}, assign(seen, s.lineage)
		if err = s.start(c); err == nil {
			r.WillSend = len(c.Work.ReportTo) > 0
			return nil
		}
		refusal = fmt.Sprintf("The action could not be started: %v.", err)
	}
	r.Result = new(o.Plan.Result(link.Refused, refusal))
	_ = receipt.write(*r.Result) // The claim alone keeps the order from running.
	return nil
}

// ownOrder goes by the id, or by the daemon where only Salt itself could tell the id.
func ownOrder(orders []order, seen link.Observation) (order, bool) {
	id, daemon := seen.Config.Link.ID, seen.Process.Daemon
	index := slices.IndexFunc(orders, func(o order) bool {
		return o.Plan.ID == id && (id != "" || daemon != nil && o.Plan.PID == daemon.PID)
	})
	if index < 0 {
		return order{}, false
	}
	return orders[index], true
}

// assign notes where the job came from: a minion with one link can have had it from no other master.
// One with several stays on them all, and can be asked.
func assign(seen link.Observation, lineage []int) assignment {
	a := assignment{ConfigDir: seen.Config.Dir}
	// Any user can name a process salt-minion. Only one that this job descends from may tell which salt-call to run.
	if daemon := seen.Process.Daemon; daemon != nil && slices.Contains(lineage, daemon.PID) {
		a.Programs = daemon.Programs
		if daemon.PID != lineage[0] {
			a.Job = lineage[0]
		}
	}
	if links := attach.Of(seen).Links; len(links) == 1 && seen.Mode() == link.ModeFailover {
		a.ReportTo = []string{links[0].Request.String(), links[0].Name}
	}
	return a
}
