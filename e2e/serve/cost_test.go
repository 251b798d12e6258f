//go:build linux

package serve

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
	"saltlink/probes/master"
)

// proberVariable turns the test binary into a prober, which a test starts on a host of its lab.
const proberVariable = "SALTLINK_TEST_PROBES"

func prober(orders string) {
	var (
		target          master.Target
		depth           master.Depth
		count, answered int
	)
	if _, err := fmt.Sscan(orders, &target.Host, &target.Transport, &depth, &count); err != nil {
		panic(err)
	}
	for range count {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		if master.Probe(ctx, target, depth).Answered {
			answered++
		}
		cancel()
	}
	fmt.Print(answered)
}

// answersAll tells whether the first master answers so many probes from the minion's host.
func answersAll(t *testing.T, l *lab.Lab, depth master.Depth, count int) bool {
	t.Helper()
	cmd := l.Minion.Host.Command(os.Args[0])
	cmd.Env = append(os.Environ(),
		fmt.Sprintf("%s=%s %s %s %d", proberVariable, l.Masters[0].Address, l.Spec.Transport, depth, count))
	output, err := cmd.Output()
	must(t, err)
	return string(output) == fmt.Sprint(count)
}

func compareCosts(t *testing.T, l *lab.Lab) {
	if greeting, ping := cost(t, l, master.Greeting, 3000), cost(t, l, master.Ping, 1000); greeting >= ping {
		t.Error("a greeting is no cheaper than a ping")
	}
}

// cost is the processor time of all the master's processes for one probe.
func cost(t *testing.T, l *lab.Lab, depth master.Depth, count int) time.Duration {
	t.Helper()
	pids := lab.Family(l.Masters[0].Pid())
	held := func() (memory float64, open int) {
		for _, pid := range pids {
			memory, open = memory+megabytes(t, pid, "RssAnon"), open+descriptors(t, pid)
		}
		return memory, open
	}
	memory, open := held()
	logged, before := len(l.Masters[0].Log()), lab.CPUTime(pids...)
	if !answersAll(t, l, depth, count) {
		t.Fatalf("not every %s was answered", depth)
	}
	each := (lab.CPUTime(pids...) - before) / time.Duration(count)
	memoryAfter, openAfter := held()
	logged = len(l.Masters[0].Log()) - logged
	t.Logf("a %s costs %.2f ms; %d of them left %.1f MB, %d descriptors and %d bytes of log", depth,
		each.Seconds()*1000, count, memoryAfter-memory, openAfter-open, logged)
	if depth == master.Greeting && (logged > 0 || openAfter-open > 10) {
		t.Error("greetings leave a trace on the master")
	}
	return each
}

// stallWorkers stops only the master's workers. Where it then still greets, the guard must bear with it for
// --stalled-after.
func stallWorkers(t *testing.T, l *lab.Lab) {
	const patience = 20 * time.Second
	must(t, os.RemoveAll(l.Minion.StateDir))
	s := serve(t, l.Minion, "--guard", "--ping-every", "2s", "--stalled-after", patience.String())
	began := time.Now()
	for _, pid := range slices.DeleteFunc(lab.Family(l.Masters[0].Pid()), func(pid int) bool {
		title, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return !strings.Contains(string(title), "MWorker-")
	}) {
		must(t, syscall.Kill(pid, syscall.SIGSTOP))
	}
	// Before 3008 the workers of a tcp master take the connections themselves.
	wantGreeting := l.Spec.Transport == "zeromq" || l.Spec.Release != lts
	if greets, pings := answersAll(t, l, master.Greeting, 1), answersAll(t, l, master.Ping,
		1); greets != wantGreeting || pings {
		t.Errorf("it greets: %v; it answers a ping: %v", greets, pings)
	}
	s.await("a failover", func(e entry) bool { return isResult(e) && e.Outcome == "succeeded" })
	if took := time.Since(began); wantGreeting && took < patience {
		t.Errorf("a master that greets was left after %v", took)
	}
	l.Masters[1].WaitPing(l.Minion)
	s.stop()
	wantOneAction(t, l.Minion, link.Failover, "in a row unanswered")
}
