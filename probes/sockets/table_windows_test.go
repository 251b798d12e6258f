package sockets

import (
	"reflect"
	"slices"
	"testing"

	psnet "github.com/shirou/gopsutil/v4/net"
	"golang.org/x/sys/windows"
)

func TestAnEmptyTableIsBelievedOnlyWhenWindowsAgrees(t *testing.T) {
	for name, test := range map[string]struct {
		readings []int
		rows     uint32
		failure  error
		want     int
		unknown  bool
	}{
		"read":              {readings: []int{2}, want: 2},
		"really empty":      {readings: []int{0}},
		"filled meanwhile":  {readings: []int{0, 1}, rows: 1, want: 1},
		"an error, dropped": {readings: []int{0}, failure: windows.ERROR_NOT_ENOUGH_MEMORY, unknown: true},
		"never read":        {readings: []int{0, 0}, rows: 1, unknown: true},
	} {
		read := func() ([]psnet.ConnectionStat, error) {
			rows := make([]psnet.ConnectionStat, test.readings[0])
			test.readings = test.readings[1:]
			return rows, nil
		}
		got, err := believed(read, func() (uint32, error) { return test.rows, test.failure })
		if len(got) != test.want || (err != nil) != test.unknown {
			t.Errorf("%s: %d rows, error %v", name, len(got), err)
		}
	}
}

func TestTheCountSeesAnOpenSocket(t *testing.T) {
	connect(t, "127.0.0.1:0")
	if rows, err := rowsOf(windows.AF_INET); rows == 0 || err != nil {
		t.Errorf("%d rows, error %v", rows, err)
	}
}

func TestOnlySocketPairsAreLeftOut(t *testing.T) {
	row := func(local, remote uint32, state string) psnet.ConnectionStat {
		return psnet.ConnectionStat{
			Laddr: psnet.Addr{IP: "127.0.0.1", Port: local}, Raddr: psnet.Addr{IP: "127.0.0.1", Port: remote},
			Status: state,
		}
	}
	pair := []psnet.ConnectionStat{row(50001, 50002, Established), row(50002, 50001, Established)}
	others := []psnet.ConnectionStat{
		row(4505, 0, "LISTEN"), row(50003, 4505, Established), row(4505, 50003, Established), row(50004, 4506, SynSent),
	}
	if kept := withoutPairs(slices.Concat(pair, others)); !reflect.DeepEqual(kept, others) {
		t.Errorf("kept %v", kept)
	}
}
