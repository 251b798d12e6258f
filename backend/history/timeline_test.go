package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"saltlink/backend/history/internal/source"
	"saltlink/backend/link"
	"saltlink/backend/store"
	"saltlink/backend/words"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A scene is a minion with three masters, and a clock that the test moves. Its times are seconds from half an hour ago.
type scene struct {
	t       *testing.T
	options Options
	zero    time.Time
	clock   atomic.Int64
}

const daemon = 7

func newScene(t *testing.T) *scene {
	dir := t.TempDir()
	s := &scene{t: t, zero: time.Now().Add(-30 * time.Minute).Truncate(time.Second)}
	s.options = Options{StateDir: filepath.Join(dir, "state"), Key: dir}
	s.options.Config.Link = config.Link{
		LogFile: filepath.Join(dir, "minion"), MasterType: "failover", Transport: "zeromq",
		AliveInterval: 5 * time.Second,
	}
	for _, name := range []string{"m1", "m2", "m3"} {
		s.options.Config.Link.Masters = append(s.options.Config.Link.Masters, config.Master{Entry: name, Host: name})
	}
	s.log("")
	return s
}

func (s *scene) at(seconds float64) time.Time {
	s.clock.Store(int64(seconds * float64(time.Second)))
	return s.now()
}

func (s *scene) now() time.Time { return s.zero.Add(time.Duration(s.clock.Load())) }

func (s *scene) open() *Timeline {
	timeline := Open(s.options)
	timeline.now, timeline.opened = s.now, s.now()
	return timeline
}

func (s *scene) log(text string) {
	file := must(os.OpenFile(s.options.Config.Link.LogFile, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600))
	must(file.WriteString(text))
	must(0, file.Close())
}

// sighting shows the daemon with links such as "m1:100", whose number is the local port.
func (s *scene) sighting(seconds float64, links ...string) Sighting {
	sighting := Sighting{
		At: s.at(seconds), DaemonKnown: true, PID: daemon, Started: s.zero.Add(-time.Minute), LinksKnown: true,
		Addresses: map[netip.Addr]string{},
	}
	for _, n := range "123" {
		sighting.Addresses[netip.MustParseAddr("192.0.2.1"+string(n))] = "m" + string(n)
	}
	for _, l := range links {
		master, port, _ := strings.Cut(l, ":")
		sighting.Links = append(sighting.Links,
			Link{Master: master, Local: netip.MustParseAddrPort("192.0.2.100:" + port)})
	}
	return sighting
}

// follow runs Follow until the returned function is called, which leaves everything saved.
func (s *scene) follow(timeline *Timeline) func() {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { timeline.Follow(ctx) })
	for filled := false; !filled; timeline.locked(func() { filled = bool(timeline.log.Reach) }) {
		<-timeline.Changed()
	}
	return func() { s.history(timeline); cancel(); running.Wait() }
}

func (s *scene) history(timeline *Timeline) link.History {
	return must(timeline.History(s.t.Context(), link.Query{}))
}

func (s *scene) infoFailover(seconds float64, from, to string) {
	s.log(logLine(s.at(seconds), daemon, "Connection to master "+from+" lost") +
		logLine(s.at(seconds), daemon, "Moving possibly failed master "+from+" to the end of the list of masters") +
		logLine(s.at(seconds+0.2), daemon, "Re-initialising subsystems for new master "+to) +
		logLine(s.at(seconds+0.6), daemon, "Minion is ready to receive requests!"))
}

