package demo

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/internal/list"
)

// jobTime is how long a stand-in master waits for a return.
const jobTime = 500 * time.Millisecond

// View returns the view from the demo's masters. They have no files and no sockets of their own to read,
// so each look pings every minion.
func (d *Demo) View() masterview.Source {
	var masters masterview.Several
	for i, m := range d.Masters[:2] {
		masters = append(masters, masterview.Named{Host: fmt.Sprint("m", i+1), Source: viewOf{d, m}})
	}
	return masters
}

type viewOf struct {
	demo   *Demo
	master *Master
}

func (viewOf) Close() {}

func (v viewOf) Ask(_ context.Context, q masterview.Question) (masterview.View, error) {
	minions := list.Where(v.demo.Minions, func(m *Minion) bool {
		return q.Only == nil || slices.Contains(q.Only, m.ID)
	})
	view := masterview.View{Running: link.Yes, Pinged: true, Transport: "zeromq"}
	view.Minions = list.MapAtOnce(MaxMinions, minions, func(m *Minion) masterview.Minion {
		answers := link.AnswerOf(v.master.Ping(m.ID, jobTime*time.Duration(v.demo.Slowness())))
		return masterview.Minion{
			ID: m.ID, Connected: answers, Answers: answers, LastAddress: &localhost,
			Why: answers.Word("it answered a job", "no answer", ""),
		}
	})
	view.At = time.Now()
	view.Masters = []masterview.Health{{
		Status: link.StatusOK, Summary: "A stand-in master.", At: view.At, Findings: []link.Finding{},
		Addresses: []netip.Addr{netip.MustParseAddr(v.master.Name)},
	}}
	return view, nil
}

// breakSome drops the links of a quarter of the minions, and ends one more.
func breakSome(d *Demo) {
	for i := 1; i < len(d.Minions); i += 4 {
		d.Masters[0].DropLink(d.Minions[i].ID)
	}
	d.Minions[len(d.Minions)-1].Kill()
}
