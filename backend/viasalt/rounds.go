package viasalt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/internal/wait"
	"saltlink/backend/link"
	"saltlink/probes/saltcmd"
)

const (
	// gather is how long a question waits for others to share its job.
	gather = 60 * time.Millisecond
	// spacing is the least time between two jobs of one kind.
	spacing = time.Second
	// sweep is how many minions must want the same look for the job to go to all:
	// the caller is then working through the list.
	sweep = 8
	// shelfLife is how long after such a job its answers wait to be collected.
	shelfLife = 5 * time.Second
	jobLimit  = 2 * time.Minute
	pingLimit = 3 * time.Second
)

// ErrNoReturn is why nothing is known of a minion that is down, deaf, or on another master.
var ErrNoReturn = errors.New("the minion did not return the Salt job: it is down, cut off, or on another master")

type rounds struct {
	mu sync.Mutex
	// gathering holds the rounds that have not been published,
	// and swept those that went to minions that had not asked yet.
	gathering, swept map[string]*round
	published        map[dispatch.Op]time.Time
}

// round is one job.
type round struct {
	call
	slots map[string]*slot
}

// slot is one minion's answer in a round. Its fields may be read once done is closed.
type slot struct {
	done  chan struct{}
	taken bool
	sign
}

// join returns nil once the host is closed.
func (h *Host) join(id string, q dispatch.Question, orders []order) *slot {
	encoded, _ := json.Marshal(q) // A question holds nothing that fails to encode.
	key, all := string(encoded), &h.rounds
	all.mu.Lock()
	defer all.mu.Unlock()
	if h.life.Err() != nil {
		return nil
	}
	if r := all.swept[key]; r != nil && !r.slots[id].taken {
		r.slots[id].taken = true
		return r.slots[id]
	}
	r := all.gathering[key]
	if r == nil {
		r = &round{call{Question: q, StateDir: h.options.StateDir, ReadOnly: h.options.ReadOnly}, map[string]*slot{}}
		all.gathering[key] = r
		delay := max(gather, spacing-time.Since(all.published[q.Op]))
		h.work.Go(func() { h.conduct(key, r, delay) })
	}
	r.Orders = append(r.Orders, orders...)
	r.slots[id] = cmp.Or(r.slots[id], &slot{done: make(chan struct{}), taken: true})
	return r.slots[id]
}

func (h *Host) conduct(key string, r *round, delay time.Duration) {
	all := &h.rounds
	wait.For(h.life, delay)
	everyone, _ := h.Matched(h.life) // They are listed by now, or nobody could have asked.
	all.mu.Lock()
	delete(all.gathering, key)
	all.published[r.Op] = time.Now()
	swept := len(r.slots) >= sweep && harmless(r.Question)
	if swept {
		all.swept[key] = r
		for _, minion := range everyone {
			r.slots[minion.id] = cmp.Or(r.slots[minion.id], &slot{done: make(chan struct{})})
		}
	}
	all.mu.Unlock()
	h.publish(r)
	if swept {
		wait.For(h.life, shelfLife)
		all.mu.Lock()
		defer all.mu.Unlock()
		maps.DeleteFunc(all.swept, func(_ string, other *round) bool { return other == r })
	}
}

// harmless tells whether the question may be put to a minion that nobody asked about.
// A rehearsal costs each master a sign-in.
func harmless(q dispatch.Question) bool {
	return q.Depth != link.Deep && (q.Op == dispatch.Check || q.Op == dispatch.History || q.Op == dispatch.Observe)
}

// publish fills every slot, each as soon as its minion returns.
func (h *Host) publish(r *round) {
	open := maps.Clone(r.slots)
	job, err := h.job(r.call, slices.Sorted(maps.Keys(open)))
	if err == nil {
		err = h.salt.Run(h.life, job, func(returned saltcmd.Return) {
			if s := open[returned.ID]; s != nil {
				if delete(open, returned.ID); r.Op != opPing {
					s.reply, s.err = readReturn(returned, h.options.Program)
				}
				close(s.done)
			}
		})
	}
	for _, s := range open {
		s.err = cmp.Or(err, ErrNoReturn)
		close(s.done)
	}
}

const (
	maxRemark = 200
	// exitUsage is the exit code of a saltlink that does not know the command.
	exitUsage = 64
)

// job runs saltlink without a shell, and with a command line that never varies: the call goes through standard input.
func (h *Host) job(c call, ids []string) (saltcmd.Job, error) {
	if c.Op == opPing {
		return saltcmd.Job{Target: h.target.Among(ids), Function: "test.ping", Limit: pingLimit}, nil
	}
	input, err := pack(c)
	if err != nil {
		return saltcmd.Job{}, fmt.Errorf("%w: %w", saltcmd.ErrNotStarted, err)
	}
	command, err := json.Marshal([]string{h.options.Program, Command})
	return saltcmd.Job{Target: h.target.Among(ids), Function: "cmd.run_all", Limit: jobLimit, Args: []string{
		string(command), "stdin=" + input, "python_shell=False", "output_loglevel=quiet", "ignore_retcode=True",
		fmt.Sprint("timeout=", jobLimit.Seconds()),
	}}, err
}

func readReturn(returned saltcmd.Return, program string) (reply, error) {
	var complaint string
	if json.Unmarshal(returned.Value, &complaint) == nil {
		return reply{}, complaintOf(complaint, program)
	}
	var ran struct {
		Retcode        *int
		Stdout, Stderr string
	}
	switch err := json.Unmarshal(returned.Value, &ran); {
	case err != nil || ran.Retcode == nil:
		return reply{}, errors.New("the job returned something else than a command's output")
	case *ran.Retcode == exitUsage:
		return reply{}, errors.New("its saltlink is too old to be run through Salt")
	case *ran.Retcode != 0:
		return reply{}, fmt.Errorf("saltlink ended there with code %d: %s",
			*ran.Retcode, brief(ran.Stderr+" "+ran.Stdout))
	}
	return readReply(returned.ID, ran.Stdout)
}

func readReply(id, text string) (reply, error) {
	r, err := unpack[reply](text)
	r = link.Scrub(r)
	switch {
	case err != nil:
		return reply{}, fmt.Errorf("its answer cannot be read: %s", brief(err.Error()))
	case r.Problem != "":
		return reply{}, errors.New(brief(r.Problem))
	case r.ID != "" && r.ID != link.Clean(id):
		return reply{}, fmt.Errorf(
			"saltlink found the minion %s there instead: its id may have changed", brief(r.ID))
	}
	return r, nil
}

// complaintOf quotes only the reason why a command could not be run.
// Before it Salt puts the minion's whole environment.
func complaintOf(complaint, program string) error {
	if !strings.Contains(complaint, "Unable to run command") {
		return fmt.Errorf("the job failed: %s", brief(complaint))
	}
	const marker = "reason: "
	reason := "no reason was given"
	if at := strings.LastIndex(complaint, marker); at >= 0 {
		reason = complaint[at+len(marker):]
	}
	if strings.Contains(reason, "[Errno 2]") || strings.Contains(reason, "[WinError 2]") ||
		strings.Contains(complaint, "command not found") {
		return fmt.Errorf("saltlink is not installed there: the minion finds no %s", program)
	}
	return fmt.Errorf("the minion cannot run %s: %s", program, brief(reason))
}

func brief(text string) string {
	if text = link.Clean(strings.TrimSpace(text)); len(text) > maxRemark {
		return strings.ToValidUTF8(text[:maxRemark], "") + "..."
	}
	return text
}
