//go:build linux && soak

package serve

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

const (
	stallTime   = 2 * time.Second
	sampleEvery = 2 * time.Second
	// lossRules drop on arrival, so that the sender's kernel cannot know.
	lossRules = `table inet loss { chain in { type filter hook input priority 0; ` +
		`iif eth0 numgen random mod 100 < 5 counter drop; }; }`
)

// patient is one guarded minion of the soak, with what is counted of it.
type patient struct {
	release      string
	minion       *lab.Minion
	service      *service
	jobs, back   int
	memory, open []float64
}

// TestSoak keeps a minion of each release on a bad but living link for SALTLINK_SOAK. The guard must leave both alone.
func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(os.Getenv("SALTLINK_SOAK"))
	if err != nil {
		t.Fatalf("set SALTLINK_SOAK to a length such as 30m: %v", err)
	}
	l := lab.Start(t, lab.Spec{Minions: []lab.MinionSpec{{}, {OwnHost: true, Stopped: true}}})
	l.Minions[1].StartOn(lts)
	l.Minions[1].WaitAttached()
	patients := []*patient{{release: lab.Newest, minion: l.Minions[0]}, {release: lts, minion: l.Minions[1]}}
	for _, p := range patients {
		p.service = serve(t, p.minion, "--guard", "--listen", "9845", "--textfile", p.minion.Root+"/saltlink.prom")
		p.minion.Host.Run("nft", lossRules)
	}
	l.MasterHost.Run("nft", lossRules)

	ctx, cancel := context.WithTimeout(t.Context(), length)
	var jobs sync.WaitGroup
	defer jobs.Wait()
	defer cancel()
	for _, p := range patients {
		jobs.Go(func() { p.runJobs(ctx, l.Masters[0]) })
	}
	stalls := 0
	for ; ctx.Err() == nil; stalls++ {
		for range 5 + rand.N(10) {
			pause(ctx, sampleEvery+rand.N(time.Second/2))
			for _, p := range patients {
				p.sample(t)
			}
		}
		stall(l.Masters[0], stalls)
	}
	jobs.Wait()
	t.Logf("%v with %d stalls; dropped at the masters: %s", length, stalls, dropped(l.MasterHost))
	for _, p := range patients {
		p.judge(t)
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// stall stops the master and its network in turn.
func stall(master *lab.Master, turn int) {
	begin, end := master.Freeze, master.Thaw
	if turn%2 == 1 {
		begin, end = master.Drop, master.Undrop
	}
	begin()
	time.Sleep(stallTime)
	end()
}

func dropped(host *lab.Host) string {
	_, counter, _ := strings.Cut(host.Run("nft", "list table inet loss"), "counter ")
	return strings.Join(strings.Fields(counter)[:2], " ")
}

func (p *patient) runJobs(ctx context.Context, master *lab.Master) {
	for ; ctx.Err() == nil; pause(ctx, 5*time.Second+rand.N(5*time.Second)) {
		if p.jobs++; master.Ping(p.minion, 30*time.Second) {
			p.back++
		}
	}
}

func (p *patient) sample(t *testing.T) {
	pid := p.service.cmd.Process.Pid
	p.memory, p.open = append(p.memory, megabytes(t, pid, "VmRSS")), append(p.open, float64(descriptors(t, pid)))
}

func (p *patient) judge(t *testing.T) {
	memoryFrom, memoryTo := earlyAndLate(p.memory)
	openFrom, openTo := earlyAndLate(p.open)
	alarms := p.service.logged(func(e entry) bool { return e.Status == "critical" })
	p.service.stop()
	records := decisions(t, p.minion)
	t.Logf("%s: %d decisions, %d critical verdicts, %d of %d jobs back, %.1f to %.1f MB (most %.1f), %.0f to %.0f "+
		"descriptors",
		p.release, len(records), len(alarms), p.back, p.jobs, memoryFrom, memoryTo, slices.Max(p.memory), openFrom,
		openTo)
	if len(records) > 0 || p.minion.Starts() != 1 {
		t.Errorf("%s was not left alone: %d start events, and %+v", p.release, p.minion.Starts(), records)
	}
	if p.back < p.jobs*9/10 {
		t.Errorf("%s: too few jobs came back for the connection to count as alive", p.release)
	}
	if memoryTo > memoryFrom*1.1 || slices.Max(p.memory) > 40 || openTo > openFrom+1 {
		t.Errorf("%s: memory or descriptors did not stay flat", p.release)
	}
}

// earlyAndLate are the medians of the second sixth of the samples, by when the process has warmed up, and of the last.
func earlyAndLate(samples []float64) (early, late float64) {
	sixth := max(1, len(samples)/6)
	median := func(part []float64) float64 { return slices.Sorted(slices.Values(part))[len(part)/2] }
	return median(samples[sixth : 2*sixth]), median(samples[len(samples)-sixth:])
}
