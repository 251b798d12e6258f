//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

const publishPort, requestPort = 4505, 4506

var steps = []string{"daemon", "authentication", "publisher", "subscription", "return"}

// TestFaultsThatLookHealthy makes, in turn, each fault under which the sockets look well and a job does not come back.
func TestFaultsThatLookHealthy(t *testing.T) {
	setups := append([]lab.Setup{"3007.1-zeromq"}, lab.EverySetup...)
	lab.OnSetups(t, []lab.Setup{lab.NewZeroMQ}, setups, func(t *testing.T, spec lab.Spec) {
		strict := lab.MasterSpec{OwnClock: true, Options: lab.Options{"request_server_ttl": 60}}
		l := startWith(t, spec, lab.MinionSpec{}, strict, lab.MasterSpec{})
		for _, fault := range []struct {
			name   string
			play   func(*testing.T, *lab.Lab)
			occurs bool
		}{
			{"unwritable cache", unwritableCache, true},
			{"no descriptors", noDescriptors, true},
			{"dropped link", droppedLink, true},
			{"link dropped in one direction", droppedOneWay, lab.Matrix()},
			{"stalled publisher", stalledPublisher, true},
			{"dropped requests", droppedRequests, spec.Transport != "ws"}, // ws connects anew for each
			{"large packets lost", largePacketsLost, true},
			{"clock behind", clockBehind, !oldProtocol(l)}, // whose requests carry no time
			{"deleted key", deletedKey, true},
			{"empty key files", emptyKeyFiles, true},
		} {
			if fault.occurs && !l.Step(t, fault.name, func(t *testing.T) { fault.play(t, l) }) {
				return
			}
		}
	})
}

// wantBroken wants the cause from both kinds of check, and its step as the first broken one.
func wantBroken(t *testing.T, minion *lab.Minion, step, code string) finding {
	t.Helper()
	var found finding
	for _, v := range []verdict{check(t, minion, "-c", minion.ConfigDir), deepCheck(t, minion)} {
		found = v.wantCause(t, code, "critical")
		first := slices.IndexFunc(v.Path, func(p pathStep) bool { return p.State == "broken" })
		if first < 0 || v.Path[first].Step != step || v.Path[first].Age == nil {
			t.Errorf("want %s as the first broken step: %v", step, v.run)
		}
	}
	return found
}

// wantProven wants a job back from each master, and then every step of each link ok.
func wantProven(t *testing.T, minion *lab.Minion, masters ...*lab.Master) {
	t.Helper()
	for _, master := range masters {
		master.WaitPing(minion)
	}
	check(t, minion).wantHealthy(t, masters...).wantProven(t)
}

func (v verdict) wantProven(t *testing.T) {
	t.Helper()
	if len(v.Path) != len(steps)*len(v.AttachedTo) {
		t.Fatalf("want five steps for each link: %v", v.run)
	}
	for i, p := range v.Path {
		if p.Step != steps[i%len(steps)] || p.State != "ok" || p.Age == nil || p.Detail == "" ||
			!slices.Contains(v.AttachedTo, p.Master) {
			t.Errorf("want %s proven: %v", steps[i%len(steps)], v.run)
		}
	}
}

func unwritableCache(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	ways := [][2]string{
		{"no space", `mount -t tmpfs -o size=64k tmpfs "$1"; ! cat /dev/zero >"$1/full"`},
		{"read-only", `mount -t tmpfs -o ro tmpfs "$1"`},
		{"no inodes", `mount -t tmpfs -o nr_inodes=1 tmpfs "$1"`},
		{"immutable", `mount -t tmpfs tmpfs "$1"; chattr +i "$1"`},
	}
	for _, way := range lab.Pick(ways[:1], ways) {
		minion.InDaemonsMounts(way[1])
		wantDeaf(t, master, minion)
		wantBroken(t, minion, "daemon", "disk-full").wantWords(t, way[0])
		wantWords(t, act(t, minion, "reconnect", "--yes").want(t, "refused").Message, "cache")
		minion.InDaemonsMounts(`umount -l "$1"`)
		wantProven(t, minion, master)
	}
	if l.Spec.Release == lab.Oldest { // Later releases make the directory anew. Only the log shows this one.
		minion.InDaemonsMounts(`rm -r "$1"`)
		wantDeaf(t, master, minion)
		wantBroken(t, minion, "daemon", "disk-full").wantWords(t, "No such file")
		minion.InDaemonsMounts(`mkdir "$1"`)
		wantProven(t, minion, master)
	}
}

func oldProtocol(l *lab.Lab) bool { return l.Spec.Release == lab.Oldest || l.Spec.Release == "3007.1" }

func noDescriptors(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	tooFew, enough := 80, 130
	if oldProtocol(l) {
		tooFew, enough = 0, 40
	}
	undo := minion.LeaveDescriptors(tooFew)
	wantDeaf(t, master, minion)
	wantBroken(t, minion, "daemon", "out-of-descriptors")
	undo()
	undo = minion.LeaveDescriptors(enough)
	wantProven(t, minion, master)
	undo()
}

var keepaliveTimer = regexp.MustCompile(`timer:\(keepalive,([^,]*),(\d+)\)`)