func TestOneEventFromManySources(t *testing.T) {
	for _, level := range []string{"warning", "info"} {
		s := newScene(t)
		console, service := s.open(), s.open()
		stopConsole, stopService := s.follow(console), s.follow(service)
		console.Saw(s.sighting(1, "m1:100"))
		service.Saw(s.sighting(1.5, "m1:100"))
		console.Heard(bus.Event{Kind: bus.Disconnected, At: s.at(2), Master: "m1"})
		if level == "info" {
			s.infoFailover(2, "m1", "m2")
		} else {
			s.log(hops(s.at(2), daemon, "12 13 12"))
		}
		console.Saw(s.sighting(2.1))
		console.Saw(s.sighting(2.4, "m2:101"))
		service.Saw(s.sighting(3.5, "m2:101"))
		news := console.News()
		stopService()
		stopConsole()
		want(t, level+": news", outline(append(news, console.News()...)), "lost m1; failover m1>m2")

		for _, timeline := range []*Timeline{console, service, s.open(), s.open()} {
			s.follow(timeline)()
			h := s.history(timeline)
			want(t, level+": events", outline(h.Events), "started; lost m1; failover m1>m2")
			want(t, level+": inferred", h.Events[2].Inferred, false)
			evidence := strings.Join(append(h.Events[1].Sources, h.Events[2].Sources...), "\n")
			for _, origin := range []string{"event bus", "socket table", "[7]"} {
				want(t, level+": cites "+origin, strings.Contains(evidence, origin), true)
			}
		}
	}
}

func TestStoreOutlastsTheLog(t *testing.T) {
	s := newScene(t)
	s.options.Config.Link.Failback = true
	s.log(hops(s.at(1), daemon, "12 13 12") + hops(s.at(20), daemon, "21 23 21"))
	first := s.open()
	first.Saw(s.sighting(30, "m1:102"))
	s.follow(first)()
	must(0, os.Remove(s.options.Config.Link.LogFile))
	h := s.history(s.open())
	want(t, "events", outline(h.Events), "started; lost m1; failover m1>m2; failback m2>m1")
	want(t, "totals", Total(h).String(), "2 switches, 1 loss; 19 s on m2; 10 s on m1; 61 s unknown")
}

func TestSocketsAlone(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	timeline.Saw(s.sighting(0, "m1:100"))
	timeline.Saw(s.sighting(10, "m1:101"))
	timeline.Heard(bus.Event{Kind: bus.Disconnected, At: s.at(11), Master: "m3"})
	timeline.Saw(s.sighting(12, "m1:101"))
	blind := s.sighting(13)
	blind.LinksKnown = false
	timeline.Saw(blind)
	timeline.Saw(s.sighting(14))
	timeline.Heard(bus.Event{Kind: bus.Disconnected, At: s.at(18), Master: "m1"})
	timeline.Saw(s.sighting(20, "m2:102"))
	timeline.Heard(bus.Event{Kind: bus.Failback, At: s.at(25), Master: "m1"})
	timeline.Saw(s.sighting(25.5, "m2:102", "m1:103"))
	timeline.Saw(s.sighting(26, "m1:103"))
	timeline.Saw(s.sighting(30))
	timeline.Saw(Sighting{At: s.at(32), DaemonKnown: true})
	h := s.history(timeline)
	want(t, "events", outline(h.Events),
		"started; lost m1; reconnect m1>m1; lost m1; failover m1>m2; failback m2>m1; stopped")
	want(t, "failover", words.Event(h.Events[4]), "m1 -> m2 (closed stream, gap 6 s)")
	want(t, "totals", Total(h).String(), "3 switches, 2 losses; 18 s on m1; 5 s on m2; 9 s on no master; 60 s unknown")
}

func TestUnwatchedTimeIsUnknownAndADeadLinkIsNone(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	timeline.Saw(s.sighting(0, "m1:100"))
	timeline.Saw(s.sighting(100, "m1:100"))
	timeline.Saw(s.sighting(400, "m1:101"))
	for _, seconds := range []float64{410, 420} {
		dead := s.sighting(seconds, "m1:101")
		dead.Links[0].Dead = true
		timeline.Saw(dead)
	}
	want(t, "totals", Total(s.history(timeline)).String(),
		"1 switch, 1 loss; 110 s on m1; 10 s on no master; 6 min unknown")
}

