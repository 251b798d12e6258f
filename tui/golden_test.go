package tui

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"saltlink/backend/link"
	"saltlink/themes"
	"saltlink/tui/draw"
)

var update = flag.Bool("update", false, "rewrite the golden screens")

var goldenSizes = []draw.Size{{Width: 80, Height: 24}, {Width: 60, Height: 15}, {Width: 160, Height: 45}}

// after opens the flapping minion with a plan at hand, and takes turns to type keys and wait for a text.
func after(plan link.Plan, turns ...string) func(testing.TB) *desk {
	return func(t testing.TB) *desk {
		minion := newStandIn(flapping(), eventful())
		minion.plan = plan
		return watch(t, minion).play(turns...)
	}
}

func hostileAfter(turns ...string) func(testing.TB) *desk {
	return func(t testing.TB) *desk {
		snapshot, history := hostile()
		minion := newStandIn(snapshot, history)
		minion.plan = riskyPlan()
		minion.plan.From, minion.plan.To = snapshot.Masters[0].Name, snapshot.Masters[3].Name
		return watch(t, minion).play(turns...)
	}
}

func (d *desk) play(turns ...string) *desk {
	d.Helper()
	for i, turn := range turns {
		if i%2 == 0 {
			d.keys(turn)
		} else {
			d.wait(turn)
		}
	}
	return d
}

func fleetOf(t testing.TB, count int) (*desk, []*standIn) {
	hosts, minions := crowd(count)
	d := sit(t, Options{Hosts: hosts})
	d.waitGone("waiting")
	return d, minions
}

func fleetAfter(turns ...string) func(testing.TB) *desk {
	return func(t testing.TB) *desk {
		d, _ := fleetOf(t, 12)
		return d.play(turns...)
	}
}

func fleetPlan(turns ...string) func(testing.TB) *desk {
	return func(t testing.TB) *desk {
		d, _ := refusing(t, 1, "[ Fail over ]")
		return d.play(turns...)
	}
}

func fromMaster(turns ...string) func(testing.TB) *desk {
	return func(t testing.TB) *desk { return openMaster(t, Master{}).play(turns...) }
}

var refusedPlan = link.Plan{From: m1, To: m2, Refusal: &link.Refusal{
	Reason:  "The minion's key is pending on " + m2 + ", where it would have no master.",
	Instead: "Run salt-key -a web01 there first.",
}}

var screens = map[string]func(testing.TB) *desk{
	"healthy":         func(t testing.TB) *desk { return watch(t, newStandIn(healthy(), flaps(0, m1))) },
	"link":            after(link.Plan{}),
	"finding":         after(link.Plan{}, "enter"),
	"master":          after(link.Plan{}, "jjj enter"),
	"sockets":         after(link.Plan{}, "2"),
	"history":         after(link.Plan{}, "3 j"),
	"event":           after(link.Plan{}, "3 enter"),
	"config":          after(link.Plan{}, "4"),
	"help":            after(link.Plan{}, "?"),
	"deep":            after(link.Plan{}, "d", "Authentication"),
	"failover":        after(riskyPlan(), "f", "[ Fail over ]", "tab"),
	"fix":             after(fixPlan(), "x", "[ Fix ]"),
	"refused":         after(refusedPlan, "f", "REFUSED"),
	"succeeded":       after(failoverPlan(), "f", "[ Fail over ]", "tab enter", "SUCCEEDED"),
	"hostile-link":    hostileAfter(),
	"hostile-sockets": hostileAfter("2"),
	"hostile-history": hostileAfter("3"),
	"hostile-dialog":  hostileAfter("f", "[ Fail over ]"),
	"fleet":           fleetAfter("space"),
	"fleet-history": func(t testing.TB) *desk {
		hosts, minions := crowd(4)
		for _, minion := range minions {
			minion.history = eventful()
		}
		d := sit(t, Options{Hosts: hosts})
		d.waitGone("waiting")
		return d.play("H", "[web1")
	},
	"fleet-plan":       fleetPlan(),
	"fleet-results":    fleetPlan("+ right enter failover space 2 enter", "[ Close ]"),
	"from-master":      fromMaster(),
	"from-master-help": fromMaster("?"),
	"stale": func(t testing.TB) *desk {
		minion := newStandIn(healthy(), flaps(0, m1))
		d := watch(t, minion)
		d.elapsed.Add(int64(42 * time.Second))
		minion.send(down())
		return d.play("", "not running")
	},
}

func TestGoldenScreens(t *testing.T) {
	for name, open := range screens {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := map[string]string{}
			for _, size := range goldenSizes {
				d := open(t)
				d.resize(size.Width, size.Height)
				wantSound(t, d)
				add := func(folder, screen string) {
					got[folder] += fmt.Sprintf("== %dx%d\n%s\n", size.Width, size.Height, screen)
				}
				add(".", d.text())
				add("colour", d.View())
				d.options.Themes = themes.Cycle(must(themes.Load("")), themes.Terminal{ASCII: true})
				add("ascii", d.text())
			}
			for folder, screens := range got {
				wantGolden(t, filepath.Join("testdata", folder, name+".txt"), screens)
			}
		})
	}
}

func wantGolden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(got),
			0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(must(os.ReadFile(path))), got); diff != "" {
		t.Errorf("%s changed; if that is meant, run go test ./tui -update\n%s", path, diff)
	}
}
