package source

import (
	"testing"
	"time"

	"saltlink/probes/config"
	"saltlink/probes/saltlog"
)

func TestTrimForgetsTheKeysWithTheEntries(t *testing.T) {
	l := LogEnd(config.Config{})
	for i := range 2*KeepsLines + 1 {
		at := time.Unix(int64(i), 0)
		l.Read(saltlog.Entry{Kind: saltlog.SettingUp, At: at, Stamp: at.Format(time.DateTime), PID: 7})
	}
	l.Trim()
	if len(l.Entries) != KeepsLines || len(l.keys) != KeepsLines {
		t.Errorf("%d entries and %d keys are kept, want %d of each", len(l.Entries), len(l.keys), KeepsLines)
	}
}
