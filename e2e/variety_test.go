//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"saltlink/e2e/lab"
)

// varieties are minions that differ in what the probes rely on: the process tree, the bus, the sockets and the sign-in.
var varieties = []struct {
	name string
	lab.MinionSpec
}{
	{"jobs in threads, and no supervisor",
		lab.MinionSpec{Options: lab.Options{"multiprocessing": false}, Args: []string{"--disable-keepalive"}}},
	{"jobs in threads", lab.MinionSpec{Options: lab.Options{"multiprocessing": false}}},
	{"an engine and a beacon", lab.MinionSpec{Options: lab.Options{"engines": []lab.Options{{"test": lab.Options{}}},
		"beacons": lab.Options{"status": []lab.Options{{"interval": 1}}}}}},
	{"long scheduled jobs", lab.MinionSpec{Options: lab.Options{"schedule": lab.Options{"nap": lab.Options{
		"function": "test.sleep", "args": []int{3}, "seconds": 2, "return_job": false}}}}},
	{"the bus on tcp", lab.MinionSpec{Options: lab.Options{"ipc_mode": "tcp", "tcp_pub_port": 14510,
		"tcp_pull_port": 14511}}},
	{"another hash", lab.MinionSpec{Options: lab.Options{"hash_type": "sha512"}}},
	{"directories by id", lab.MinionSpec{Options: lab.Options{"sock_dir": "/s", "cachedir": "/c",
		"append_minionid_config_dirs": []string{"cachedir", "sock_dir"}}}},
	{"a source interface", lab.MinionSpec{Options: lab.Options{"source_interface_name": "eth0"}}},
	{"a source port", lab.MinionSpec{Options: lab.Options{"source_publish_port": 24505}}},
	{"IPv6 with IPv4 masters", lab.MinionSpec{Options: lab.Options{"ipv6": true}}},
	{"SHA-224", lab.MinionSpec{Options: lab.Options{"encryption_algorithm": "OAEP-SHA224",
		"signing_algorithm": "PKCS1v15-SHA224"}}},
	{"local files", lab.MinionSpec{Options: lab.Options{"file_client": "local", "use_master_when_local": true}}},
}

func TestMinionsAsPeopleRunThem(t *testing.T) {
	lab.OnEveryRelease(t, lab.OldZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWith(t, spec, lab.MinionSpec{Stopped: true})
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		for _, variety := range lab.Pick(varieties[:1], varieties) {
			l.Step(t, variety.name, func(t *testing.T) {
				minion.Reset(variety.MinionSpec)
				check(t, minion).wantHealthy(t, m1)
				wantMove(t, minion, m1, m2, "failover")
				deepCheck(t, minion).wantHealthy(t, m2)
			})
		}
	})
}

func TestASecondDaemon(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ}, []lab.Setup{lab.OldZeroMQ, lab.NewZeroMQ},
		func(t *testing.T, spec lab.Spec) {
			l := lab.Start(t, spec)
			minion, master := l.Minion, l.Masters[0]
			starts, pidFile := minion.Starts(), filepath.Join(minion.Root, "second.pid")
			// The lab ends whatever runs on its hosts.
			if err := minion.Host.Command(l.Program("salt-minion"), "-d", "-c", minion.ConfigDir, "--pid-file",
				pidFile).Run(); err != nil {
				t.Fatal(err)
			}
			lab.Eventually(t, "the second has signed in", func() bool { return minion.Starts() > starts })
			trace := filepath.Join(minion.Root, "trace")
			lab.Eventually(t, "a job runs twice", func() bool {
				_ = os.Remove(trace)
				call(t, master, minion, "cmd.run", "echo once >>"+trace+"; sleep 1")
				written, _ := os.ReadFile(trace)
				return string(written) == "once\nonce\n"
			})
			second, err := os.ReadFile(pidFile)
			if len(second) == 0 {
				t.Fatalf("the second daemon has no pid file: %v", err)
			}
			check(t, minion).wantCause(t, "minion-duplicate", "warning").wantWords(t, "Pid "+string(second))
			wantWords(t, wantRefusal(t, minion, master, "failover", "--yes").Message, "More than one daemon")
		})
}

func TestAnEditedIDIsNotShownToTheMasters(t *testing.T) {
	lab.OnSetup(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := lab.Start(t, spec)
		l.Minion.WriteConfig("minion.d/id.conf", "id: other\n")
		keys := readTree(t, filepath.Join(l.Masters[0].ConfigDir, "pki"))
		deepCheck(t, l.Minion).wantNo(t, "key-pending").wantFinding(t, "config-not-loaded")
		wantTree(t, filepath.Join(l.Masters[0].ConfigDir, "pki"), keys)
	})
}