func droppedLink(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	ports, starts := minion.PortsTo(publishPort), minion.Starts()
	undo := minion.Forget(publishPort)
	wantDeaf(t, master, minion)
	wantBroken(t, minion, "subscription", "link-dropped").wantWords(t, "saltlink reconnect")

	// Nine unanswered probes end a connection.
	var checks sync.WaitGroup
	for range 10 {
		checks.Go(func() { _ = minion.Command("check").Run() })
	}
	checks.Wait()
	socket := minion.Host.Run("ss", "-Htno", "state", "established", "dport = :4505 and sport = :"+ports[0])
	if timer := keepaliveTimer.FindStringSubmatch(socket); timer != nil {
		if probes, _ := strconv.Atoi(timer[2]); probes > 4 || !strings.Contains(timer[1], "min") {
			t.Errorf("want at most 4 probes, and Salt's own timer: %s", socket)
		}
	}
	if socket == "" || minion.Starts() != starts {
		t.Errorf("the checks have ended the connection")
	}

	act(t, minion, "reconnect", "--yes", "--accept", "via-other-masters").want(t, "succeeded")
	undo()
	wantProven(t, minion, master)
}

func droppedOneWay(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	for receiver, port := range map[*lab.Host]string{minion.Host: "dport", l.MasterHost: "sport"} {
		undo := receiver.Filter("tcp " + port + " { " + strings.Join(minion.PortsTo(publishPort), ", ") + " } drop")
		// Jobs arrive until the master misses their acknowledgements.
		lab.Eventually(t, "a job fails", func() bool { return !master.Ping(minion, 3*time.Second) })
		wantBroken(t, minion, "subscription", "link-dropped")
		undo()
		minion.Reset(lab.MinionSpec{})
	}
}

func stalledPublisher(t *testing.T, l *lab.Lab) {
	minion, first, second := l.Minion, l.Masters[0], l.Masters[1]
	undo := first.StallPublisher()
	wantDeaf(t, first, minion)
	wantBroken(t, minion, "publisher", "publisher-stalled").wantWords(t, "saltlink failover")
	act(t, minion, "failover", "--yes").want(t, "succeeded")
	second.WaitPing(minion)

	deepCheck(t, minion).wantCause(t, "publisher-stalled", "warning")
	wantWords(t, act(t, minion, "failback", "--yes").want(t, "refused").Message, "publisher-stalled")
	undo()
	minion.Reset(lab.MinionSpec{Mode: lab.Single})
}

func droppedRequests(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	master.WaitPing(minion)
	master.AwaitLull()
	undo := minion.Forget(requestPort)
	// Some releases make a new connection after 5 s, so the check follows the job at once.
	if master.Ping(minion, 3*time.Second/2) {
		t.Fatal("the fault did not take")
	}
	check(t, minion).wantCause(t, "requests-failing", "critical").wantWords(t, "saltlink reconnect")
	undo()
	wantProven(t, minion, master)
}

func largePacketsLost(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	directions := []*lab.Host{l.MasterHost, minion.Host}
	for _, receiver := range lab.Pick(directions[:1], directions) {
		undo := receiver.Filter("meta length > 1400 drop")
		master.WaitPing(minion)
		if _, err := master.Call(minion, 2*time.Second, "test.echo", strings.Repeat("large", 1000)); err == nil {
			t.Fatal("the fault did not take")
		}
		wantBroken(t, minion, "return", "mtu-blackhole")
		undo()
		minion.Reset(lab.MinionSpec{Mode: lab.Single})
	}
}

func clockBehind(t *testing.T, l *lab.Lab) {
	minion, master, code := l.Minion, l.Masters[0], "requests-failing"
	if l.Spec.Transport == "ws" {
		code = "clock-skew"
	}
	skew := func() {
		master.SetClock(3600)
		lab.Eventually(t, "a job fails", func() bool { return !master.Ping(minion, 2*time.Second) })
	}
	skew()
	wantBroken(t, minion, "return", code).wantWords(t, "clock")
	master.SetClock(0)
	wantProven(t, minion, master)
	if lab.Matrix() { // A minion that starts with such a clock gets no pillar, and never subscribes.
		skew()
		minion.Reset(lab.MinionSpec{Mode: lab.Single, NoWait: true})
		minion.WaitLog("session key")
		wantBroken(t, minion, "authentication", code)
		master.SetClock(0)
		wantProven(t, minion, master)
	}
}

func deletedKey(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	master.SetKey(minion, lab.Unknown)
	wantDeaf(t, master, minion)
	deepCheck(t, minion).wantCause(t, "key-pending", "critical")
	master.SetKey(minion, lab.Accepted)
}

func emptyKeyFiles(t *testing.T, l *lab.Lab) {
	minion, master := l.Minion, l.Masters[0]
	ways := [][]string{{"minion.pem", "minion.pub"}, {"minion.pem"}, {"minion.pub"}}
	for _, files := range lab.Pick(ways[:1], ways) {
		minion.Reset(lab.MinionSpec{Mode: lab.Single, Stopped: true})
		for _, name := range files {
			if err := os.Truncate(filepath.Join(minion.ConfigDir, "pki/minion", name), 0); err != nil {
				t.Fatal(err)
			}
		}
		minion.Start()
		lab.Eventually(t, "the daemon starts", func() bool { return minion.Pid() != 0 || !minion.Running() })
		wantDeaf(t, master, minion)
		check(t, minion, "-c", minion.ConfigDir).wantCause(t, "minion-key-invalid", "critical")
		deepCheck(t, minion).wantCause(t, "minion-key-invalid", "critical").wantWords(t, files[0]+" is empty")
	}
}
