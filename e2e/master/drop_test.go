//go:build linux

package master

import (
	"strings"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

type view struct {
	Dead []struct{ Remote string } `json:"dead_sockets"`
}

// dropOldAddress changes one minion's address and cures both ends, while another is stopped and must keep its socket.
func (s site) dropOldAddress(t *testing.T, master *lab.Master, roaming, stopped *lab.Minion) {
	old := roaming.Host.IPv4
	roaming.Host.ChangeAddress()
	if master.Ping(roaming, 2*time.Second) {
		t.Fatal("the fault did not take")
	}
	if result := roaming.Saltlink("reconnect", "--yes", "--accept", "via-other-masters"); result.Code != 0 {
		t.Fatal(result)
	}
	master.WaitPing(roaming)
	var seen view
	lab.Eventually(t, "the view shows the dead socket", func() bool {
		seen = decode[view](t, s.Finish(s.command(master, "master", "--json", "--for", "0s")))
		return len(seen.Dead) > 0
	})
	// A 3008 master sends heartbeats, so the request socket may be dead already too.
	for _, dead := range seen.Dead {
		if !strings.HasPrefix(dead.Remote, old+":") {
			t.Errorf("%s is not dead", dead.Remote)
		}
	}
	drop := []string{"master", "drop", "--silence", "3s", "--yes"}
	s.run(t, master, 1, append(drop, "--read-only"), "read-only")
	if lab.Matrix() {
		t.Log(s.run(t, master, 0, []string{"master", "--ping", "--for", "3s"}, "it answered a job",
			"dead socket", "publish socket to "+old).Stdout)
		t.Log(s.run(t, master, 0, append(drop, "--dry-run"), "Drop the publish socket to "+old).Stdout)
	}
	if s.sockets(master, "dst "+old) == "" {
		t.Fatal("the old sockets went by themselves")
	}

	stopped.Freeze()
	spared := s.sockets(master, "sport = :4505 and dst "+stopped.Host.IPv4)
	t.Log(s.run(t, master, 0, append(drop, "--accept", "cut-off"), "SUCCEEDED  "+old).Stdout)
	if left := s.sockets(master, "dst "+old); left != "" {
		t.Errorf("sockets to the old address remain:\n%s", left)
	}
	if now := s.sockets(master, "sport = :4505 and dst "+stopped.Host.IPv4); spared == "" || now != spared {
		t.Errorf("the stopped minion's socket was %q, and is %q", spared, now)
	}
	stopped.Thaw()
	master.WaitPing(stopped)
	master.WaitPing(roaming)
}
