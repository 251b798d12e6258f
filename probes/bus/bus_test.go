package bus

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltlink/probes/config"
	"saltlink/probes/internal/wire"
)

func TestMinionAddress(t *testing.T) {
	if got := MinionAddress("web01", "run", "sha256", "ipc", 0, 0); got.Pull != filepath.Join("run",
		"minion_event_1f94fe445b_pull.ipc") {
		t.Errorf("%+v", got)
	}
	if got := MinionAddress("web01", "run", "", "tcp", 0,
		4600); got != (Address{"tcp", "127.0.0.1:4510", "127.0.0.1:4600", filepath.Join("run", "ipc_write_token")}) {
		t.Errorf("%+v", got)
	}
}

func TestScheduleInEveryFraming(t *testing.T) {
	want := []Job{
		{Name: "__master_alive_m1", Function: "status.master", Seconds: 30, Master: "m1", Connected: new(true)},
		{Name: "__master_alive_m2", Function: "status.master", Seconds: 30, Master: "m2", Connected: new(true)},
		{Name: "__mine_interval", Function: "mine.update", Seconds: 3600, Disabled: true},
	}
	for release, f := range map[string][2]framing{
		"3006.9": {bare, bare}, "3006.29": {prefixed, prefixed}, "3008.4": {prefixed, bare},
	} {
		for name, version := range map[string]string{"known": release, "unknown": ""} {
			for network, addr := range map[string]Address{"tcp": {}, "unix": unixAddress(t)} {
				t.Run(release+" "+name+" "+network, func(t *testing.T) {
					d := (&daemon{addr: addr, in: f[0], out: f[1]}).start(t)
					c := d.client(t, version)
					var s Schedule
					eventually(t, func() bool { s = c.Schedule(within(t, patience)); return s.Listed })
					diff := cmp.Diff(want, s.Jobs)
					if diff != "" || !s.Answered || s.OtherJobs != 1 || d.misframed.Load() != 0 {
						t.Errorf("%+v, %d misframed\n%s", s, d.misframed.Load(), diff)
					}
				})
			}
		}
	}
}

func TestLoopThatListsNothingStillAnswers(t *testing.T) {
	d := (&daemon{in: bare, out: bare, handle: func(*daemon, string) bool { return true }}).start(t)
	if s := d.client(t, "3006.9").Schedule(within(t, patience)); !s.Answered || s.Listed {
		t.Errorf("%+v", s)
	}
}

func TestALostEchoIsNoSilence(t *testing.T) {
	var handled atomic.Int32
	d := (&daemon{
		in: prefixed, out: bare, handle: func(*daemon, string) bool { return handled.Add(1)%2 == 0 },
	}).start(t)
	if s := d.client(t, "3008.4").Schedule(t.Context()); !s.Answered {
		t.Errorf("%+v", s)
	}
}

func TestFrozenMinionGetsNoOrderAndNoWrongFraming(t *testing.T) {
	for _, version := range []string{"", "3006.9"} {
		d := (&daemon{in: bare, out: bare}).start(t)
		c := d.client(t, version)
		d.loop.Lock()
		err := c.Disconnect(within(t, 400*time.Millisecond), "m1")
		d.loop.Unlock()
		var sendErr *SendError
		if !errors.Is(err, ErrNotDelivered) || !errors.As(err, &sendErr) || sendErr.Failure != Timeout {
			t.Errorf("Disconnect: %v", err)
		}
		if !c.Schedule(within(t, patience)).Answered || d.count(tagDisconnected) != 0 || d.misframed.Load() != 0 {
			t.Errorf("after the thaw: %d orders, %d misframed", d.count(tagDisconnected), d.misframed.Load())
		}
	}
}

func TestOrderIsSentOnceAndMarked(t *testing.T) {
	ctx, cancel := context.WithCancel(within(t, patience))
	defer cancel()
	d := (&daemon{in: bare, out: bare, handle: func(_ *daemon, tag string) bool {
		if tag == tagFailback {
			cancel()
		}
		return tag != tagFailback
	}}).start(t)
	c := d.client(t, "3006.9")
	if err := c.Disconnect(ctx, "m1"); err != nil {
		t.Fatal(err)
	}
	if e := next(t, c, Disconnected); !e.Own || e.Master != "m1" {
		t.Errorf("%+v", e)
	}
	if err := c.Failback(ctx, "m1"); !errors.Is(err, ErrMaybeDelivered) || d.count(tagFailback) != 1 {
		t.Errorf("%v after %d sends", err, d.count(tagFailback))
	}
}

func TestRoundTrip(t *testing.T) {
	d := (&daemon{in: prefixed, out: bare, handle: func(d *daemon, tag string) bool {
		parts := strings.Split(tag, "/")
		d.fire(tagReturn+"another", wire.Fields{"ret": "x"})
		d.fire(tagReturn+parts[1],
			map[string]wire.Fields{"m1": {"ret": "base"}, "dead": {"ret": nil, "error": "timeout"}}[parts[2]])
		return false
	}}).start(t)
	c := d.client(t, "3008.4")
	for master, want := range map[string]Failure{"m1": "", "dead": Timeout} {
		if a := c.RoundTrip(within(t, patience), master); a.Failure != want || a.Answered != (want == "") {
			t.Errorf("%s: %+v", master, a)
		}
	}
	c.SetSaltVersion("3007.16")
	if a := c.RoundTrip(within(t, patience), "m1"); a.Failure != Unsupported {
		t.Errorf("3007.16: %+v", a)
	}
}

