package triage

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/internal/list"
)

const thisMaster, otherMaster = "192.0.2.1", "192.0.2.2"

// master has the ids as its accepted minions, of which only "up" answers.
type master []string

func (master) Close() {}

func (m master) Ask(context.Context, masterview.Question) (masterview.View, error) {
	return masterview.View{
		Pinged:  true,
		Masters: []masterview.Health{{Addresses: []netip.Addr{netip.MustParseAddr(thisMaster)}}},
		Minions: list.Map(m, func(id string) masterview.Minion {
			up := link.AnswerOf(id == "up")
			return masterview.Minion{ID: id, Connected: up, Answers: up, Why: "no socket"}
		}),
	}, nil
}

// host runs one minion, whose actions all succeed.
type host struct {
	link.Minion
	says link.Snapshot
}

func (host) Name() string                                       { return "host" }
func (host) Close() error                                       { return nil }
func (h host) Minions(context.Context) []link.Minion            { return []link.Minion{h} }
func (h host) Check(context.Context, link.Depth) link.Snapshot  { return h.says }
func (h host) Plan(_ context.Context, r link.Request) link.Plan { return link.Plan{Request: r, PID: 1} }

func (host) Apply(_ context.Context, plan link.Plan, _ link.Consent, _ func(link.Step)) link.Result {
	return plan.Result(link.Succeeded, "Done.")
}

func broken(id string, code link.Code) link.Snapshot {
	return link.Snapshot{ID: id, Status: link.StatusCritical, Findings: []link.Finding{{Code: code}}}
}

func on(id, address string) link.Snapshot {
	return link.Snapshot{
		ID: id, Status: link.StatusOK, AttachedTo: []string{"m"}, Masters: []link.Master{{Name: "m", Address: address}},
	}
}

func newSite(t *testing.T) *Site {
	hosts := map[string]link.Snapshot{
		"away": on("away", otherMaster), "mute": on("mute", thisMaster), "reused": on("stranger", thisMaster),
		"down": broken("down", link.CodeMinionDown), "up": on("up", thisMaster),
	}
	ids := master{"away", "down", "mute", "nowhere", "reused", "up"}
	for _, id := range []string{"web1", "web2", "web3"} {
		hosts[id], ids = broken(id, link.CodeStaleAddress), append(ids, id)
	}
	site := &Site{Masters: ids, Reach: func(m masterview.Minion) (link.Host, error) {
		if says, known := hosts[m.ID]; known {
			return host{says: says}, nil
		}
		return nil, ErrNoAddress
	}}
	t.Cleanup(site.Close)
	return site
}

func TestMinionsAreGroupedByCause(t *testing.T) {
	site := newSite(t)
	report, err := site.Run(t.Context(), "")
	got := list.Map(report.Groups, func(g Group) string {
		return fmt.Sprint(g.Code, list.Map(g.Minions, func(s link.Snapshot) string { return s.ID }))
	})
	want := []string{
		"stale-address[web1 web2 web3]", "host-unreachable[nowhere reused]", "cannot-tell[mute]", "minion-down[down]",
		"[away]",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("%q, %v", got, err)
	}
	if evidence := report.Groups[1].Minions[0].Findings[0].Evidence; !slices.Contains(evidence,
		"On the master: no socket.") {
		t.Errorf("want what the master knows: %q", evidence)
	}
	if site.minions["up"] != nil {
		t.Error("the host of a minion that answers was opened")
	}
}

func TestOnlyTheMastersPingMakesAFixSucceed(t *testing.T) {
	site := newSite(t)
	for id, want := range map[string]string{
		"up":      "succeeded Done. It answers the master's ping.",
		"mute":    "failed Done. But it does not answer",
		"away":    "succeeded Done. It is on a master that is not in view",
		"reused":  "refused Cannot reach the minion: the minion there is stranger",
		"nowhere": "refused Cannot reach the minion: the master knows no address",
	} {
		m := site.Minion(masterview.Minion{ID: id})
		result := m.Apply(t.Context(), m.Plan(t.Context(), link.Request{Action: link.Reconnect}), link.Consent{}, nil)
		if got := string(result.Outcome) + " " + result.Message; !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s", id, got)
		}
	}
}
