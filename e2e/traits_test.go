//go:build linux

package e2e

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/vmihailenco/msgpack/v5"

	"saltlink/e2e/lab"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/release"
)

// installedFacts prints what the installed Salt's own code says of the traits that need no daemon.
const installedFacts = `
import inspect, json, salt.channel.client, salt.config, salt.crypt
print(json.dumps({
    "Tries": salt.config.DEFAULT_MINION_OPTS["master_tries"],
    "Algorithms": "signing_algorithm" in salt.config.DEFAULT_MINION_OPTS,
    "SignIn": inspect.getsource(salt.crypt.AsyncAuth.minion_sign_in_payload),
    "Request": inspect.getsource(salt.channel.client.AsyncReqChannel._package_load),
    "Verify": inspect.getsource(salt.crypt.AsyncAuth.verify_master),
}))`

var everyRelease = append([]lab.Setup{"3007.1-zeromq"}, lab.EveryZeroMQ...)

func TestTheTraitsAgreeWithTheInstalledCode(t *testing.T) {
	lab.OnSetups(t, []lab.Setup{lab.OldZeroMQ, lab.NewZeroMQ}, everyRelease, func(t *testing.T, spec lab.Spec) {
		lab.NeedRoot(t)
		output, err := exec.Command(filepath.Join(lab.Venv(t, spec.Release), "bin/python"), "-c",
			installedFacts).Output()
		var salt struct {
			Tries                   int
			Algorithms              bool
			SignIn, Request, Verify string
		}
		if err != nil || json.Unmarshal(output, &salt) != nil {
			t.Fatalf("%v: %s", err, output)
		}
		for name, fact := range map[string]struct {
			trait release.Traits
			holds bool
		}{
			"TriesOnce":       {release.TriesOnce, salt.Tries == 1},
			"TriesForEver":    {release.TriesForEver, salt.Tries == -1},
			"LacksAlgorithms": {release.LacksAlgorithms, !salt.Algorithms},
			"SpeaksProtocol2": {release.SpeaksProtocol2, strings.Contains(salt.Request, `"version": 2`)},
			"SpeaksProtocol3": {release.SpeaksProtocol3, strings.Contains(salt.Request, `"version": 3`)},
			"SendsKeyAsIs":    {release.SendsKeyAsIs, !strings.Contains(salt.SignIn, "clean_key(")},
			"ComparesKeyAsIs": {release.ComparesKeyAsIs,
				!strings.Contains(salt.Verify, `clean_key(payload["pub_key"])`)},
		} {
			if release.Of(spec.Release, "").Has(fact.trait) != fact.holds {
				t.Errorf("%s is %t in Salt, and not in the table", name, fact.holds)
			}
		}
	})
}

// traitLab is a lab with the traits that the table gives its Salt.
type traitLab struct {
	*lab.Lab
	release.Traits
}

// happens waits for what the table foretells, and watches for a while for what it rules out.
func happens(t *testing.T, foretold bool, what string, seen func() bool) {
	t.Helper()
	if foretold {
		lab.Eventually(t, what, seen)
	} else {
		lab.Throughout(t, lab.Pick(2*time.Second, 6*time.Second), "not: "+what, func() bool { return !seen() })
	}
}

// restart gives the lab a new minion on the first master, whose next is the last.
func (l traitLab) restart(options lab.Options) {
	if options["master"] == nil {
		options["master"] = []string{l.Masters[0].Entry, l.Masters[2].Entry}
	}
	l.Minion.Reset(lab.MinionSpec{Options: options})
}

// leave sends the minion off its first master, and returns a test of whether it has come to the last.
func (l traitLab) leave(t *testing.T) (arrived func() bool) {
	starts := l.Masters[2].Starts(l.Minion)
	l.Masters[0].AwaitLull()
	client := probeBus(t, l.Minion.ConfigDir, "")
	if err := client.Disconnect(probeContext(t, lab.Patience), l.Masters[0].Name); err != nil {
		t.Fatal(err)
	}
	return func() bool { return l.Masters[2].Starts(l.Minion) > starts }
}

func (l traitLab) aliveJob(t *testing.T) (scheduled func() bool) {
	client := probeBus(t, l.Minion.ConfigDir, "")
	return func() bool {
		var schedule bus.Schedule
		lab.Eventually(t, "it lists its schedule", func() bool {
			schedule = client.Schedule(probeContext(t, lab.Patience))
			return schedule.Listed
		})
		return slices.ContainsFunc(schedule.Jobs, func(job bus.Job) bool { return job.Function == "status.master" })
	}
}

