//go:build linux

package e2e

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"saltlink/e2e/lab"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/master"
	"saltlink/probes/release"
)

// onHost calls a probe with the sockets that it opens in the host's network namespace.
func onHost[V any](t *testing.T, host *lab.Host, probe func() V) V {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var namespaces [2]*os.File
	for i, path := range []string{"/proc/thread-self/ns/net", filepath.Join("/run/netns", host.Namespace)} {
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		namespaces[i] = file
	}
	enter := func(namespace *os.File) {
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			panic(err) // The thread must not go on to serve other tests from the wrong namespace.
		}
	}
	enter(namespaces[1])
	defer enter(namespaces[0]) // A lab kills whatever it finds in its namespaces at its end.
	return probe()
}

func probeContext(t *testing.T, limit time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), limit)
	t.Cleanup(cancel)
	return ctx
}

func probeTarget(l *lab.Lab, m *lab.Master) master.Target {
	return master.Target{Host: m.Address, Port: m.RequestPort, Transport: master.Transport(l.Spec.Transport)}
}

func probeIdentity(configDir, release string) master.Identity {
	c := config.Load(configDir, config.Installation{SaltVersion: release}).Link
	return master.Identity{ID: c.ID, PKIDir: c.PKIDir, HashType: c.HashType, MasterFinger: c.MasterFinger,
		VerifySign: c.VerifyMasterSign, SaltVersion: release}
}

func probeBus(t *testing.T, configDir, release string) *bus.Client {
	c := config.Load(configDir, config.Installation{}).Link
	client := bus.Open(bus.MinionAddress(c.ID, c.SockDir, c.HashType, c.IPCMode, c.TCPPubPort, c.TCPPullPort),
		bus.Options{SaltVersion: release})
	t.Cleanup(client.Close)
	return client
}

// probeAwait returns the next event of a kind.
func probeAwait(t *testing.T, client *bus.Client, kind bus.Kind) bus.Event {
	t.Helper()
	for timeout := time.After(lab.Patience); ; {
		select {
		case e := <-client.Events():
			if e.Kind == kind {
				return e
			}
		case <-timeout:
			t.Fatalf("no %s event came", kind)
		}
	}
}

var probeComplaint = regexp.MustCompile(`.*\[(WARNING|ERROR|CRITICAL) *\].*`)

// probeQuietly fails if the daemon logs a warning or worse while look runs.
func probeQuietly(t *testing.T, d *lab.Daemon, look func()) {
	t.Helper()
	before := len(d.Log())
	look()
	for _, line := range probeComplaint.FindAllString(d.Log()[before:], -1) {
		// 3008 logs the first for any subscriber that leaves, such as its own jobs, and over ws the second for any
		// sign-in.
		if !strings.Contains(line, "Task was destroyed") && !strings.Contains(line, "Unclosed client session") {
			t.Errorf("%s logged: %s", d.ID, line)
		}
	}
}

func TestProbesLeaveNoTrace(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldTCP, lab.NewWS}, lab.EverySetup, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Mode: lab.Single}, lab.Masters(1)...)
		m := l.Masters[0]
		l.Step(t, "the framing is found without an error", func(t *testing.T) { probeFraming(t, l) })
		l.Step(t, "a round trip", func(t *testing.T) {
			answer := probeBus(t, l.Minion.ConfigDir, spec.Release).RoundTrip(probeContext(t, lab.Patience), m.Name)
			if answer.Answered != release.Of(spec.Release, spec.Transport).Has(release.AnswersRoundTrip) {
				t.Errorf("%+v", answer)
			}
		})
		l.Step(t, "pings and rehearsals", func(t *testing.T) {
			probeQuietly(t, m.Daemon, func() { wantUndisturbed(t, m, l.Minion, func() { probeHealthy(t, l) }) })
		})
		l.Step(t, "the wrong transport is named", func(t *testing.T) { probeOtherTransports(t, l) })
		l.Step(t, "a frozen minion is left no order", func(t *testing.T) {
			client := probeBus(t, l.Minion.ConfigDir, spec.Release)
			wantUndisturbed(t, m, l.Minion, func() {
				l.Minion.Freeze()
				defer l.Minion.Thaw()
				if err := client.Disconnect(probeContext(t, time.Second), m.Name); !errors.Is(err,
					bus.ErrNotDelivered) {
					t.Errorf("Disconnect: %v", err)
				}
			})
		})
	})
}

func probeFraming(t *testing.T, l *lab.Lab) {
	probeQuietly(t, l.Minion.Daemon, func() {
		client := probeBus(t, l.Minion.ConfigDir, "")
		l.Minion.Freeze()
		frozen := client.Schedule(probeContext(t, time.Second))
		l.Minion.Thaw()
		if thawed := client.Schedule(probeContext(t, lab.Patience)); frozen.Failure != bus.Timeout || !thawed.Answered {
			t.Errorf("frozen %+v, thawed %+v", frozen, thawed)
		}
	})
}

