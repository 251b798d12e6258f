package tui

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	tea "github.com/charmbracelet/bubbletea"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
)

func crowdedMaster() masterview.View {
	view := masterview.View{
		At: noon, Running: link.Yes, Interface: "0.0.0.0", PublishPort: 4505, Transport: "zeromq",
		Pending: []string{"newcomer"}, Notes: []string{strings.Repeat("word ", 150) + "the-end"},
		Minions: []masterview.Minion{{ID: "restless", Flapping: link.Yes, PerMinute: new(9.5)}},
		Dead: []masterview.Socket{
			{Role: "publish", Remote: netip.MustParseAddrPort("192.0.2.7:40000"), Unanswered: 4},
		},
	}
	for i := range 500 {
		view.Minions = append(view.Minions,
			masterview.Minion{ID: fmt.Sprint("web", i), Connected: link.Yes, Why: "a socket from its address"})
	}
	return view
}

// openMaster opens the console on a crowded master, unless the test brings its own look.
func openMaster(t testing.TB, master Master) *desk {
	if master.Look == nil {
		master.Look = func(context.Context) masterview.View { return crowdedMaster() }
	}
	if master.Ping == nil {
		master.Ping = func(context.Context) error { return nil }
	}
	return sit(t, Options{Master: &master}).play("", "500 of 501")
}

func TestAMastersFirstScreenShowsEveryKindOfTrouble(t *testing.T) {
	d := openMaster(t, Master{})
	for _, size := range goldenSizes {
		d.resize(size.Width, size.Height)
		d.want("restless", "flapping", "9.5", "newcomer", "192.0.2.7:40000")
	}
	d.resize(40, 10)
	d.want("60x15", "--for")
}

func TestKeysNarrowAndScrollAMastersMinions(t *testing.T) {
	d := openMaster(t, Master{})
	d.resize(80, 40)
	d.play("G", "web499").wantNo("restless")
	d.play("!", "restless").wantNo("web4")
	d.play("!/web49 enter", "web490").wantNo("restless")
	d.play("enter", "Details").want("the-end")
}

func TestAFrozenMastersViewGoesOnAfterTheThaw(t *testing.T) {
	var looks atomic.Int32
	d := openMaster(t, Master{Look: func(context.Context) masterview.View {
		view := crowdedMaster()
		view.Pending = []string{fmt.Sprint("look-", looks.Add(1))}
		return view
	}})
	d.keys("p")
	d.until("the next look", func() bool { return d.held != nil })
	d.want("frozen", "look-1")
	d.play("p", "look-2", "", "look-3")
}

func TestAMastersViewIsNotSuspended(t *testing.T) {
	d := openMaster(t, Master{})
	d.suspends = true
	d.keys("ctrl+z")
	d.want("cannot be suspended")
}

func TestOnePingAtATimeAndItsFailureIsShown(t *testing.T) {
	release := make(chan struct{})
	d := openMaster(t, Master{PingFirst: true, Ping: func(context.Context) error {
		<-release
		return errors.New("salt \x1b[2Jfailed")
	}})
	d.want("pinging")
	if _, cmd := d.Update(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune("c")}); cmd != nil {
		t.Error("a second ping began")
	}
	close(release)
	d.play("", "salt failed").wantNo("pinging")
	d.keys("c")
	d.want("pinging")
}

func TestEnterOpensAMissingMinionAndEscComesBack(t *testing.T) {
	own := newStandIn(flapping(), link.History{})
	d := openMaster(t, Master{Minion: func(masterview.Minion) link.Minion { return own }})
	d.play("enter", "wrong end").want("1 Link")
	d.play("esc", "500 of 501")
}

func TestOneKeyChangesBetweenAHostsMinionAndItsMaster(t *testing.T) {
	d := sit(t, Options{
		Hosts:  []link.Host{host{link.LocalHost, []*standIn{newStandIn(healthy(), link.History{})}}},
		Master: &Master{Look: func(context.Context) masterview.View { return crowdedMaster() }},
	})
	d.play("", "web01", "m", "500 of 501", "m", "1 Link").wantNo("500 of 501")
}