func (l traitLab) bus(t *testing.T) {
	l.restart(lab.Options{})
	options := config.Load(l.Minion.ConfigDir, config.Installation{}).Link
	address := bus.MinionAddress(options.ID, options.SockDir, "", "", 0, 0)
	heard := listen(t, address.Pub)
	// A frame that it reads is echoed. One may come before the subscription is accepted, so both are repeated.
	lab.Eventually(t, "an echo", func() bool {
		sendFrame(t, address.Pull, false, "traits/bare")
		sendFrame(t, address.Pull, true, "traits/length")
		return heard("traits/")
	})
	if heard("traits/bare") != l.Has(release.ReadsBareFrames) ||
		heard("traits/length") != l.Has(release.ReadsLengthFrames) {
		t.Errorf("it read a bare frame: %t; one with a length: %t", heard("traits/bare"), heard("traits/length"))
	}
	sendFrame(t, address.Pull, heard("traits/length"), "__master_req_channel_payload/traits/"+l.Masters[0].Name)
	happens(t, l.Has(release.AnswersRoundTrip), "the round trip is answered", func() bool {
		return heard("__master_req_channel_return/traits")
	})
	happens(t, !l.Has(release.RunsNoAliveJob), "it has an alive job", l.aliveJob(t))
	happens(t, !l.Has(release.IgnoresKeepalive), "its connection has a keepalive timer", func() bool {
		return strings.Contains(l.Minion.Host.Run("ss", "-Htno", "dport", "=", ":4505"), "keepalive")
	})
}

func (l traitLab) noInterval(t *testing.T) {
	l.restart(lab.Options{"master_alive_interval": 0})
	lab.Eventually(t, "it moves", l.leave(t))
	happens(t, l.Has(release.StartsAliveJobUnasked) && !l.Has(release.RunsNoAliveJob), "it has an alive job",
		l.aliveJob(t))
}

func (l traitLab) failback(t *testing.T) {
	l.restart(lab.Options{"master_failback": true, "master_failback_interval": lab.RareAliveCheck})
	starts := l.Masters[0].Starts(l.Minion)
	lab.Eventually(t, "it moves", l.leave(t))
	happens(t, l.Has(release.RunsNewJobsAtOnce) && !l.Has(release.RunsNoAliveJob), "it fails back", func() bool {
		return l.Masters[0].Starts(l.Minion) > starts
	})
}

func (l traitLab) pillar(t *testing.T) {
	l.restart(lab.Options{})
	call(t, l.Masters[0], l.Minion, "saltutil.refresh_pillar", "wait=True")
	lab.Eventually(t, "it moves", l.leave(t))
	l.Masters[2].WaitPing(l.Minion)
	call(t, l.Masters[2], l.Minion, "saltutil.refresh_pillar", "wait=True")
	happens(t, !l.Has(release.DropsJobsWithPillar) && !l.Has(release.RunsNoAliveJob), "it has an alive job",
		l.aliveJob(t))
}

func (l traitLab) masterOnTheWay(t *testing.T) {
	for _, fault := range []struct {
		make  func()
		trait release.Traits
	}{{l.Masters[1].Freeze, release.WaitsForEver}, {l.Masters[1].Daemon.Kill, release.DialsForEver}} {
		all := []string{l.Masters[0].Entry, l.Masters[1].Entry, l.Masters[2].Entry}
		l.restart(lab.Options{"master": all, "auth_timeout": 1, "auth_tries": 1, "acceptance_wait_time": 1})
		fault.make()
		happens(t, !l.Has(fault.trait), "it goes on to the last master", l.leave(t))
	}
}

func (l traitLab) killedMaster(t *testing.T) {
	l.restart(lab.Options{"master_alive_interval": 0})
	client, starts := probeBus(t, l.Minion.ConfigDir, l.Spec.Release), l.Masters[2].Starts(l.Minion)
	l.Masters[0].Kill()
	happens(t, l.Has(release.NoticesClose) && !l.Has(release.SpinsOnClose), "it moves", func() bool {
		return l.Masters[2].Starts(l.Minion) > starts
	})
	lab.Eventually(t, fmt.Sprint("its event loop spins: ", l.Has(release.SpinsOnClose)), func() bool {
		return client.Schedule(probeContext(t, 3*time.Second)).Answered != l.Has(release.SpinsOnClose)
	})
}

// listen subscribes to a bus with none of the product's code, and returns a test of whether a text has passed.
func listen(t *testing.T, socket string) (heard func(text string) bool) {
	conn := dialBus(t, socket)
	var all bytes.Buffer
	return func(text string) bool {
		_ = conn.SetReadDeadline(time.Now().Add(100 * time.Millisecond))
		_, _ = all.ReadFrom(conn) // It ends at the deadline.
		return bytes.Contains(all.Bytes(), []byte(text))
	}
}

func sendFrame(t *testing.T, socket string, withLength bool, tag string) {
	data, _ := msgpack.Marshal(map[string]string{"cmd": "_file_envs"})
	frame, _ := msgpack.Marshal(map[string]any{"head": map[string]any{}, "body": append([]byte(tag+"\n\n"), data...)})
	if withLength {
		frame = append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
	}
	if _, err := dialBus(t, socket).Write(frame); err != nil {
		t.Fatal(err)
	}
}

func dialBus(t *testing.T, socket string) net.Conn {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