func TestADeadLinkAndItsFindingBeginAtTheLastSignOfLife(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	timeline.followers = 1
	timeline.Saw(s.sighting(0, "m1:100"))
	timeline.Saw(s.sighting(10, "m1:100"))
	frozen := []link.Finding{
		{Code: link.CodeMasterUnresponsive, Severity: link.Critical, Master: "m1", Step: link.StepAuthentication},
	}
	for _, seconds := range []float64{15, 20} {
		dead := s.sighting(seconds, "m1:100")
		dead.Links[0].Dead, dead.Links[0].Silent = true, s.zero.Add(4*time.Second)
		timeline.Saw(dead)
		timeline.Found(frozen)
	}
	timeline.Saw(s.sighting(21, "m1:100"))
	timeline.Found(nil)
	timeline.Saw(s.sighting(30, "m1:100"))
	h := s.history(timeline)
	want(t, "totals", Total(h).String(), "0 switches, 0 losses; 13 s on m1; 17 s on no master; 60 s unknown")
	finding := only(h.Events, link.EventFinding)[0]
	want(t, "start and end", fmt.Sprint(finding.At.Sub(s.zero), finding.Until.Sub(s.zero), finding.Inferred),
		"4s 20s false")
}

func TestAnOperatorsMoveIsNoLoss(t *testing.T) {
	events := []link.Event{
		{Kind: link.EventLost, From: "m1", Cause: link.CauseOperator},
		{Kind: link.EventFailover, From: "m1", To: "m2", Cause: link.CauseOperator},
	}
	want(t, "a move", Total(link.History{Events: events}).String(), "1 switch, 0 losses")
	want(t, "its lines", len(Fold(events)), 1)
	want(t, "a move that stranded", Total(link.History{Events: events[:1]}).String(), "0 switches, 1 loss")
}

func TestActiveActive(t *testing.T) {
	s := newScene(t)
	s.options.Config.Link.MasterType = "str"
	timeline := s.open()
	timeline.Saw(s.sighting(0, "m1:100", "m2:101"))
	timeline.Saw(s.sighting(5, "m1:100"))
	timeline.Saw(s.sighting(7, "m1:100", "m3:103"))
	timeline.Saw(s.sighting(10, "m1:100", "m2:102", "m3:103"))
	h := s.history(timeline)
	want(t, "events", outline(h.Events), "started; lost m2; connected m3; reconnect m2>m2")
	want(t, "time on none", Total(h).None, 0)
}

func TestSocketsOverruleAnInferredSwitch(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	timeline.Saw(s.sighting(0, "m1:100"))
	s.log(hops(s.at(1), daemon, "12 13 12"))
	timeline.Saw(s.sighting(2))
	timeline.Saw(s.sighting(9))
	want(t, "stranded", outline(timeline.Recent(t.Context()).Events), "started; lost m1")
	want(t, "first news", outline(timeline.News()), "lost m1")
	timeline.Saw(s.sighting(12, "m2:101"))
	want(t, "second news", words.Event(timeline.News()[0]), "m1 -> m2 (gap 11 s)")
	want(t, "no more news", len(timeline.News()), 0)
}

func TestFailbackIsNeverToldAsALoss(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	timeline.Saw(s.sighting(0, "m2:100"))
	timeline.Heard(bus.Event{Kind: bus.Failback, At: s.at(1), Master: "m1"})
	timeline.Saw(s.sighting(4))
	want(t, "under way", outline(timeline.News()), "")
	timeline.Saw(s.sighting(5, "m1:101"))
	want(t, "done", outline(timeline.News()), "failback m2>m1")
}

func TestABusEventCannotHaveEndedALinkThatCameAfterIt(t *testing.T) {
	for name, c := range map[string]struct{ lookedSince, heardTheMove bool }{
		"before the last look": {lookedSince: true},
		"before the move":      {heardTheMove: true},
	} {
		s := newScene(t)
		timeline := s.open()
		timeline.Saw(s.sighting(0, "m1:100"))
		timeline.Heard(bus.Event{Kind: bus.Disconnected, At: s.at(0.5), Master: "m2"}) // Salt ignores this on m1.
		if c.lookedSince {
			timeline.Saw(s.sighting(1, "m1:100"))
		}
		if c.heardTheMove {
			timeline.Heard(bus.Event{Kind: bus.Disconnected, At: s.at(2), Master: "m1", Own: true})
		}
		timeline.Saw(s.sighting(3, "m2:101"))
		timeline.Heard(bus.Event{Kind: bus.Failback, At: s.at(4), Master: "m1"})
		timeline.Saw(s.sighting(5, "m1:102"))
		want(t, name, outline(s.history(timeline).Events), "started; lost m1; failover m1>m2; failback m2>m1")
	}
}

