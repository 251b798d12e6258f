package dispatch

import (
	"testing"

	"saltlink/backend/link"
)

func TestSlowReaderSkipsSnapshotsAndKeepsBoundedEvents(t *testing.T) {
	updates := make(chan link.Update, 1)
	for i := range 30 {
		Post(updates, link.Update{Revision: uint64(i), Events: make([]link.Event, 1000)})
	}
	if last := <-updates; last.Revision != 29 || len(last.Events) != maxBacklog+1000 {
		t.Errorf("revision %d with %d events", last.Revision, len(last.Events))
	}
}

func TestAnAnswerThatLacksWhatWasAskedIsAFailure(t *testing.T) {
	far := Host{Host: "far"}
	if got := far.Snapshot(Answer{}, nil); got.Status != link.StatusUnknown || got.Host != "far" {
		t.Errorf("%+v", got)
	}
	if got := far.Observation(Answer{}, nil); got.Unreachable != ErrNoAnswer.Error() || got.Host != "far" {
		t.Errorf("%+v", got)
	}
	asked, other := link.Request{Action: link.Failover}, &link.Plan{Request: link.Request{Action: link.Restart}}
	for _, answer := range []Answer{{}, {Plan: other}} {
		if got, err := far.Plan(asked, answer, nil); err == nil || got.Request != asked || got.Host != "far" {
			t.Errorf("%+v, %v", got, err)
		}
	}
}
