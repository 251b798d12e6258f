package tui

import (
	"context"
	"encoding/base64"
	"errors"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
)

func TestTheLastDataOutlivesTheDaemonAndTheHost(t *testing.T) {
	for _, gone := range []link.Snapshot{down(), unreachable(link.LocalHost)} {
		minion := newStandIn(healthy(), link.History{})
		d := watch(t, minion)
		for _, age := range []string{"20 s", "40 s"} {
			d.elapsed.Add(int64(20 * time.Second))
			gone.Summary = "Gone for " + age
			minion.send(gone)
			d.wait(gone.Summary)
			d.want("web01", "192.0.2.11  was connected", "stale: as seen "+age+" ago")
			d.wantNo("● live")
		}
		d.keys("2")
		d.want("192.0.2.11:4505", "stale: as seen")
		minion.send(healthy())
		d.wait("live 0 s")
		d.wantNo("stale")
	}
}

func TestASilentWatchIsNotCalledLive(t *testing.T) {
	d := watch(t, newStandIn(healthy(), link.History{}))
	d.elapsed.Add(int64(time.Minute))
	d.want("no news for 60 s")
}

func TestASavedReportDoesNotAge(t *testing.T) {
	d := sit(t, Options{
		Hosts: []link.Host{host{link.LocalHost, []*standIn{newStandIn(healthy(), link.History{})}}},
		Label: "saved report", Recorded: true,
	})
	d.elapsed.Add(int64(time.Hour))
	d.wait("saved report  2026-03-04 12:00")
}

func TestFreezeHoldsTheScreen(t *testing.T) {
	minion := newStandIn(healthy(), link.History{})
	d := watch(t, minion).play("p", "frozen")
	minion.send(flapping())
	d.until("the news", func() bool { return d.held != nil })
	d.want(" OK ")
	d.keys("p")
	d.want("CRITICAL")
	minion.send(healthy())
	d.wait(" OK ")
	d.keys("p f")
	d.wantNo("frozen")
}

func TestSuspendingEndsTheWatchAndResumingRenewsIt(t *testing.T) {
	minion := newStandIn(healthy(), link.History{})
	d := watch(t, minion).play("ctrl+z", "no shell with job control")
	d.suspends = true
	d.keys("ctrl+z")
	d.until("the suspension", func() bool { return d.suspended && minion.watching.Load() == 0 })
	minion.send(flapping())
	d.deliver(tea.ResumeMsg{})
	d.wait("CRITICAL")
}

func TestCopyPutsTheWholeFindingOnTheClipboard(t *testing.T) {
	d := watch(t, newStandIn(flapping(), link.History{})).play("y", "clipboard")
	encoded := strings.TrimSuffix(strings.TrimPrefix(d.clipboard.String(), "\x1b]52;c;"), "\a")
	text, finding := string(must(base64.StdEncoding.DecodeString(encoded))), flapping().Findings[0]
	for _, want := range []string{string(finding.Code), finding.Summary, finding.Evidence[1], finding.Remedy} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in %q", want, text)
		}
	}
}

func TestAReportSaysWhereItWentOrWhyNot(t *testing.T) {
	path := "/" + strings.Repeat("deep/", 20) + "report.zip"
	for want, err := range map[string]error{"report.zip": nil, "not saved: disk full": errors.New("disk full")} {
		d := sit(t, Options{
			Hosts:      []link.Host{host{link.LocalHost, []*standIn{newStandIn(healthy(), link.History{})}}},
			SaveReport: func(context.Context, link.Minion) (string, error) { return path, err },
		})
		d.play("", " OK ", "s", want)
	}
}

func TestACheckShowsItsResultAndKeepsTheSparklines(t *testing.T) {
	minion := newStandIn(healthy(), link.History{})
	d := watch(t, minion)
	minion.set(func() {
		minion.snapshot = flapping()
		minion.snapshot.Masters[1].Pings = nil
	})
	d.play("c", "Checked at 12:00:00: critical").want("CRITICAL", "▃▄▆")
}

func TestBlockedActionsStayVisibleWithTheReason(t *testing.T) {
	snapshot := healthy()
	snapshot.Blocked = map[link.Action]string{
		link.Failover: "Read-only.", link.Failback: "Read-only.", link.Reconnect: "Read-only.",
	}
	watch(t, newStandIn(snapshot, link.History{})).want("(f failover)", "No failover, failback, reconnect: Read-only.")
}

func TestTheThemeKeyGoesRound(t *testing.T) {
	d := watch(t, newStandIn(healthy(), link.History{}))
	first := d.View()
	d.play("t", "Theme: dark", "tttt", "Theme: default", "g")
	if d.View() != first {
		t.Error("the default theme did not come back")
	}
}

func TestHistoryFiltersFoldsAndShowsSources(t *testing.T) {
	d := watch(t, newStandIn(flapping(), flaps(1000, m1, m2))).play("3", "1000 flaps")
	d.want("every 30 s", "1000 switches")
	d.play("/ quit", "No event matches", "esc / LOST space m2 enter", "500 of 2001 events", "enter",
		"Connection to master lost")
	d.play("esc esc", "1000 flaps", "-", "-60 min", "++", "-5 min")
	if d.quit {
		t.Error("a q in the filter quit")
	}
}

func TestTheHistoryCursorStaysOnItsEvent(t *testing.T) {
	minion := newStandIn(flapping(), flaps(2, m1, m2))
	d := watch(t, minion).play("3 G", "▸ 11:58:40  connected")
	minion.set(func() {
		minion.history = flaps(2, m1, m2)
		minion.history.Events = append(minion.history.Events, link.Event{At: noon, Kind: link.EventStopped})
	})
	minion.send(flapping())
	d.wait("stopped")
	d.want("▸ 11:58:40  connected")
}

func TestAnUnreadOrPartialHistoryIsAskedForAgain(t *testing.T) {
	t.Parallel()
	minion := newStandIn(healthy(), link.History{})
	minion.failure = errors.New("the store is locked")
	d := watch(t, minion).play("3", "cannot be read: the store is locked")
	minion.set(func() {
		minion.failure, minion.history = nil, link.History{Events: flaps(1, m1).Events, Loading: true}
	})
	d.wait("3 events, reading older ones")
	minion.set(func() { minion.history = flaps(2, m1) })
	d.wait("5 events ─")
}

func TestARestartLoopFoldsIntoItsStarts(t *testing.T) {
	var history link.History
	for i := range 40 {
		at := noon.Add(time.Duration(i-40) * 10 * time.Second)
		history.Events = append(history.Events, link.Event{At: at, Kind: link.EventStarted},
			link.Event{At: at.Add(time.Second), Kind: link.EventStopped})
	}
	d := watch(t, newStandIn(down(), history)).play("3")
	d.want(" starts ", "every 10 s")
	d.wantNo("flap")
}

func TestTheLanesFollowAMoveThatTheRevisionMissed(t *testing.T) {
	minion := newStandIn(healthy(), flaps(0, m1))
	d, moved := watch(t, minion), healthy()
	moved.AttachedTo = []string{m2}
	minion.set(func() { minion.history, minion.revision = flaps(1, m2, m1), minion.revision-1 })
	minion.send(moved)
	d.wait("m1 → m2")
}
