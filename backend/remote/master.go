package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
	"saltlink/backend/masterview"
	"saltlink/internal/list"
)

// opMaster asks for the view from the host's master.
const opMaster dispatch.Op = "master"

// OpenMasters returns the masters of the hosts. Options.ConfigDirs is then the master's.
func OpenMasters(targets []Target, options Options) masterview.Several {
	return list.Map(Open(targets, options), func(opened link.Host) masterview.Named {
		h := opened.(*host)
		h.master = true
		return masterview.Named{Host: h.Name(), Source: farMaster{h}}
	})
}

type farMaster struct{ host *host }

func (m farMaster) Close() { _ = m.host.Close() }

func (m farMaster) Ask(ctx context.Context, q masterview.Question) (view masterview.View, err error) {
	s, err := m.host.sessionAgain(ctx)
	if err != nil {
		return view, err
	}
	var minions []masterview.Minion
	err = s.ask(ctx, call{Question: dispatch.Question{Op: opMaster}, OfMaster: q}, func(frame reply) {
		if minions = append(minions, frame.Accepted...); frame.View != nil {
			view = *frame.View
		}
	})
	if err != nil && strings.Contains(err.Error(), "cannot do") {
		err = errors.New("the saltlink that is installed there is too old to show a master")
	}
	if view.Minions != nil {
		view.Minions = link.List(minions)
	}
	return link.Scrub(view), err
}

// FarMaster is the FarHost for a Setup that asks for the master. It has no minions.
type FarMaster struct {
	source masterview.Source
	err    error
	dir    string
}

// OpenFarMaster opens this host's master as the client asks. The client cannot name the program salt:
// a sudo rule for saltlink would then be one for any program.
func OpenFarMaster(ctx context.Context, setup Setup) *FarMaster {
	options := masterview.Options{StateDir: setup.StateDir, ReadOnly: setup.ReadOnly}
	if len(setup.ConfigDirs) > 0 {
		options.ConfigDir = setup.ConfigDirs[0]
	}
	source, err := masterview.Open(ctx, options)
	return &FarMaster{source, err, options.ConfigDir}
}

// Name is link.LocalHost.
func (*FarMaster) Name() string { return link.LocalHost }

// Minions is empty.
func (*FarMaster) Minions(context.Context) []link.Minion { return nil }

// ConfigDirs holds the master's, as it was named.
func (f *FarMaster) ConfigDirs(context.Context) []string { return []string{f.dir} }

// Close ends the subscription to the master's bus.
func (f *FarMaster) Close() error {
	if f.err == nil {
		f.source.Close()
	}
	return nil
}

// answerMaster sends the minions in pages, and then the rest of the view.
func (s *server) answerMaster(ctx context.Context, c call) (reply, error) {
	far, opened := s.host.(*FarMaster)
	if !opened {
		return reply{}, fmt.Errorf("the client's %q call is out of turn", c.Op)
	}
	if far.err != nil {
		return reply{}, far.err
	}
	view, err := far.source.Ask(ctx, c.OfMaster)
	if err != nil {
		return reply{}, err
	}
	err = inPages(view.Minions, func(page []masterview.Minion) error {
		return s.send(ctx, reply{ID: c.ID, Accepted: page})
	})
	view.Minions = view.Minions[:0]
	return reply{View: &view}, err
}