func TestFlapsFasterThanTheLooks(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	timeline.Saw(s.sighting(0, "m1:100"))
	for i := range 20 {
		from, to := fmt.Sprint("m", 1+i%2), fmt.Sprint("m", 2-i%2)
		s.infoFailover(float64(1+i), from, to)
		if i%3 != 0 {
			timeline.Saw(s.sighting(float64(i)+1.8, fmt.Sprint(to, ":", 200+i)))
		}
	}
	want(t, "events", outline(s.history(timeline).Events),
		"started"+strings.Repeat("; lost m1; failover m1>m2; lost m2; failover m2>m1", 10))
}

func TestActionsExplainSwitchesToOtherProcesses(t *testing.T) {
	s := newScene(t)
	s.options.Config.Link.Failback = true
	for i, c := range []struct {
		guard   bool
		outcome link.Outcome
		hops    string
	}{
		{false, link.Succeeded, "12 13 12"}, {true, link.Succeeded, "23 21 23"}, {false, link.Succeeded, "31 32 31"},
		{false, link.Refused, "12 13 12"},
	} {
		s.at(float64(10 * i))
		intent := must(s.open().Begin(link.Record{
			Who: "alice", Plan: link.Plan{Request: link.Request{Action: link.Failover}},
			Consent: link.Consent{Guard: c.guard},
		}))
		actions := only(s.history(s.open()).Events, link.EventAction)
		who := "alice"
		if c.guard {
			who = "the guard"
		}
		want(t, "intent", actions[i].Detail, "failover by "+who+": no outcome recorded")
		s.log(hops(s.at(float64(10*i)+0.1), daemon, c.hops))
		must(0, intent.Finish(link.Result{Outcome: c.outcome}))
	}
	check := s.open()
	check.Saw(s.sighting(50, "m2:100"))
	var causes []string
	for _, e := range only(check.Recent(t.Context()).Events, link.EventLost, link.EventAction) {
		causes = append(causes, string(e.Cause)+strings.TrimPrefix(e.Detail, "failover by alice: "))
	}
	want(t, "causes", strings.Join(causes, ","),
		"succeeded,operator,failover by the guard: succeeded,guard,succeeded,operator,refused,")
}

func TestFindingAppearsOnceAcrossRuns(t *testing.T) {
	s := newScene(t)
	flapping := []link.Finding{
		{Code: link.CodeFlapping, Severity: link.Warning}, {Code: link.CodeKeepaliveDefault, Severity: link.Info},
	}
	for run, looks := range [][][]link.Finding{
		{flapping, flapping}, {flapping, flapping}, {flapping, flapping, nil, flapping, flapping},
	} {
		timeline := s.open()
		stop := s.follow(timeline)
		for i, findings := range looks {
			s.at(float64(200*run + 70*i))
			timeline.Found(findings)
		}
		stop()
		want(t, fmt.Sprint("run ", run), len(s.history(s.open()).Events), []int{1, 1, 2}[run])
	}
}

