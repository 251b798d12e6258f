package fleet

import (
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/tui/feed"
)

func (d *desk) wantRows(want string) {
	d.t.Helper()
	var names []string
	for _, each := range d.screen.roster.shown {
		names = append(names, each.name)
	}
	if got := strings.Join(names, " "); got != want {
		d.t.Errorf("rows %q, want %q", got, want)
	}
}

func TestSummaryTellsADeadMasterFromOneCutOff(t *testing.T) {
	d := sit(t, 41)
	news := d.news(func(i int, id string) link.Snapshot {
		s := healthy(id)
		s.Masters[1].Answers, s.Masters[2].Answers = link.No, link.AnswerOf(i != 6)
		return s
	})
	news[40] = d.news(func(_ int, id string) link.Snapshot { return healthy(id) })[40].
		With(link.Snapshot{Status: link.StatusUnknown, Findings: []link.Finding{{Code: link.CodeHostUnreachable}}},
			news[0].Received)
	d.screen.Update(news)
	d.wait("m1 40 connected answers all 40", "m2 0 connected is down for all 40",
		"m3 0 connected answers 39; only web7 is cut off", "web41 unknown ? stale")
}

func TestWorstFirstWithSortFilterAndFaults(t *testing.T) {
	d := sit(t, 10)
	d.screen.Update(d.news(func(i int, id string) link.Snapshot {
		if status, ill := map[int]link.Status{2: link.StatusWarning, 9: link.StatusCritical}[i]; ill {
			return faulty(id, status, link.Finding{Code: link.CodeFlapping})
		}
		return healthy(id)
	}))
	d.wantRows("web10 web3 web1 web2 web4 web5 web6 web7 web8 web9")
	d.keys("!").wantRows("web10 web3")
	d.keys("o").wantRows("web3 web10")
	d.keys("! /WEB1 enter").wantRows("web1 web10")
	d.keys("esc /flap space crit enter").wantRows("web10")
}

func TestUploadShowsInItsRow(t *testing.T) {
	d := sit(t, 2)
	d.stubs[1].status = "uploading 40% of 25 MB"
	d.wait("2 waiting", "web2 waiting uploading 40% of 25 MB")
	if d.keys("a f"); d.dialog != nil {
		t.Error("a host that has not answered is acted on")
	}
}

func TestCursorStaysOnItsMinion(t *testing.T) {
	d := sit(t, 3).allWell().keys("j")
	d.screen.Update(feed.Batch{
		d.news(func(_ int, id string) link.Snapshot { return faulty(id, link.StatusCritical, link.Finding{}) })[2],
	})
	d.keys("f").wait("Fail over web2")
}

func TestSelectionNeedsItsRisksAndTheTypedPhrase(t *testing.T) {
	d := sit(t, 4).allWell()
	d.stubs[1].risks = []link.Risk{{Name: link.RiskWillFailBack, Why: "It returns."}}
	d.keys("space space space f").wait("3 minions: failover from m1 to m2", "web1, web2 and web3", "For web2",
		"3 batches of 1, 2 s apart")
	d.keys("+ pppp right enter").wait("2 batches of 2, 0 s apart", "1 risk to accept first")
	d.keys("space tab enter y enter").wait("Type failover 3", "That does not match")
	d.keys("esc").wantApplied("")

	d.keys("f").wait("[ Fail over ]").keys("pppp tab space tab enter failover space 3 enter").
		wait("SUCCEEDED 3 succeeded", "succeeded web3: Done.")
	d.wantApplied("web1 web2 web3")
}

func TestBatchStopsAtTheFirstFailure(t *testing.T) {
	d := sit(t, 3).allWell()
	d.stubs[1].outcome = link.Failed
	d.keys("a b").wait("[ Fail back ]").keys("pppp right enter failback space 3 enter")
	d.wait("1 succeeded, 1 failed, 1 refused", "refused web3: Not tried: the action went wrong on web2.").
		wantApplied("web1 web2")
}

func TestEscapeStopsAfterTheBatch(t *testing.T) {
	d := sit(t, 3).allWell()
	d.stubs[0].hold = make(chan struct{})
	d.keys("a r").wait("[ Reconnect ]").keys("right enter reconnect space 3 enter").
		wait("Batch 1 of 3", "running web1: Moving")
	if d.keys("esc").wait("Stopping"); !d.dialog.Busy() {
		t.Error("the console could quit without a question")
	}
	close(d.stubs[0].hold)
	d.wait("1 succeeded, 2 refused").wantApplied("web1")
}

func TestCureGoesOnlyToThoseThatNeedIt(t *testing.T) {
	d := sit(t, 4)
	cure := link.Request{Action: link.Fix, Code: link.CodeWrongEnd}
	d.screen.Update(d.news(func(i int, id string) link.Snapshot {
		if i%2 == 1 {
			return faulty(id, link.StatusCritical, link.Finding{Code: cure.Code, Cure: &cure})
		}
		return healthy(id)
	}))
	d.keys("a x").wait("on 2 minions", "[ Fix ]").keys("+ right enter fix space 2 enter").wait("2 succeeded").
		wantApplied("web2 web4")
	if got := *d.stubs[1].applied.Load(); got != cure {
		t.Errorf("applied %+v", got)
	}
}
