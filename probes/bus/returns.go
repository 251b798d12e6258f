package bus

import (
	"cmp"
	"strings"
	"time"

	"saltlink/internal/list"
	"saltlink/probes/internal/wire"
)

const keptReturns = 256

// Return is a job's return as the job handed it to the daemon, without its arguments and its result.
type Return struct {
	ID, Function string
	// Master is the one that it is meant for, without a port. A scheduled job's goes to whichever is in use.
	Master string
	At     time.Time
}

// Returns lists the latest returns that have passed the bus since that time.
func (c *Client) Returns(since time.Time) []Return {
	if all := c.returns.Load(); all != nil {
		return list.Where(*all, func(r Return) bool { return !r.At.Before(since) })
	}
	return nil
}

// noteReturn is called by the one drain that runs.
func (c *Client) noteReturn(r Return) {
	r.At = time.Now()
	c.returns.Store(new(append(list.Last(c.Returns(r.At.Add(-time.Minute)), keptReturns), r)))
}

// readReturn gives nil for any other request.
func readReturn(r *wire.Reader, tag string) *Return {
	var job Return
	var command, scheduled string
	if strings.HasPrefix(tag, tagRequest) {
		job.Master = tag[strings.LastIndexByte(tag, '/')+1:]
	}
	texts := map[string]*string{"cmd": &command, "jid": &job.ID, "fun": &job.Function, "schedule": &scheduled}
	r.Map(func(key string) {
		if text := texts[key]; text != nil {
			*text = r.Text(maxName)
		}
	})
	// Some releases pass a scheduled job's return over the bus a second time, as a request.
	if command != "_return" || scheduled != "" && job.Master != "" {
		return nil
	}
	job.ID = cmp.Or(scheduled, job.ID) // A scheduled job gets its id from the master.
	return &job
}
