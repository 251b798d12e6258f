//go:build linux

// Package hard runs the built saltlink on hosts in trouble: on the demo's stand-ins, beside mocks, and once on real
// Salt.
package hard

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/demo"
	"saltlink/e2e/lab"
	"saltlink/probes/config"
)

const (
	isolatedVariable = "SALTLINK_TEST_ISOLATED"
	nobody           = 65534
	exitRefused      = 1
	// tries is how often a run may meet a stand-in that a loaded machine has kept from answering in time.
	tries = 5
)

func TestMain(m *testing.M) {
	flag.Parse()
	if !testing.Short() {
		_, _ = lab.Build() // Each test that needs the binary reports a failure.
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func binary(t *testing.T) string {
	t.Helper()
	path, err := lab.Build()
	must(t, err)
	return path
}

// isolated runs a test again with a network, mounts and processes of its own, which all end with it.
func isolated(t *testing.T, test func()) {
	t.Helper()
	if os.Getenv(isolatedVariable) != "" {
		shell(t, "ip link set lo up")
		test()
		return
	}
	lab.NeedRoot(t)
	lab.NeedProgram(t, "ip", "iproute2")
	t.Parallel()
	again := exec.Command("unshare", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child",
		os.Args[0], "-test.v", "-test.timeout", "20m", "-test.run", "^"+t.Name()+"$")
	// Under -race each stand-in would otherwise take a second to end.
	again.Env = append(os.Environ(), isolatedVariable+"=1", "SALTLINK_BINARY="+binary(t), "GORACE=atexit_sleep_ms=0")
	output, err := again.CombinedOutput()
	t.Logf("\n%s", output)
	must(t, err)
	// A run that skips the test, or matches none, ends well too.
	if !bytes.Contains(output, []byte("--- PASS: "+t.Name()+" ")) {
		t.Error("the test did not run")
	}
}

func shell(t *testing.T, script string, args ...string) {
	t.Helper()
	if output, err := exec.Command("sh",
		append([]string{"-ec", script, "sh"}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// rig is saltlink, pointed at one config directory and one state directory.
type rig struct {
	*testing.T
	configDir, stateDir string
	demo                *demo.Demo
	minion              *demo.Minion
}

// onStandIns starts a healthy failover minion on three masters.
func onStandIns(t *testing.T, options demo.Options) *rig {
	t.Helper()
	d, err := demo.Start(t.Context(), demo.Spec{Scenario: "healthy", Options: options})
	must(t, err)
	t.Cleanup(func() { must(t, d.Close()) })
	return &rig{T: t, configDir: d.Minions[0].ConfigDir, stateDir: d.StateDir, demo: d, minion: d.Minions[0]}
}

// onConfig has only files, and no daemon.
func onConfig(t *testing.T, files map[string]string) *rig {
	r := &rig{T: t, configDir: t.TempDir(), stateDir: filepath.Join(t.TempDir(), "state")}
	r.write("minion.d/root.conf", "root_dir: "+t.TempDir()+"\n")
	for name, content := range files {
		r.write(name, content)
	}
	return r
}

func (r *rig) write(name, content string) {
	path := filepath.Join(r.configDir, name)
	must(r.T, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r.T, os.WriteFile(path, []byte(content), 0o644))
}

func (r *rig) options() config.Link { return config.Load(r.configDir, config.Installation{}).Link }

func (r *rig) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary(r.T), append([]string{"-c", r.configDir, "--state-dir", r.stateDir}, args...)...)
	cmd.Dir = r.TempDir()
	return cmd
}

func (r *rig) run(args ...string) lab.Result { return r.finish(r.command(args...)) }

// act runs an action that is safe.
func (r *rig) act(args ...string) lab.Result {
	return unrefused(func() lab.Result { return r.run(args...) })
}

// wantRefusal fails unless the action is refused for that reason. A loaded machine may first give it another.
func (r *rig) wantRefusal(args []string, reason string) {
	r.Helper()
	run := r.run(args...)
	for try := 1; run.Code == exitRefused && !strings.Contains(run.Stdout, reason) && try < tries; try++ {
		run = r.run(args...)
	}
	r.want(run, exitRefused, reason)
}

// unrefused repeats an action that was refused, and so has changed nothing.
func unrefused(action func() lab.Result) lab.Result {
	run := action()
	for try := 1; run.Code == exitRefused && try < tries; try++ {
		run = action()
	}
	return run
}

// runCapped gives saltlink 200 MB and five seconds of a processor, past which the kernel ends it.
func (r *rig) runCapped(args ...string) lab.Result {
	return r.finish(exec.Command("prlimit",
		append([]string{"--data=200000000", "--cpu=5"}, r.command(args...).Args...)...))
}

// finish runs a command to its end, which must come within the lab's patience.
func (r *rig) finish(cmd *exec.Cmd) lab.Result {
	r.Helper()
	var stdout, stderr bytes.Buffer
	if cmd.Stdout == nil {
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
	}
	start := time.Now()
	must(r.T, cmd.Start())
	limit := time.AfterFunc(lab.Patience, func() { _ = cmd.Process.Kill() })
	_ = cmd.Wait() // The result has the exit code.
	result := lab.Result{Args: cmd.Args, Stdout: stdout.String(), Stderr: stderr.String(),
		Code: cmd.ProcessState.ExitCode(), Took: time.Since(start)}
	if !limit.Stop() {
		r.Fatalf("it never ended: %v", result)
	}
	return result
}

// want fails unless the run had that exit code and said all the words.
func (r *rig) want(run lab.Result, code int, words ...string) {
	r.Helper()
	if run.Code != code || slices.ContainsFunc(words,
		func(word string) bool { return !strings.Contains(run.Stdout+run.Stderr, word) }) {
		r.Errorf("want exit %d and %q: %.3000v", code, words, run)
	}
}

func (r *rig) decode(run lab.Result, into any) {
	r.Helper()
	if err := json.Unmarshal([]byte(run.Stdout), into); err != nil {
		r.Fatalf("%v: %.3000v", err, run)
	}
}

// master returns the index of the master whose jobs the minion answers.
func (r *rig) master() (on int) {
	r.Helper()
	lab.Eventually(r.T, "the minion answers a master", func() bool {
		on = slices.IndexFunc(r.demo.Masters, func(m *demo.Master) bool { return m.Ping(r.minion.ID, time.Second) })
		return on >= 0
	})
	return on
}

// saltFiles gives the content of each file that Salt would load from the directories.
func saltFiles(dirs ...string) map[string]string {
	files := map[string]string{}
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && entry.Name()[0] != '.' && !strings.HasSuffix(path, ".saltlink-backup") {
				data, _ := os.ReadFile(path)
				files[path] = string(data)
			}
			return nil
		})
	}
	return files
}