func TestComplaints(t *testing.T) {
	const dns = "DNS lookup or connection check of 'm2' failed."
	const tcp = "TCP Message Client encountered an exception while connecting to 192.0.2.12:4506: StreamClosedError()"
	for name, c := range map[string]struct {
		pid     int
		at      float64
		message string
		links   []string
		down    bool
		wanted  link.Code
	}{
		"pending":                      {daemon, 95, pendingLine, nil, false, link.CodeKeyPending},
		"salt-call's":                  {8, 95, pendingLine, nil, false, ""},
		"an earlier daemon's":          {daemon, -100, pendingLine, nil, false, ""},
		"accepted since":               {daemon, 89, pendingLine, []string{"m1:100"}, false, ""},
		"pending with the old link up": {daemon, 95, pendingLine, []string{"m1:100"}, false, link.CodeKeyPending},
		"a name, linked to another":    {daemon, 50, dns, []string{"m1:100"}, false, link.CodeDNSFailure},
		"a name, linked to it":         {daemon, 50, dns, []string{"m2:100"}, false, ""},
		"rejected, and gone": {
			daemon, 50, "The Salt Master has rejected this minion's public key!", nil, true, link.CodeKeyRejected,
		},
		"cannot connect, and still there": {daemon, 50, tcp, nil, false, ""},
		"cannot connect, and gone":        {daemon, 50, tcp, nil, true, link.CodeExitsOnMasterLoss},
	} {
		s := newScene(t)
		if c.message == tcp {
			s.options.Config.Link.MasterType = "str"
		}
		s.log(logLine(s.at(c.at), c.pid, c.message))
		timeline, sighting := s.open(), s.sighting(100, c.links...)
		if c.down {
			sighting.PID, sighting.Started = 0, time.Time{}
		}
		timeline.Saw(sighting)
		var got link.Code
		for _, complaint := range timeline.Recent(t.Context()).Complaints {
			got += complaint.Code
		}
		want(t, name, got, c.wanted)
	}
}

func TestLookingWritesNothing(t *testing.T) {
	s := newScene(t)
	s.log(hops(s.at(1), daemon, "12 12"))
	timeline := s.open()
	timeline.Saw(s.sighting(5, "m2:100"))
	timeline.Recent(t.Context())
	s.history(timeline)
	_, err := os.Stat(s.options.StateDir)
	want(t, "no state directory", errors.Is(err, os.ErrNotExist), true)
}

func TestGoesOnWithADamagedStore(t *testing.T) {
	s := newScene(t)
	path := filepath.Join(s.options.StateDir, store.FileName)
	must(0, store.Prepare(s.options.StateDir))
	must(0, os.WriteFile(path, []byte(strings.Repeat("junk", 500)), 0o600))
	s.log(hops(s.at(1), daemon, "12 12"))
	timeline := s.open()
	s.at(5)
	_, err := timeline.Begin(link.Record{})
	want(t, "error", strings.Contains(fmt.Sprint(err), "damaged"), true)
	s.follow(timeline)()
	h := s.history(timeline)
	want(t, "events", outline(h.Events), "lost m1; failover m1>m2; action")
	want(t, "note", strings.Contains(strings.Join(h.Notes, ""), "damaged"), true)
	want(t, "file", string(must(os.ReadFile(path))), strings.Repeat("junk", 500))
}

func TestEndFirstThenTheRest(t *testing.T) {
	s := newScene(t)
	filler := strings.Repeat(logLine(s.at(2), daemon, "LazyLoaded test.ping"), 30000)
	s.log(hops(s.at(1), daemon, "12 12") + filler + hops(s.at(9), daemon, "21 21"))
	timeline := s.open()
	want(t, "recent", outline(timeline.Recent(t.Context()).Events), "lost m2; failover m2>m1")
	before := timeline.Revision()
	want(t, "all", outline(s.history(timeline).Events), "lost m1; failover m1>m2; lost m2; failover m2>m1")
	want(t, "entries kept with no follower", len(timeline.log.Entries), 1)
	s.follow(timeline)()
	want(t, "entries kept for a follower", len(timeline.log.Entries), 2)
	want(t, "revision moved", timeline.Revision() > before, true)
}

func TestNamingTheZoneChangesNoPeriod(t *testing.T) {
	s := newScene(t)
	s.infoFailover(1, "m1", "m2")
	timeline := s.open()
	timeline.Saw(s.sighting(30, "m2:100"))
	for _, zone := range []string{"", "Local"} {
		h := must(timeline.History(t.Context(), link.Query{Zone: zone}))
		want(t, "totals in zone "+zone, Total(h).String(),
			"1 switch, 1 loss; 28 s on m2; 600 ms on no master; 61 s unknown")
	}
}

