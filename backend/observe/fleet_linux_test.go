//go:build soak

package observe

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
	"saltlink/e2e/lab"
	"saltlink/probes/master"
)

const (
	fleetSize = 5000
	// The guards start within fleetStart, and are then measured for fleetRun.
	fleetStart, fleetRun = 60 * time.Second, 60 * time.Second
	// fleetVariable holds the minion's config directory in the process that runs the guards.
	fleetVariable = "SALTLINK_TEST_FLEET"
)

// TestWhatAFleetOfGuardsCostsItsMasters takes the worst case: no job or heartbeat spares a probe.
func TestWhatAFleetOfGuardsCostsItsMasters(t *testing.T) {
	if dir := os.Getenv(fleetVariable); dir != "" {
		runFleet(t, dir)
		return
	}
	setups := []lab.Setup{lab.OldZeroMQ, lab.NewZeroMQ, "3006.29-tcp", lab.NewTCP}
	lab.OnSetups(t, setups[:1], setups, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, spec)
		// All guards share one address, whose ports would otherwise run out.
		l.Minion.Host.Run("sysctl", "-w", "net.ipv4.tcp_max_tw_buckets=0")
		fleet := l.Minion.Host.Command(os.Args[0], "-test.run", "^TestWhatAFleetOfGuardsCostsItsMasters$")
		fleet.Env, fleet.Stderr = append(os.Environ(), fleetVariable+"="+l.Minion.ConfigDir), os.Stderr
		output, err := fleet.StdoutPipe()
		if err != nil || fleet.Start() != nil {
			t.Fatal("the guards did not start: ", err)
		}
		lines := bufio.NewScanner(output)
		used := func() (each []time.Duration) {
			lines.Scan()
			t.Log(lines.Text())
			for _, master := range l.Masters {
				each = append(each, lab.CPUTime(lab.Family(master.Pid())...))
			}
			return each
		}
		before, after := used(), used()
		for lines.Scan() {
			t.Log(lines.Text())
		}
		if err := fleet.Wait(); err != nil {
			t.Error(err)
		}
		for i, most := range []float64{5, 1} {
			share := 100 * (after[i] - before[i]).Seconds() / fleetRun.Seconds() / (fleetSize / 1000)
			if t.Logf("%s: %.2f%% of a core for each 1,000 guards", l.Masters[i].ID, share); share > most {
				t.Errorf("that is more than %v%%", most)
			}
		}
		l.Masters[0].WaitPing(l.Minion)
	})
}

// runFleet gives each guard one real look at the minion, and from then on the watch's own timetable and probes.
// It leaves out what no process of a master sees: reading the host, asking the daemon's loop, and keepalive probes.
func runFleet(t *testing.T, configDir string) {
	timeline := history.Open(history.Options{StateDir: t.TempDir()})
	first := New(Place{ConfigDir: configDir}, timeline)
	first.Look(t.Context(), link.Named)
	pace := FleetPace().For(fleetSize)
	pace.Sockets *= 8 // Looking at the timetable sends nothing, and so many guards must share this machine.
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	guards := make([]*watcher, fleetSize)
	for n := range guards {
		w := newWatcher(New(first.place, timeline), pace)
		w.seen, w.Observer.attachment = first.facts(), first.attachment // With no time of reading, its data is old.
		w.socketsAt, w.timetable.runs["loop"] = time.Now().Add(-time.Hour), run{busy: true}
		w.timetable.runs["sockets "+w.seen.Masters[0].Entry] = run{busy: true}
		guards[n] = w
		running.Go(func() {
			for next := fleetStart * time.Duration(n) / fleetSize; ctx.Err() == nil; next = pace.Sockets {
				time.Sleep(next)
				w.ask(ctx)
			}
			w.running.Wait()
		})
	}
	time.Sleep(fleetStart + pace.Timeout)
	fmt.Println("all guards run")
	time.Sleep(fleetRun)
	unwell := map[string]int{}
	for _, w := range guards {
		seen := w.facts()
		on := seen.Masters[0]
		for what, probe := range map[string]*master.Result{
			"master": on.Probe, "standby": seen.Masters[1].Probe, "publisher": seen.PathTo(on.Entry).Publisher.Probe,
		} {
			if !answered(probe) {
				unwell[fmt.Sprint(what, " ", cmp.Or(probe, &master.Result{}).Failure)]++
			}
		}
		if time.Since(on.At) > 2*pace.Probe {
			unwell["an old probe"]++
		}
	}
	fmt.Println("guards that lack a fresh answer:", unwell)
	cancel()
	running.Wait()
	if len(unwell) > 0 {
		t.Fail()
	}
}
