package bus

import (
	"bufio"
	"bytes"
	"cmp"
	"maps"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/probes/internal/wire"
)

func copyOf(t *testing.T, job wire.Fields) (s ScheduleCopy) {
	t.Helper()
	if err := msgpack.Unmarshal(wire.Pack(wire.Fields{"job": job}), &s.entries); err != nil {
		t.Fatal(err)
	}
	return s
}

func saltTime(text string) msgpack.RawMessage { return append([]byte{0xc7, 24, 78}, text...) }

func TestAPostponedJobKeepsAllElse(t *testing.T) {
	job := copyOf(t, wire.Fields{
		nextRun: saltTime("20261231T23:59:50.000123"), "splay": nil, "_splay": saltTime("20261231T23:59:55.000000"),
	}).job("job")
	if !job.postpone(15 * time.Second) {
		t.Fatal("it has no next run")
	}
	sent := wire.Pack(wire.Fields{"job": job})
	if !bytes.Contains(sent, saltTime("20270101T00:00:05.000123")) || !bytes.Contains(sent, []byte("\xa5splay\xc0")) ||
		bytes.Contains(sent, []byte("_splay")) {
		t.Errorf("%q", sent)
	}
	if copyOf(t, wire.Fields{nextRun: nil}).job("job").postpone(time.Second) {
		t.Error("a job with no next run was postponed")
	}
}

func TestOnlyTheOperatorsSettingsMakeAJobDiffer(t *testing.T) {
	configured := wire.Fields{"function": "test.ping", "hours": 1}
	for name, c := range map[string]struct {
		more    wire.Fields
		differs bool
	}{
		"it has run": {wire.Fields{
			"name": "job", "run": true, "splay": nil, "jid_include": true, "maxrunning": 1, "_seconds": 3600,
		}, false},
		"enabled":          {wire.Fields{"enabled": true}, false},
		"disabled":         {wire.Fields{"enabled": false}, true},
		"another interval": {wire.Fields{"hours": 2}, true},
		"arguments":        {wire.Fields{"args": []string{"a"}}, true},
	} {
		changed := maps.Clone(configured)
		maps.Copy(changed, c.more)
		if maps.Equal(copyOf(t, configured).settings("job"), copyOf(t, changed).settings("job")) == c.differs {
			t.Errorf("%s: want it to differ: %v", name, c.differs)
		}
	}
}

func TestAReturnIsReadInEachReleasesForm(t *testing.T) {
	published := wire.Fields{"cmd": "_return", "jid": "1", "fun": "cmd.run", "fun_args": []string{"secret"}}
	scheduled := wire.Fields{"cmd": "_return", "jid": "req", "fun": "cmd.run", "schedule": "nightly"}
	for _, c := range []struct {
		tag  string
		data wire.Fields
		want Return
	}{
		{tagRequest + "m1", published, Return{ID: "1", Function: "cmd.run", Master: "m1"}},
		{tagRequest + "4f2a/m1", published, Return{ID: "1", Function: "cmd.run", Master: "m1"}},
		{tagScheduled, scheduled, Return{ID: "nightly", Function: "cmd.run"}},
		{tagRequest + "m1", scheduled, Return{}},
		{tagRequest + "4f2a/m1", wire.Fields{"cmd": "_file_envs"}, Return{}},
	} {
		m, _, err := readMessage(bufio.NewReader(bytes.NewReader(bare.encode(c.tag, c.data))))
		if err != nil || *cmp.Or(m.job, &Return{}) != c.want {
			t.Errorf("%s: %+v, %v", c.tag, m.job, err)
		}
	}
}
