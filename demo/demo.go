// Package demo runs stand-in masters and minions on loopback, for the same probes and actions as real Salt.
//
// It needs no Salt and no root, and its minions end with its process. The next demo removes a killed one's files.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"saltlink/demo/internal/standin"
	"saltlink/internal/list"
)

// MaxMinions bounds a fleet, of which each minion is a process.
const MaxMinions = 2000

const (
	faultSpacing   = 7 // in a fleet, the first minion and every seventh after it have the scenario's fault
	startingAtOnce = 8
	leastFleet     = 12
	fleetPerStep   = 100
)

// Master is a stand-in master. It runs inside the process that started the demo.
type Master = standin.Master

// KeyState is what a master thinks of a minion's key.
type KeyState = standin.KeyState

// The states of a key.
const (
	Accepted = standin.Accepted
	Pending  = standin.Pending
	Rejected = standin.Rejected
)

// Options are Salt options. A nil value leaves the option at Salt's default.
type Options map[string]any

// Spec describes a demo. The zero value is the default scenario with one minion.
type Spec struct {
	Scenario string
	Minions  int
	// Options replace the demo's own in every minion's config.
	Options Options
}

// Validate tells what is wrong with the spec, without starting anything.
func (s Spec) Validate() error {
	_, err := s.scenario()
	return err
}

func (s Spec) scenario() (Scenario, error) {
	if s.Minions < 0 || s.Minions > MaxMinions {
		return Scenario{}, fmt.Errorf("the demo runs from 1 to %d minions, not %d", MaxMinions, s.Minions)
	}
	var names []string
	for _, scenario := range Scenarios() {
		if scenario.Name == s.Scenario && scenario.needsLinux && !standin.CanDropLinks {
			return Scenario{}, fmt.Errorf("the scenario %s needs Linux", scenario.Name)
		}
		if scenario.Name == s.Scenario || s.Scenario == "" {
			return scenario, nil
		}
		names = append(names, scenario.Name)
	}
	return Scenario{}, fmt.Errorf("there is no scenario %q: choose one of %s", s.Scenario, strings.Join(names, ", "))
}

// Demo is a running scenario.
type Demo struct {
	// Dir holds every file of the demo. StateDir is a place in it for saltlink's history.
	Dir, StateDir string
	// Masters are three where the machine has that many loopback addresses, else two.
	Masters []*Master
	Minions []*Minion
	// Scenario is what is being played.
	Scenario Scenario

	masterKey, minionKey standin.Key
	// ports has a pair for each minion. They share a socket table, and must not count each other's links.
	ports   []uint16
	held    *os.File
	life    context.Context
	stop    context.CancelFunc
	playing sync.WaitGroup
}

// Start returns once every minion has attached to a master. ctx bounds the start alone; the demo runs until Close.
func Start(ctx context.Context, spec Spec) (*Demo, error) {
	scenario, err := spec.scenario()
	if err != nil {
		return nil, err
	}
	if scenario.FromMaster {
		spec.Minions = max(spec.Minions, leastFleet)
	}
	d := &Demo{Scenario: scenario, Minions: make([]*Minion, cmp.Or(spec.Minions, 1))}
	if d.Dir, d.held, err = makeDir(); err != nil {
		return nil, err
	}
	d.StateDir = filepath.Join(d.Dir, "state")
	d.life, d.stop = context.WithCancel(context.Background())
	if err = d.startMasters(); err == nil {
		err = d.startMinions(ctx, spec.Options)
	}
	if err != nil {
		return nil, errors.Join(err, d.Close())
	}
	if scenario.play != nil {
		d.playing.Go(func() { scenario.play(d) })
	}
	return d, nil
}

// ConfigDirs lists the minions' config directories.
func (d *Demo) ConfigDirs() []string {
	return list.Map(d.Minions, func(m *Minion) string { return m.ConfigDir })
}

// Slowness is the factor by which a fleet is slowed. Each real minion has a host to itself, and these share one.
func (d *Demo) Slowness() int { return 1 + len(d.Minions)/fleetPerStep }

// Close ends the minions and masters, and removes the directory.
func (d *Demo) Close() error {
	d.stop()
	d.playing.Wait()
	var ending sync.WaitGroup
	for _, m := range d.Minions {
		if m != nil {
			ending.Go(m.Kill)
		}
	}
	ending.Wait()
	for _, m := range d.Masters {
		m.Kill()
	}
	_ = d.held.Close()
	if err := removeAll(d.Dir); err != nil {
		return fmt.Errorf("%s may not have been removed: %w", d.Dir, err)
	}
	return nil
}

func (d *Demo) startMasters() error {
	addresses, err := usableAddresses()
	if err != nil {
		return err
	}
	var errs [2]error
	d.masterKey, errs[0] = standin.NewKey()
	d.minionKey, errs[1] = standin.NewKey()
	err, d.ports = errors.Join(errs[:]...), make([]uint16, len(d.Minions))
	for i := 0; err == nil && i < len(d.Minions); i++ {
		d.ports[i], err = freePair(addresses...)
	}
	for i := 0; err == nil && i < len(addresses); i++ {
		d.Masters = append(d.Masters, standin.NewMaster(addresses[i], d.ports, d.masterKey))
		err = d.Masters[i].Start()
	}
	return err
}

func (d *Demo) startMinions(ctx context.Context, options Options) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(startingAtOnce)
	for i := range d.Minions {
		var s Scenario
		if i%faultSpacing == 0 {
			s = d.Scenario
		}
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				d.Minions[i], err = d.install(i, s, options)
			}
			if err != nil {
				return err
			}
			if s.prepare != nil {
				s.prepare(d, d.Minions[i])
			}
			return d.startAttached(ctx, d.Minions[i])
		})
	}
	return group.Wait()
}

func (d *Demo) startAttached(ctx context.Context, m *Minion) error {
	if err := m.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, childTimeout)
	defer cancel()
	for !slices.ContainsFunc(d.Masters, func(master *Master) bool { return master.Starts(m.ID) > 0 }) {
		time.Sleep(2 * time.Millisecond)
		if ctx.Err() != nil {
			return fmt.Errorf("%s not connected to a master: %w", m.ID, ctx.Err())
		}
	}
	return nil
}

// pause reports whether the demo still runs.
func (d *Demo) pause(span time.Duration) bool {
	select {
	case <-time.After(span):
		return true
	case <-d.life.Done():
		return false
	}
}
