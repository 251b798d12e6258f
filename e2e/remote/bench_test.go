//go:build linux

package remote

import (
	"os/exec"
	"slices"
	"testing"
	"time"

	"saltlink/e2e/lab"
)

// BenchmarkCheckOverSSH gives the medians of a check and of `ssh HOST true`, taken in turns over one open control
// connection.
func BenchmarkCheckOverSSH(b *testing.B) {
	const runs = 21
	s := newStandIns(b, 1)
	s.alias("open", s.address, "ControlMaster auto", "ControlPersist 60", "ControlPath "+s.path("control"))
	config := s.path("ssh_config")
	b.Cleanup(func() { _ = exec.Command("ssh", "-F", config, "-O", "exit", "open").Run() })
	s.saltlink(0, "check", "-H", "open") // the connection and the upload
	for b.Loop() {
		var ours, bare []time.Duration
		for range runs {
			ours = append(ours, s.saltlink(0, "check", "-H", "open").Took)
			start := time.Now()
			s.run("ssh", "-F", config, "open", "true")
			bare = append(bare, time.Since(start))
		}
		slices.Sort(ours)
		slices.Sort(bare)
		b.ReportMetric(ours[runs/2].Seconds()*1000, "check-ms")
		b.ReportMetric(bare[runs/2].Seconds()*1000, "ssh-ms")
	}
}

// BenchmarkTriage has one sshd stand in for every host. Each login gets the config of a minion that is down,
// and its own processes: a minion's host does not run the master, or the checks of the other hosts.
func BenchmarkTriage(b *testing.B) {
	const hosts = 500
	r := newRig(b)
	l := lab.Start(b, lab.Spec{Masters: lab.Masters(1), Minions: []lab.MinionSpec{{Mode: lab.Single}}})
	master := l.Masters[0]
	for i, address := range master.AddRecords(hosts) {
		r.write("hosts/"+address+"/salt/minion", "id: "+lab.RecordID(i)+"\nmaster: "+master.Address+"\n")
	}
	r.write("login", `set -- $SSH_CONNECTION
exec unshare --mount-proc --pid --fork \
	sh -c 'mount -t overlay -o "lowerdir=$0:/etc" overlay /etc && eval "$SSH_ORIGINAL_COMMAND"' `+
		r.path("hosts/$3"))
	r.write("sshd_extra", "MaxStartups 500\nKexAlgorithms curve25519-sha256\nForceCommand . "+r.path("login"))
	r.sshd("all", l.MasterHost.Command, "0.0.0.0:22", "")
	r.alias("198.18.*", "%h:22")
	r.client = l.MasterHost.Command
	triage := []string{
		"master", "triage", "-c", master.ConfigDir, "--salt", l.Program("salt"), "--state-dir", r.path("state"),
	}
	r.saltlink(2, append(triage, lab.RecordID(0))...) // the upload
	for b.Loop() {
		result := r.saltlink(2, triage...)
		r.want(result.Stdout, "500 minions: minion down")
		b.ReportMetric(result.Took.Seconds()*1000, "triage-ms")
	}
}