func TestTextOfEverySourceIsScrubbed(t *testing.T) {
	const escape = "\x1b[2J"
	s := newScene(t)
	s.options.Config.Link.Masters[1].Entry = "m2" + escape
	s.infoFailover(1, "m1", "m2")
	body := must(json.Marshal(source.Entry{
		Key: "other/1", Source: "other", Kind: link.EventFinding, At: s.at(2),
		Particulars: &source.Particulars{Detail: "stored" + escape},
	}))
	must(0, store.At(s.options.StateDir).Write(t.Context(), s.options.Key, []store.Row{
		{Key: "other/1", At: s.now(), Body: body},
	}))
	timeline := s.open()
	must(timeline.Begin(link.Record{Who: "alice" + escape}))
	timeline.Saw(s.sighting(10, "m2"+escape+":100"))
	timeline.Saw(s.sighting(12, "m3"+escape+":101"))
	h, recent := s.history(timeline), timeline.Recent(t.Context())
	want(t, "events", outline(h.Events), "started; lost m1; failover m1>m2; finding; action; lost m2; failover m2>m3")
	want(t, "an escape is left", strings.Contains(string(must(json.Marshal([]any{h, recent}))), `\u001b`), false)
}

// Every later release must open this store.
func TestOpensFormat1(t *testing.T) {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, store.FileName), must(os.ReadFile("testdata/history-1.db")), 0o600))
	h := must(Open(Options{StateDir: dir, Key: "/etc/salt"}).History(t.Context(), link.Query{}))
	want(t, "events", outline(h.Events), "started; action m1>m2; lost m1; failover m1>m2")
	want(t, "action", words.Event(h.Events[1]), "failover by alice: succeeded")
	want(t, "switch", words.Event(h.Events[3]), "m1 -> m2 (operator, gap 600 ms)")
}

func TestLanesChangeWhereTheLogPutsTheSwitch(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	timeline.Saw(s.sighting(0, "m1:100"))
	s.infoFailover(2, "m1", "m2")
	timeline.Saw(s.sighting(5, "m2:101"))
	before := timeline.Revision()
	timeline.Saw(s.sighting(6, "m2:101"))
	want(t, "revision moved with the new period", timeline.Revision() > before, true)
	want(t, "totals", Total(s.history(timeline)).String(),
		"1 switch, 1 loss; 2 s on m1; 3.4 s on m2; 600 ms on no master; 60 s unknown")
}

func TestSocketsNameWhatTheLogDoesNot(t *testing.T) {
	s := newScene(t)
	s.options.Config.Link.Failback = true
	s.log(logLine(s.at(1), daemon, "Minion is ready to receive requests!"))
	timeline := s.open()
	timeline.Saw(s.sighting(2, "m2:100"))
	want(t, "first link", outline(s.history(timeline).Events), "started; connected m2")
	s.log(logLine(s.at(3), daemon, "Connection to master m2 lost") + logLine(s.at(3), daemon,
		"Re-initialising subsystems for new master m1") +
		logLine(s.at(3.5), daemon, "Minion is ready to receive requests!"))
	want(t, "failback", outline(s.history(timeline).Events), "started; connected m2; failback m2>m1")
}

func TestBriefAndRecurringFindings(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	defer s.follow(timeline)()
	for flap := range 10 {
		for i, code := range []link.Code{link.CodeWrongPort, link.CodeWrongPort, link.CodeNotConnected} {
			s.at(float64(10*flap + 4*i))
			timeline.Found([]link.Finding{{Code: code, Severity: link.Critical}})
		}
	}
	events := s.history(timeline).Events
	want(t, "events", outline(events), "finding")
	want(t, "code", events[0].Code, link.CodeWrongPort)
}

