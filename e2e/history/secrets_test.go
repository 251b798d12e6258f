//go:build linux

package history

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"saltlink/backend/link"
	"saltlink/e2e/lab"
)

const (
	inPillar   = "planted-in-pillar-7f3a"
	inReturn   = "planted-in-return-91c4"
	inSchedule = "planted-in-schedule-5be0"
	inConfig   = "planted-in-config-2d68"
)

// signIn prints the keys that a master hands to this minion.
const signIn = `
import sys, salt.config, salt.crypt
opts = salt.config.minion_config(sys.argv[1] + "/minion")
opts.update(master=sys.argv[2], master_ip=sys.argv[2], master_uri="tcp://%s:4506" % sys.argv[2])
auth = salt.crypt.SAuth(opts)
auth.authenticate()
for name in ("aes", "session"):
    key = auth.creds.get(name)
    if key:
        print("key", key.decode() if isinstance(key, bytes) else key)
`

func TestNoSecretLeavesADebugMinion(t *testing.T) {
	lab.OnEveryRelease(t, lab.NewZeroMQ, func(t *testing.T, spec lab.Spec) {
		l := startWithSecrets(t, spec.Release)
		minion, m1, m2 := l.Minion, l.Masters[0], l.Masters[1]
		secrets := append(sessionKeys(t, l), inPillar, inReturn, inSchedule, inConfig)
		outputs := map[string]string{}
		run := func(args ...string) lab.Result {
			result := minion.Saltlink(args...)
			if result.Code > 1 || result.Stdout == "" {
				t.Fatal(result)
			}
			outputs[strings.Join(args, " ")] = result.Stdout + result.Stderr
			return result
		}

		term := openHistoryView(t, minion)
		term.Wait("connected")
		spillSecrets(t, m1, minion)
		succeed(t, run("failover", "--yes"))
		m2.WaitPing(minion)
		spillSecrets(t, m2, minion)
		term.Wait("1 switch")
		succeed(t, run("restart", "--yes", "--accept", string(link.RiskRestart)))
		minion.WaitAttached()
		term.Wait("stopped")
		term.Type("1234")
		quit(t, term)
		outputs["the console"] = string(term.Written())
		wantMoves(t, "seen live and in a debug log", minion, "lost m1; failover m1>m2")
		if evidence := must(filepath.Glob(filepath.Join(minion.StateDir, "reports", "*.zip"))); len(evidence) != 1 {
			t.Errorf("the restart left %v as evidence", evidence)
		}

		plain, masked := filepath.Join(minion.StateDir, "plain.zip"), filepath.Join(minion.StateDir, "masked.zip")
		for _, args := range [][]string{
			{"check", "--deep"}, {"check", "--deep", "--json"}, {"config"}, {"config", "--json"},
			{"history", "--sources"}, {"history", "--json"},
			{"history", "--json", "--log", minion.LogFile}, {"report", "--deep", "-o", plain},
			{"report", "--deep", "--mask", "-o", masked},
			{"open", plain, "--json"}, {"open", masked, "--json"},
		} {
			run(args...)
		}
		addFiles(outputs, minion.StateDir)
		for place, text := range outputs {
			wantNone(t, place, text, secrets...)
			if strings.Contains(place, "masked.zip") && !strings.HasPrefix(place, "report ") {
				wantNone(t, place, text, minion.ID, "example.com", "192.0.2.")
			}
		}

		term = openHistoryView(t, minion, "open", plain)
		term.Wait("failover", "1 switch")
		quit(t, term)
	})
}

func startWithSecrets(t *testing.T, release string) *lab.Lab {
	pillar := t.TempDir()
	must(0, os.WriteFile(filepath.Join(pillar, "top.sls"), []byte("base: {'*': [vault]}\n"), 0o600))
	must(0, os.WriteFile(filepath.Join(pillar, "vault.sls"), []byte("password: "+inPillar+"\n"), 0o600))
	master := lab.MasterSpec{Options: lab.Options{"pillar_roots": lab.Options{"base": []string{pillar}}}}
	return lab.Start(t, lab.Spec{Release: release, Masters: []lab.MasterSpec{master, master},
		Minions: []lab.MinionSpec{{Service: true, Options: lab.Options{
			"log_level_logfile": "debug", "pillar_mask_output": false, "mysql.pass": inConfig,
			"master_password": inConfig,
			"grains":          lab.Options{"token": inConfig},
			"schedule": lab.Options{"backup": lab.Options{"function": "test.echo", "args": []string{inSchedule},
				"seconds": 3600, "run_on_start": true}},
		}}}})
}

// spillSecrets sends each secret through the minion's bus and into its log.
func spillSecrets(t *testing.T, master *lab.Master, minion *lab.Minion) {
	for _, job := range []struct {
		secret, function string
		args             []string
	}{
		{inPillar, "pillar.items", nil},
		{inConfig, "config.get", []string{"mysql.pass"}},
		{inReturn, "test.echo", []string{"Connection to master " + inReturn + " lost"}},
		// A job's output can put a line of its own into the log, and make it look like the daemon's.
		{inReturn, "cmd.run", []string{"echo; echo Connection to master " + inReturn + " lost"}},
	} {
		if answer, err := master.Call(minion, lab.Patience, job.function, job.args...); err != nil ||
			!strings.Contains(answer, job.secret) {
			t.Fatalf("%s returned %s, %v", job.function, answer, err)
		}
		minion.WaitLog(job.secret)
	}
	minion.WaitLog(inSchedule)
	must(master.Call(minion, lab.Patience, "saltutil.refresh_pillar"))
}

func sessionKeys(t *testing.T, l *lab.Lab) (keys []string) {
	for _, master := range l.Masters {
		for line := range strings.Lines(l.Minion.Host.Run(l.Python(), "-c", signIn, l.Minion.ConfigDir,
			master.Address)) {
			if key, found := strings.CutPrefix(strings.TrimSpace(line), "key "); found {
				keys = append(keys, key)
			}
		}
	}
	if len(keys) < len(l.Masters) {
		t.Fatalf("the masters gave %d session keys", len(keys))
	}
	return keys
}

// addFiles adds each file below the directory, and each inside an archive.
func addFiles(texts map[string]string, dir string) {
	must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data := must(os.ReadFile(path))
		texts[path] = string(data)
		if strings.HasSuffix(path, ".zip") {
			for _, file := range must(zip.NewReader(bytes.NewReader(data), int64(len(data)))).File {
				texts[path+"/"+file.Name] = string(must(io.ReadAll(must(file.Open()))))
			}
		}
		return nil
	}))
}

func wantNone(t *testing.T, place, text string, unwanted ...string) {
	t.Helper()
	for _, word := range unwanted {
		if at := strings.Index(text, word); at >= 0 {
			t.Errorf("%s holds %q: %q", place, word, text[max(0, at-80):min(len(text), at+80)])
		}
	}
}
