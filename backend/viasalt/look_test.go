package viasalt

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
	"saltlink/probes/saltcmd"
)

func always(dispatch.Op) bool { return true }

// checkAll works through the minions as the commands do, a few at a time.
func checkAll(ctx context.Context, minions []link.Minion, depth link.Depth) []link.Snapshot {
	snapshots := make([]link.Snapshot, len(minions))
	var group errgroup.Group
	group.SetLimit(16)
	for i, minion := range minions {
		group.Go(func() error {
			snapshots[i] = minion.Check(ctx, depth)
			return nil
		})
	}
	_ = group.Wait()
	return snapshots
}

func TestOneJobChecksAFleet(t *testing.T) {
	inSite(t, 60, func(t *testing.T, s *site, minions []link.Minion) {
		s.minions["web07"].deaf = always
		for i, got := range checkAll(t.Context(), minions, link.Quick) {
			_, unreachable := got.Finding(link.CodeHostUnreachable)
			if unreachable != (i == 7) || got.Host != got.ID || i != 7 && got.Summary != got.ID+" is well" {
				t.Errorf("%d: %+v", i, got)
			}
		}
		if minions[0].Check(t.Context(), link.Quick); len(s.published(dispatch.Check)) != 2 {
			t.Errorf("%d jobs, want one for all and a fresh one for the second look", len(s.published(dispatch.Check)))
		}
	})
}

func TestARehearsalGoesOnlyToThoseAsked(t *testing.T) {
	inSite(t, 20, func(t *testing.T, s *site, minions []link.Minion) {
		s.minions["web19"].deaf = func(dispatch.Op) bool { t.Error("web19 got a job"); return false }
		checkAll(t.Context(), minions[:10], link.Deep)
	})
}

func TestASilentMinionHoldsUpNoOther(t *testing.T) {
	inSite(t, 2, func(t *testing.T, s *site, minions []link.Minion) {
		s.minions["web00"].deaf = always
		go minions[0].Check(t.Context(), link.Quick)
		start := time.Now()
		if minions[1].Check(t.Context(), link.Quick).Status != link.StatusOK || time.Since(start) > time.Second {
			t.Errorf("it took %v", time.Since(start))
		}
	})
}

func TestWhatComesBackIsJudgedScrubbedAndBounded(t *testing.T) {
	packed := func(r reply) string {
		word, _ := pack(r)
		return string(output(word))
	}
	const missing = `"ERROR: Unable to run command '['saltlink']' with the context ` +
		`'{'env': {'TOKEN': 'secret'}}', reason: `
	for returns, want := range map[string]string{
		missing + `[Errno 2] No such file or directory"`:                         "not installed",
		missing + `[WinError 2] Das System kann die Datei nicht finden"`:         "not installed",
		missing + `[Errno 13] Permission denied"`:                                "Permission denied",
		`"'cmd.run_all' is not available."`:                                      "is not available",
		`{"retcode": 64}`:                                                        "too old",
		`{"retcode": 2, "stderr": "\u001b[2J` + strings.Repeat("x", 9999) + `"}`: "code 2: xxx",
		`[1]`:                             "something else",
		string(output("saltlink.2.AAAA")): "protocol",
		string(output(prefix + "AAAA")):   "damaged",
		packed(reply{ID: "other"}):        "found the minion other there instead",
		packed(reply{}):                   "sent no answer",
	} {
		inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
			s.minions["web00"].returns = returns
			got := minions[0].Check(t.Context(), link.Quick)
			if got.Status != link.StatusUnknown || !strings.Contains(got.Summary, want) || len(got.Summary) > 400 ||
				strings.ContainsAny(got.Summary, "\x1b") || strings.Contains(got.Summary, "secret") {
				t.Errorf("want %q: %s: %q", want, got.Status, got.Summary)
			}
		})
	}
}

func TestALongHistoryKeepsItsNewestPart(t *testing.T) {
	inSite(t, 1, func(t *testing.T, s *site, minions []link.Minion) {
		m := s.minions["web00"]
		for range 2500 {
			event := link.Event{Kind: link.EventLost}
			for range 20 {
				event.Detail += rand.Text()
			}
			m.events = append(m.events, event)
		}
		got, err := minions[0].History(t.Context(), link.Query{})
		if err != nil || len(got.Events) != 1250 || got.Events[1249].Detail != m.events[2499].Detail ||
			!strings.Contains(got.Notes[0], "1250 of 2500") {
			t.Errorf("%d events, %v, %v", len(got.Events), got.Notes, err)
		}
	})
}

func TestWatchesShareJobs(t *testing.T) {
	inSite(t, 2, func(t *testing.T, s *site, minions []link.Minion) {
		minions[0].Watch(t.Context())
		minions[1].Watch(t.Context())
		if time.Sleep(3*DefaultEvery + time.Second); len(s.published(dispatch.Watch)) != 4 {
			t.Errorf("%d jobs", len(s.published(dispatch.Watch)))
		}
	})
}

func TestAnEventIsNewsOnceThoughItsTimeShifts(t *testing.T) {
	lost := link.Event{Kind: link.EventLost, At: time.Now()}
	shifted, again := lost, lost
	shifted.At, again.At = lost.At.Add(-500*time.Millisecond), lost.At.Add(2*time.Second)
	if got := news([]link.Event{lost}, []link.Event{shifted, again}); len(got) != 1 || !got[0].At.Equal(again.At) {
		t.Errorf("%+v", got)
	}
}

func TestTwoActionsInOneSecondAreBothNews(t *testing.T) {
	first := link.Event{Kind: link.EventAction, At: time.Now(), Record: new(link.Record)}
	second := first
	second.At = first.At.Add(time.Millisecond)
	if got := news([]link.Event{first}, []link.Event{first, second}); len(got) != 1 || !got[0].At.Equal(second.At) {
		t.Errorf("%+v", got)
	}
}

func TestATargetWithoutMinionsSaysSo(t *testing.T) {
	inSite(t, 0, func(t *testing.T, _ *site, minions []link.Minion) {
		got := minions[0].Check(t.Context(), link.Quick)
		if !strings.Contains(got.Summary, "no accepted minion matches *") {
			t.Error(got.Summary)
		}
	})
}

func FuzzReturn(f *testing.F) {
	word, _ := pack(reply{Problem: "\x1b[2J"})
	f.Add([]byte(output(word)))
	f.Add([]byte(`"Unable to run command, reason: \u001b"`))
	f.Fuzz(func(t *testing.T, value []byte) {
		_, err := readReturn(saltcmd.Return{ID: "a", Value: value}, "saltlink")
		if err != nil && (link.Clean(err.Error()) != err.Error() || len(err.Error()) > 1000) {
			t.Errorf("%q", err)
		}
	})
}
