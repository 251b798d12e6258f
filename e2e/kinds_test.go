//go:build linux

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// only runs saltlink on the one daemon that has that name.
func only(minion *lab.Minion, name string) func(...string) lab.Result {
	return func(args ...string) lab.Result { return minion.Saltlink(append(args, "-c", name)...) }
}

func kindsOf(all []verdict) (kinds []string) {
	for _, v := range all {
		kinds = append(kinds, strings.TrimSpace(v.Kind+" "+v.ID+" "+v.Status))
	}
	return kinds
}

func wantKinds(t *testing.T, run lab.Result, want ...string) []verdict {
	t.Helper()
	all := verdicts(t, run)
	if !slices.Equal(kindsOf(all), want) {
		t.Fatalf("want %q: %v", want, run)
	}
	return all
}

// A dummy proxy never answers on 3008.
func TestEachProxyIsAMinion(t *testing.T) {
	all := []lab.Setup{lab.OldZeroMQ, "3006.30-zeromq", "3007.17-zeromq"}
	lab.OnSetups(t, all[:1], all, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		host, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		var proxies []*lab.Minion
		var healthy []string
		for n := range lab.Pick(3, 12) {
			proxies = append(proxies, host.AddProxy(fmt.Sprintf("sw%02d", n)))
			healthy = append(healthy, "proxy "+proxies[n].ID+" ok")
		}
		for _, proxy := range proxies {
			proxy.WaitAttached()
		}
		wantKinds(t, host.Saltlink("check", "--json"), healthy...)
		wantKinds(t, host.Saltlink("check", "--json", "-c", host.ConfigDir), healthy...)

		first, other := proxies[0], proxies[1]
		own := func(proxy *lab.Minion) string { return filepath.Join(host.ConfigDir, "proxy.d", proxy.ID) }
		starts := other.Starts()
		wantUsable(t, l, first, only(host, own(first)))
		if past := only(host, own(other))("history"); other.Starts() != starts ||
			strings.Contains(past.Stdout, "failback") {
			t.Errorf("the other proxy was moved too, or shares the history: %v", past)
		}

		m1.WaitPing(first)
		if run := host.Saltlink("failover", "--yes", "--batch", "2", "--pause", "0s"); run.Code != 0 {
			t.Fatal(run)
		}
		for _, proxy := range proxies {
			m2.WaitPing(proxy)
		}

		other.Kill()
		healthy[1] = "proxy " + other.ID + " critical"
		wantKinds(t, host.Saltlink("check", "--json"), healthy...)[1].
			wantFinding(t, "minion-down").wantWords(t, "restart -c "+own(other))
	})
}