func TestClockJumps(t *testing.T) {
	for name, jump := range map[string]float64{"back": -1200, "ahead": 1200} {
		s := newScene(t)
		s.log(hops(s.at(-30), daemon, "21 23 21"))
		s.at(0)
		timeline := s.open()
		stop := s.follow(timeline)
		timeline.Saw(s.sighting(0, "m1:100"))
		timeline.Saw(s.sighting(10, "m1:100"))
		timeline.Saw(s.sighting(jump, "m1:100"))
		s.log(hops(s.at(jump+1), daemon, "12 13 12"))
		timeline.Saw(s.sighting(jump+2, "m2:101"))
		timeline.Saw(s.sighting(jump+5, "m2:101"))
		h := s.history(timeline)
		news := only(timeline.News(), link.EventLost, link.EventFailover)
		want(t, name+": news", outline(news), "lost m1; failover m1>m2")
		want(t, name+": seen live", len(news) == 2 && !news[1].Inferred, true)
		want(t, name+": switches", Total(h).Switches, 2)
		stop()
		want(t, name+": switches after reopening", Total(s.history(s.open())).Switches, 2)
	}
}

func TestMinionRestartingInALoop(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	stop := s.follow(timeline)
	const starts = 300
	for i := range starts {
		begin, pid := float64(5*i), 100+i
		s.log(logLine(s.at(begin+0.5), pid, "Setting up the Salt Minion") + logLine(s.at(begin+3), pid,
			"The Salt Minion is shutdown"))
		timeline.Saw(Sighting{Started: s.at(begin), At: s.at(begin + 1), DaemonKnown: true, LinksKnown: true, PID: pid})
		timeline.Saw(Sighting{At: s.at(begin + 4), DaemonKnown: true})
	}
	stop()
	h := s.history(s.open())
	want(t, "events", outline(h.Events), strings.TrimSuffix(strings.Repeat("started; stopped; ", starts), "; "))
	runs := Fold(h.Events)
	want(t, "lines", len(runs), 1)
	want(t, "line", strings.HasPrefix(fmt.Sprint(runs[0].Kind(), " ", runs[0]), "started 300 times, every 5 s until"),
		true)
}

func TestALongRunForgetsOldEntriesOfTheLog(t *testing.T) {
	s := newScene(t)
	timeline := s.open()
	s.follow(timeline)()
	var log strings.Builder
	for i := range 2*source.KeepsLines + 2 {
		log.WriteString(hops(s.at(float64(i)/10), daemon, []string{"12 12", "21 21"}[i%2]))
	}
	s.log(log.String())
	want(t, "switches", Total(s.history(timeline)).Switches, 2*source.KeepsLines+2)
	timeline.locked(timeline.trim)
	want(t, "entries kept", len(timeline.log.Entries), source.KeepsLines)
}

func TestOperatorThroughSudoAndSSH(t *testing.T) {
	for wanted, environments := range map[string][][]string{
		"root":          {{"HOME=/root"}, nil},
		"alice as root": {{"DOAS_USER=alice"}},
		"alice as root over ssh from 2001:db8::7": {
			{"HOME=/root"}, {"SUDO_USER=alice"}, {"SSH_CONNECTION=2001:db8::7 50022 2001:db8::1 22"},
		},
	} {
		want(t, "operator", operatorIn("root", environments), wanted)
	}
}

func TestStoreKnowsWhichOfTheRepeatedHourItWas(t *testing.T) {
	s := newScene(t)
	second := time.Date(2025, 10, 26, 1, 30, 0, 0, time.UTC).In(must(Zone("Europe/Berlin")))
	s.log(hops(second, daemon, "12 12"))
	// With its offset, the line reads as it did to a run that was following the log.
	parts := []saltlog.Input{{Reader: strings.NewReader(hops(second, daemon, "12 12"))}}
	seen := must(source.SavedLog(t.Context(), parts, saltlog.Options{Zone: must(Zone("+01:00"))}, time.Time{},
		func(saltlog.Entry) {}))
	timeline := s.open()
	timeline.archive.Entries[seen.Entries[0].Key] = seen.Entries[0]
	events := must(timeline.History(t.Context(), link.Query{Zone: "Europe/Berlin"})).Events
	want(t, "events", outline(events), "lost m1; failover m1>m2")
	want(t, "time", events[0].At.UTC(), second.UTC())
}