func probeHealthy(t *testing.T, l *lab.Lab) {
	target, id := probeTarget(l, l.Masters[0]), probeIdentity(l.Minion.ConfigDir, l.Spec.Release)
	for _, depth := range []master.Depth{master.Greeting, master.Ping} {
		if r := onHost(t, l.Minion.Host,
			func() master.Result { return master.Probe(probeContext(t, lab.Patience), target, depth) }); !r.Answered {
			t.Errorf("%s: %+v", depth, r)
		}
	}
	r := onHost(t, l.Minion.Host, func() master.Rehearsal {
		return master.Rehearse(probeContext(t, lab.Patience), target, id)
	})
	script := "import sys, salt.utils.crypt; print(salt.utils.crypt.pem_finger(sys.argv[1]))"
	finger := strings.TrimSpace(l.Minion.Host.Run(l.Python(), "-c", script,
		filepath.Join(id.PKIDir, "minion_master.pub")))
	if !r.WouldConnect() || r.PublishPort != 4505 || r.OfferedFinger != finger || r.CachedFinger != finger {
		t.Errorf("%+v, want the fingerprint %s", r, finger)
	}
}

func probeOtherTransports(t *testing.T, l *lab.Lab) {
	actual := probeTarget(l, l.Masters[0])
	for _, target := range []master.Target{{Transport: master.ZeroMQ}, {Transport: master.TCP},
		{Transport: master.WS}} {
		if target.Transport == actual.Transport {
			continue
		}
		target.Host = actual.Host
		look := func() {
			r := onHost(t, l.Minion.Host, func() master.Result {
				return master.Probe(probeContext(t, time.Minute), target, master.Ping)
			})
			if r.Failure != master.OtherTransport || r.Speaks != actual.Transport {
				t.Errorf("asked over %s: %+v", target.Transport, r)
			}
		}
		if target.Transport == master.TCP && actual.Transport == master.WS {
			look() // A ws master logs a tcp request as bad HTTP, the minion's as much as ours.
		} else {
			probeQuietly(t, l.Masters[0].Daemon, look)
		}
	}
}

func TestRehearsalVerdicts(t *testing.T) {
	lab.OnEveryRelease(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{}, lab.MasterSpec{}, lab.MasterSpec{ForeignKey: true},
			lab.MasterSpec{ForeignKey: true, Signing: true})
		want := func(m int, id master.Identity, key master.KeyState, trust master.Trust) {
			t.Helper()
			r := onHost(t, l.Minion.Host, func() master.Rehearsal {
				return master.Rehearse(probeContext(t, lab.Patience), probeTarget(l, l.Masters[m]), id)
			})
			if r.Key != key || r.Trust != trust {
				t.Errorf("%s: %s and %s (%s), want %s and %s", l.Masters[m].ID, r.Key, r.Trust, r.Detail, key, trust)
			}
		}
		id := probeIdentity(l.Minion.ConfigDir, spec.Release)
		want(1, id, master.KeyAccepted, master.KeyDiffers)
		want(2, id, master.KeyAccepted, master.OnlyMasterSigns)
		sha224, pinned := id, id
		sha224.SigningAlgorithm, sha224.EncryptionAlgorithm = "PKCS1v15-SHA224", "OAEP-SHA224"
		pinned.MasterFinger = "00:11"
		want(0, sha224, master.KeyAccepted, master.Trusted)
		want(0, pinned, master.KeyAccepted, master.FingerDiffers)
		l.Masters[1].SetKey(l.Minion, lab.Pending)
		want(1, id, master.KeyPending, master.KeyDiffers)
		for state, key := range map[lab.KeyState]master.KeyState{lab.Unknown: master.KeyPending,
			lab.Pending: master.KeyPending, lab.Rejected: master.KeyRejected} {
			l.Masters[0].SetKey(l.Minion, state)
			want(0, id, key, master.TrustUnknown)
		}

		l.Masters[0].SetKey(l.Minion, lab.Accepted)
		l.Minion.Reset(lab.MinionSpec{Signing: true, Options: lab.Options{"master": []string{l.Masters[2].Entry}}})
		id = probeIdentity(l.Minion.ConfigDir, spec.Release)
		want(2, id, master.KeyAccepted, master.Trusted)
		want(0, id, master.KeyAccepted, master.OnlyMinionChecks)
		id.AlwaysVerifySign = true
		want(2, id, master.KeyAccepted, master.Trusted)
		id.SignKeyName = "minion"
		want(2, id, master.KeyAccepted, master.BadSignature)
	})
}
