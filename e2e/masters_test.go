//go:build linux && matrix

package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/e2e/lab"
)

// certify makes a certificate for the masters' addresses that is its own authority, and returns Salt's option ssl.
func certify(t *testing.T, more lab.Options) lab.Options {
	lab.NeedProgram(t, "openssl", "openssl")
	key, certificate := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "certificate")
	if output, err := exec.Command("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", key, "-out",
		certificate, "-subj", "/CN=web01", "-addext", "subjectAltName=IP:192.0.2.11,IP:192.0.2.12,DNS:web01",
	).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	ssl := lab.Options{"keyfile": key, "certfile": certificate, "ca_certs": certificate}
	maps.Copy(ssl, more)
	return ssl
}

func overTLS(ssl lab.Options) lab.MasterSpec {
	return lab.MasterSpec{Options: lab.Options{"ssl": ssl, "worker_pools_enabled": false}}
}

func TestTLS(t *testing.T) {
	all := []lab.Setup{lab.NewWS, "3006.30-tcp"}
	lab.OnSetups(t, all[:1], all, func(t *testing.T, spec lab.Spec) {
		ssl := certify(t, lab.Options{"cert_reqs": "CERT_NONE"})
		own := maps.Clone(ssl)
		own["cert_reqs"] = "CERT_REQUIRED"
		verifying := lab.MinionSpec{Options: lab.Options{"ssl": own}}
		l := startWith(t, spec, verifying, overTLS(ssl), overTLS(ssl))
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		wantUsable(t, l, minion, minion.Saltlink)

		m2.Reset(overTLS(certify(t, lab.Options{"cert_reqs": "CERT_NONE"})))
		minion.Reset(verifying)
		refusal := wantRefusal(t, minion, m1, "failover", "--yes")
		refusal.wantRisk(t, "unverified-target")
		wantWords(t, refusal.run.Stderr, "may refuse the master's TLS certificate")
	})
}

func TestAMoveToAMasterWithASlowTLSHandshake(t *testing.T) {
	all := []lab.Setup{lab.NewTCP, "3006.30-tcp"}
	lab.OnSetups(t, all[:1], all, func(t *testing.T, spec lab.Spec) {
		ssl := certify(t, lab.Options{"cert_reqs": "CERT_REQUIRED"})
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"ssl": ssl}}, overTLS(ssl), overTLS(ssl))
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		m2.DelayAnswers()
		wantMove(t, minion, m1, m2, "failover", "--accept", "unverified-target")
	})
}

// Over tcp, the publisher of 3008 takes no minion without one.
func TestTLSWithAClientCertificate(t *testing.T) {
	all := []lab.Setup{lab.NewTCP, lab.NewWS, "3006.30-tcp"}
	lab.OnSetups(t, all[:1], all, func(t *testing.T, spec lab.Spec) {
		ssl := certify(t, lab.Options{"cert_reqs": "CERT_REQUIRED"})
		l := startWith(t, spec, lab.MinionSpec{Options: lab.Options{"ssl": ssl}}, overTLS(ssl), overTLS(ssl))
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		logged := len(m2.Log())
		wantWords(t, check(t, minion).wantHealthy(t, m1).run.Stdout, "Not proven: return", "private key")
		if said := m2.Log()[logged:]; said != "" {
			t.Errorf("a check makes the master log:\n%s", said)
		}
		deepCheck(t, minion).wantHealthy(t, m1)
		wantRefusal(t, minion, m1, "failover", "--yes").wantRisk(t, "unverified-target")
		wantMove(t, minion, m1, m2, "failover", "--accept", "unverified-target")
		m2.Freeze()
		wantDeaf(t, m1, minion)
		check(t, minion).wantCause(t, "master-unresponsive", "critical")
	})
}

func TestMastersInACluster(t *testing.T) {
	lab.OnSetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		shared, cache := t.TempDir(), t.TempDir()
		peer := func(own, other string) lab.MasterSpec {
			// The peers have joined before. One that joins deletes the shared key and writes it again,
			// and a worker that starts in between makes another key, with which no minion can authenticate.
			if err := os.WriteFile(filepath.Join(cache, ".cluster_joined."+own), nil, 0o600); err != nil {
				t.Fatal(err)
			}
			return lab.MasterSpec{Options: lab.Options{
				"id": own, "cluster_id": "site", "cluster_peers": []string{other}, "cluster_pki_dir": shared,
				"cachedir": cache, "auto_accept": true,
			}}
		}
		l := startWith(t, spec, lab.MinionSpec{Stopped: true},
			peer("192.0.2.11", "192.0.2.12"), peer("192.0.2.12", "192.0.2.11"))
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		minion.Start()
		m1.WaitPing(minion)
		deepCheck(t, minion).wantHealthy(t, m1)
		wantMove(t, minion, m1, m2, "failover")
		// Every peer publishes every job, so a move takes the minion from no master.
		m1.WaitPing(minion)
	})
}

func TestMastersBehindALoadBalancer(t *testing.T) {
	lab.OnSetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		balancer := &lab.Master{Daemon: m1.Daemon, Entry: l.Balance(m1, m2)}
		minion.Reset(lab.MinionSpec{Mode: lab.Single, Options: lab.Options{"master": balancer.Entry}})
		deepCheck(t, minion).wantHealthy(t, balancer)
		wantWords(t, wantRefusal(t, minion, m1, "failover", "--yes").Message, "load balancer")

		// The balancer's test of the port passes, so it keeps the minion and every probe on the frozen master.
		m1.Freeze()
		wantDeaf(t, m2, minion)
		check(t, minion).wantCause(t, "master-unresponsive", "critical")

		m1.Kill()
		m2.WaitPing(minion)
		check(t, minion).wantHealthy(t, balancer)
		// Only a new link takes it back to the master that the balancer prefers.
		m1.Start()
		lab.Eventually(t, "a reconnect leads to the first master", func() bool {
			starts := m1.Starts(minion)
			act(t, minion, "reconnect", "--yes").want(t, "succeeded")
			return m1.Starts(minion) > starts
		})
		m1.WaitPing(minion)
	})
}

func TestValuesThatWorkWithOneMasterOnly(t *testing.T) {
	all := []lab.Setup{lab.NewZeroMQ, lab.NewTCP}
	lab.OnSetups(t, all, all, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		minion := l.Minion
		for option, c := range map[string]struct{ value, logged string }{
			"master_type": {"distributed", "TypeError"}, "transport": {"detect", "Transport type not found"},
		} {
			l.Step(t, c.value+" with a list", func(t *testing.T) {
				minion.Reset(lab.MinionSpec{NoWait: true, Options: lab.Options{option: c.value}})
				lab.Eventually(t, "Salt fails", func() bool { return strings.Contains(minion.Log(), c.logged) })
				deepCheck(t, minion).wantCause(t, "config-suspect", "critical").wantWords(t, c.value)
			})
		}
		if spec.Transport == "zeromq" {
			l.Step(t, "detect with one", func(t *testing.T) {
				minion.Reset(lab.MinionSpec{Mode: lab.Single, Options: lab.Options{"transport": "detect"}})
				deepCheck(t, minion).wantHealthy(t, l.Masters[0])
			})
		}
	})
}
