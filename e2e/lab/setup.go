//go:build linux

package lab

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

// Setup is a release and a transport, as "3008.6-zeromq".
type Setup string

// The setups of the releases that `make test` installs.
const (
	AncientZeroMQ Setup = Ancient + "-zeromq"
	OldZeroMQ     Setup = Oldest + "-zeromq"
	OldTCP        Setup = Oldest + "-tcp"
	NewZeroMQ     Setup = Newest + "-zeromq"
	NewTCP        Setup = Newest + "-tcp"
	NewWS         Setup = Newest + "-ws"
)

// The setups of `make test-matrix`.
var (
	EveryZeroMQ = []Setup{OldZeroMQ, "3006.29-zeromq", "3007.16-zeromq", NewZeroMQ}
	EveryTCP    = []Setup{OldTCP, "3006.29-tcp", "3007.16-tcp", NewTCP}
	// OutlivingAMaster leaves out ws, over which the death of its master hangs the minion.
	OutlivingAMaster = slices.Concat(EveryZeroMQ, EveryTCP)
	EverySetup       = slices.Concat(OutlivingAMaster, []Setup{NewWS})
)

// Main runs a package's tests. It builds saltlink first, so that the compiler does not starve the first labs.
func Main(m *testing.M) {
	flag.Parse()
	if !testing.Short() {
		_, _ = Build() // Each test that needs the binary reports a failure.
	}
	os.Exit(m.Run())
}

// OnSetups runs a scenario on the quick setups under `make test`, and on all under `make test-matrix`.
// Lists with which either would leave the scenario out fail the test.
func OnSetups(t *testing.T, quick, all []Setup, scenario func(t *testing.T, spec Spec)) {
	t.Helper()
	if len(quick) == 0 {
		t.Fatal("a scenario needs a setup for `make test`, or it would pass there without running")
	}
	for _, setup := range quick {
		if !slices.Contains(all, setup) {
			t.Fatalf("the matrix lacks %s", setup)
		}
		if release := setup.spec().Release; !slices.Contains([]string{Ancient, Oldest, Newest}, release) {
			t.Fatalf("`make test` does not install the release of %s", setup)
		}
	}
	t.Parallel()
	for _, setup := range Pick(quick, all) {
		t.Run(string(setup), func(t *testing.T) {
			t.Parallel()
			scenario(t, setup.spec())
		})
	}
}

func (s Setup) spec() Spec {
	release, transport, _ := strings.Cut(string(s), "-")
	return Spec{Release: release, Transport: transport}
}

// OnSetup is OnSetups for a scenario that holds on one setup only.
func OnSetup(t *testing.T, only Setup, scenario func(t *testing.T, spec Spec)) {
	OnSetups(t, []Setup{only}, []Setup{only}, scenario)
}

// OnEverySetup is OnSetups for a scenario that holds on every release and transport.
func OnEverySetup(t *testing.T, quick Setup, scenario func(t *testing.T, spec Spec)) {
	OnSetups(t, []Setup{quick}, EverySetup, scenario)
}

// OnEveryRelease is OnSetups for a scenario in which the transport plays no part.
func OnEveryRelease(t *testing.T, quick Setup, scenario func(t *testing.T, spec Spec)) {
	OnSetups(t, []Setup{quick}, EveryZeroMQ, scenario)
}

// Step runs one of several scenarios that share the lab in turn, and tells whether it passed.
func (l *Lab) Step(t *testing.T, name string, scenario func(t *testing.T)) bool {
	t.Helper()
	return t.Run(name, func(t *testing.T) {
		l.Use(t)
		scenario(t)
	})
}
