//go:build linux

package hard

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/e2e/lab"
)

// tap stands between the stand-in's bus and its newest subscriber, so that a test can add events of its own.
type tap struct {
	mu         sync.Mutex
	subscriber net.Conn
	joined     int
}

func (r *rig) tapBus() *tap {
	pub, p := busOf(r.configDir).Pub, new(tap)
	must(r.T, os.Rename(pub, pub+"~"))
	listen(r.T, "unix", pub, func(subscriber net.Conn) {
		source, err := net.Dial("unix", pub+"~")
		if err != nil {
			return
		}
		defer source.Close()
		p.mu.Lock()
		p.subscriber, p.joined = subscriber, p.joined+1
		p.mu.Unlock()
		var frame msgpack.RawMessage
		for frames := msgpack.NewDecoder(source); err == nil && frames.Decode(&frame) == nil; {
			p.mu.Lock()
			_, err = subscriber.Write(frame)
			p.mu.Unlock()
		}
	})
	return p
}

func (p *tap) send(t *testing.T, frames []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	must(t, p.subscriber.SetWriteDeadline(time.Now().Add(lab.Patience)))
	_, err := p.subscriber.Write(frames)
	must(t, err)
}

func (p *tap) subscriptions() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.joined
}

func TestAHugeEventAndAFloodOfEvents(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, calm)
		tap, watch := r.tapBus(), r.start("watch")
		watch.await("web01 is")
		lab.Eventually(t, "watch has subscribed", func() bool { return tap.subscriptions() > 0 })
		before := megabytes(t, watch.Process.Pid, "VmHWM")

		tap.send(t, event("salt/job/1/ret/web01", map[string]any{"return": make([]byte, 100<<20)}))
		// Each batch is 100 events, a tenth of which bear on the link.
		batch := bytes.Repeat(event("salt/job/2/ret/web01", map[string]any{"return": strings.Repeat("x", 200)}), 90)
		for _, tag := range []string{"__master_disconnected", "__master_connected"} {
			batch = append(batch, bytes.Repeat(event(tag, map[string]any{"master": r.demo.Masters[2].Name}), 5)...)
		}
		for sent, tick := 0, time.Tick(10*time.Millisecond); sent < lab.Pick(50_000, 600_000); sent += 100 {
			<-tick
			tap.send(t, batch)
		}
		grown := megabytes(t, watch.Process.Pid, "VmHWM") - before
		if t.Logf("its peak grew by %.1f MB", grown); grown > 30 || tap.subscriptions() != 1 {
			t.Errorf("it grew by %.1f MB, and subscribed %d times", grown, tap.subscriptions())
		}

		told := len(watch.said())
		r.want(r.act("failover", "--yes"), 0)
		lab.Eventually(t, "watch has told of the failover", func() bool {
			return strings.Contains(watch.said()[told:], r.demo.Masters[1].Name)
		})
		watch.stop()
	})
}

func TestAMinionThatRestartsInALoop(t *testing.T) {
	isolated(t, func() {
		r := onStandIns(t, nil)
		watch := r.start("watch")
		watch.await("web01 is ok")
		descriptors := func() int {
			open, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", watch.Process.Pid))
			return len(open)
		}
		before, restarts := descriptors(), lab.Pick(20, 500)
		for range restarts {
			must(t, r.minion.Start())
			check := r.start("check")
			r.master()
			r.minion.Kill()
			if _ = check.Wait(); check.ProcessState.ExitCode() < 0 || !strings.Contains(check.said(), "web01") {
				t.Fatalf("a check during the loop: %v\n%s", check.ProcessState, check.said())
			}
		}
		watch.await("web01 is critical")
		r.want(r.run("failover", "--yes"), 1)
		must(t, r.minion.Start())
		on := r.demo.Masters[r.master()]
		lab.Eventually(t, "watch has seen the minion return", func() bool {
			verdicts := regexp.MustCompile(`web01 is (\w+)`).FindAllStringSubmatch(watch.said(), -1)
			return verdicts[len(verdicts)-1][1] == "ok" || verdicts[len(verdicts)-1][1] == "warning"
		})
		// At its first verdict it had not yet opened all that it keeps. A leak would be one or more for each start.
		lab.Eventually(t, "watch has leaked no descriptor", func() bool { return descriptors() < before+10 })
		watch.stop()

		var history struct{ Events []struct{ Kind, To string } }
		r.decode(r.run("history", "--json"), &history)
		kinds := map[string]int{}
		for _, event := range history.Events {
			kinds[event.Kind]++
		}
		if kinds["started"] != restarts+2 || kinds["failover"] != 0 {
			t.Errorf("after %d starts, all on %s, the history has %v", restarts+2, on.Name, kinds)
		}
	})
}

// Every command pays for the initialisers of every package. Bytes, unlike time, do not depend on the machine's load.
func TestStartUpAllocatesLittle(t *testing.T) {
	isolated(t, func() {
		r := onConfig(t, nil)
		cmd := r.command("--version")
		cmd.Env = []string{"GODEBUG=inittrace=1"}
		trace, total := r.finish(cmd).Stderr, 0
		for _, match := range regexp.MustCompile(`(\d+) bytes`).FindAllStringSubmatch(trace, -1) {
			size, _ := strconv.Atoi(match[1])
			total += size
		}
		if total == 0 || total > 1_500_000 {
			t.Errorf("the initialisers allocate %d bytes:\n%s", total,
				strings.Join(regexp.MustCompile(`.* \d{5,} bytes`).FindAllString(trace, -1), "\n"))
		}
	})
}
