package master

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/themes"
)

func open(t *testing.T, width, height int) *screen {
	view := masterview.View{
		At: time.Now(), Running: link.Yes, Pending: []string{"newcomer"}, Notes: []string{strings.Repeat("word ", 150) + "the-end"},
		Minions: []masterview.Minion{{ID: "restless", Flapping: link.Yes, PerMinute: new(9.5)}},
		Dead:    []masterview.Socket{{Role: "publish", Remote: netip.MustParseAddrPort("192.0.2.7:40000"), Unanswered: 4}},
	}
	for i := range 500 {
		view.Minions = append(view.Minions, masterview.Minion{ID: fmt.Sprint("web", i), Connected: link.Yes, Why: "a socket from its address"})
	}
	s := &screen{ctx: t.Context(), now: time.Now, Options: Options{Themes: []themes.Theme{{}}}}
	s.Update(tea.WindowSizeMsg{Width: width, Height: height})
	s.Update(view)
	return s
}

func (s *screen) typeIn(text string) (cmd tea.Cmd) {
	for _, r := range text {
		key := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}}
		if r == '\r' {
			key = tea.KeyMsg{Type: tea.KeyEnter}
		}
		_, cmd = s.Update(key)
	}
	return cmd
}

func (s *screen) want(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if text, unwanted := strings.CutPrefix(text, "no "); strings.Contains(s.View(), text) == unwanted {
			t.Errorf("%q, unwanted: %v\n%s", text, unwanted, s.View())
		}
	}
}

func TestTheFirstScreenShowsEveryKindOfTrouble(t *testing.T) {
	for _, size := range [][2]int{{60, 15}, {80, 24}, {200, 60}} {
		s := open(t, size[0], size[1])
		s.want(t, "500 of 501", "restless", "flapping", "9.5", "newcomer", "192.0.2.7:40000")
		lines := strings.Split(s.View(), "\n")
		for _, line := range lines {
			if len(lines) != size[1] || ansi.StringWidth(line) > size[0] {
				t.Fatalf("%v: %d lines, %q", size, len(lines), line)
			}
		}
	}
	open(t, 40, 10).want(t, "60x15")
}

func TestKeysNarrowScrollAndFreeze(t *testing.T) {
	s := open(t, 80, 40)
	s.typeIn("G")
	s.want(t, "web499", "no restless")
	s.typeIn("!")
	s.want(t, "restless", "no web4")
	s.typeIn("!/web49\r")
	s.want(t, "web490", "no restless")
	s.typeIn("p")
	s.Update(masterview.View{At: time.Now()})
	s.want(t, "frozen", "web490")
	s.typeIn("\r")
	s.want(t, "Details", "the-end")
}

func TestOnePingAtATimeAndItsFailureIsShown(t *testing.T) {
	s := open(t, 80, 24)
	s.Ping = func(context.Context) error { return errors.New("salt \x1b[2Jfailed") }
	ping := s.typeIn("c")
	if s.want(t, "pinging"); s.typeIn("c") != nil {
		t.Error("a second ping began")
	}
	s.Update(ping())
	s.want(t, "salt failed", "no pinging")
}