func TestFailures(t *testing.T) {
	gone := (&daemon{}).start(t)
	gone.stop()
	for want, addr := range map[Failure]Address{
		Refused: gone.addr, NoSocket: unixAddress(t), Unsupported: OfMaster(config.MasterConfig{SockDir: "none"}),
	} {
		c := Open(addr, Options{})
		got := c.Schedule(within(t, patience))
		// Windows says "refused" for a missing file.
		if c.Close(); got.Failure != want && (want != NoSocket || runtime.GOOS != "windows") {
			t.Errorf("%+v, want %s", got, want)
		}
	}
	if got := failed(fmt.Errorf("dial: %w", fs.ErrPermission)); got.Failure != Denied {
		t.Errorf("%+v", got)
	}
}

func TestSubscriptionFollowsARestart(t *testing.T) {
	for name, end := range map[string]func(*daemon){
		"clean": (*daemon).stop, "a job holds the old socket": (*daemon).stopListening,
	} {
		t.Run(name, func(t *testing.T) {
			old := (&daemon{addr: unixAddress(t), in: bare, out: bare}).start(t)
			c := old.client(t, "")
			end(old)
			d := (&daemon{addr: old.addr, in: prefixed, out: bare}).start(t)
			next(t, c, Unsubscribed)
			d.awaitSubscriber(t, c)
			if s := c.Schedule(within(t, patience)); !s.Answered {
				t.Errorf("%+v", s)
			}
		})
	}
}

func TestHugeEventIsSkippedInConstantMemory(t *testing.T) {
	for _, f := range []framing{bare, prefixed} {
		d := (&daemon{out: f}).start(t)
		c := d.client(t, "")
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		d.fireHuge(100 << 20)
		d.fire(tagConnected, wire.Fields{"master": "m2"})
		e := <-c.Events()
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; e.Kind != Connected || e.Own || used > 5<<20 {
			t.Errorf("%+v after allocating %d bytes", e, used)
		}
	}
}

func TestSlowConsumerLosesTheOldestEvents(t *testing.T) {
	d := (&daemon{in: bare, out: bare}).start(t)
	c := d.client(t, "3006.9")
	const flood = 30000
	for i := range flood {
		d.fire(tagConnected, wire.Fields{"master": strconv.Itoa(i)})
	}
	if s := c.Schedule(within(t, patience)); !s.Answered {
		t.Fatalf("%+v", s)
	}
	if e := next(t, c, Connected); e.Master != strconv.Itoa(flood-minionBacklog) {
		t.Errorf("the oldest event kept is %+v", e)
	}
}

func TestOnlyNamedFieldsAreRead(t *testing.T) {
	data := wire.Fields{"id": "web01", "act": "pend", "pub": "secret", "creds": "secret", "data": "text"}
	for tag, want := range map[string]Event{
		"salt/auth":                 {Kind: Auth, ID: "web01", Act: "pend"},
		"salt/minion/db01/start":    {Kind: Start, ID: "db01"},
		OutcomeTag:                  {Kind: Outcome, ID: "web01", Act: "pend", Text: "text"},
		"salt/auth/creds":           {},
		"salt/job/1/ret/web01":      {},
		"salt/minion/a/other/start": {},
		strings.Repeat("x", 5000):   {},
	} {
		m, _, err := readMessage(bufio.NewReader(bytes.NewReader(bare.encode(tag, data))))
		if err != nil || !reflect.DeepEqual(m, message{event: want}) {
			t.Errorf("%.30s: %+v, %v", tag, m, err)
		}
	}
}

func FuzzReadMessage(f *testing.F) {
	f.Add(tagList, wire.Pack(wire.Fields{
		"schedule": wire.Fields{
			"__master_failback": wire.Fields{"seconds": 1.5, "kwargs": wire.Fields{"connected": true}},
		},
	}))
	f.Add(tagConnected, []byte("\x81\xa6master\xc6\xff\xff\xff\xff"))
	f.Add("", prefixed.encode("salt/auth", wire.Fields{"id": "a"}))
	f.Fuzz(func(t *testing.T, tag string, data []byte) {
		_, _, _ = readMessage(bufio.NewReader(bytes.NewReader(data)))

		// Whatever a body holds, the frame after it is read.
		stream := wire.Pack(wire.Fields{"head": nil, "body": append([]byte(tag+tagEnd), data...)})
		src := bufio.NewReader(bytes.NewReader(append(stream, prefixed.encode(tagFailback, nil)...)))
		_, _, first := readMessage(src)
		if m, _, err := readMessage(src); first != nil || err != nil || m.event.Kind != Failback {
			t.Fatalf("%v, then %+v, %v", first, m, err)
		}
	})
}

func TestADaemonThatIsOlderThanItsFilesStillAnswers(t *testing.T) {
	for in, other := range map[framing]bool{bare: true, prefixed: false} {
		d := (&daemon{in: in, out: bare}).start(t)
		if s := d.client(t, "3008.6").Schedule(within(t, time.Minute)); !s.Listed || s.OtherRelease != other {
			t.Errorf("framing %d: %+v", in, s)
		}
	}
}
