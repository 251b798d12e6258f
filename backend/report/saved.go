package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

const savedReason = "This is a saved report."

// Open returns the hosts of a saved report. Their minions stand still and refuse every action.
func Open(path string) ([]link.Host, error) {
	d, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, cause(err))
	}
	return hostsOf(d), nil
}

func hostsOf(d document) []link.Host {
	var hosts []link.Host
	byName := map[string]*savedHost{}
	for _, e := range d.Minions {
		e.Snapshot, e.History = link.Scrub(e.Snapshot), link.Scrub(e.History)
		host := byName[e.Snapshot.Host]
		if host == nil {
			host = &savedHost{name: e.Snapshot.Host}
			byName[host.name], hosts = host, append(hosts, host)
		}
		host.minions = append(host.minions, savedMinion{&e})
	}
	return hosts
}

type savedHost struct {
	name    string
	minions []link.Minion
}

func (h *savedHost) Name() string                          { return h.name }
func (h *savedHost) Minions(context.Context) []link.Minion { return h.minions }
func (h *savedHost) Close() error                          { return nil }

type savedMinion struct{ *entry }

// target keeps advice from being pasted on the host where the report is opened.
func (m savedMinion) target() link.Target {
	return link.Target{Host: cmp.Or(m.Snapshot.ID, "the minion")}
}

func (m savedMinion) Check(context.Context, link.Depth) link.Snapshot {
	snapshot := link.Aim(m.target(), m.Snapshot)
	snapshot.Blocked = map[link.Action]string{}
	for _, action := range []link.Action{link.Failover, link.Failback, link.Reconnect, link.Restart, link.Fix} {
		snapshot.Blocked[action] = savedReason
	}
	return snapshot
}

func (m savedMinion) Watch(ctx context.Context) <-chan link.Update {
	updates := make(chan link.Update, 1)
	updates <- link.Update{Snapshot: m.Check(ctx, link.Quick), Revision: 1}
	context.AfterFunc(ctx, func() { close(updates) })
	return updates
}

func (m savedMinion) History(_ context.Context, query link.Query) (link.History, error) {
	h := m.entry.History
	h.Events, h.Periods, h.Loading = slices.Clone(h.Events), slices.Clone(h.Periods), false
	return link.Aim(m.target(), history.Narrow(h, query)), nil
}

func (m savedMinion) Observe(context.Context, link.Depth) (link.Observation, error) {
	var observation *link.Observation
	if err := json.Unmarshal(m.Observation, &observation); err != nil || observation == nil {
		return link.Observation{},
			errors.Join(errors.New("the report has no observation of this minion that can be read"), err)
	}
	return link.Scrub(link.Aim(m.target(), *observation)), nil
}

func (m savedMinion) Plan(_ context.Context, request link.Request) link.Plan {
	refusal := &link.Refusal{Reason: savedReason, Instead: "Run saltlink on the minion's host to act."}
	return link.Plan{Request: link.Scrub(request), Host: m.Snapshot.Host, ID: m.Snapshot.ID, Refusal: refusal}
}

func (m savedMinion) Apply(_ context.Context, plan link.Plan, _ link.Consent, _ func(link.Step)) link.Result {
	return link.Scrub(plan.Result(link.Refused, savedReason))
}
