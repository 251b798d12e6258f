//go:build linux

// Package lab runs real Salt masters and minions in network namespaces of their own, and breaks them on request.
//
// A lab has no route to anything outside it. Its methods report trouble by failing the test that owns it.
package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// T is the part of testing.TB that a lab needs.
type T interface {
	Helper()
	Cleanup(func())
	Failed() bool
	Logf(format string, args ...any)
	Fatalf(format string, args ...any)
	Skipf(format string, args ...any)
}

// Lab is a running set of masters and minions.
type Lab struct {
	Spec Spec
	// Dir holds every file of the lab, and is removed with it.
	Dir string
	// MasterHost carries all the masters.
	MasterHost *Host
	Masters    []*Master
	Minions    []*Minion
	// Minion is the first of Minions.
	Minion *Minion

	t       T
	name    string
	venv    string
	hosts   []*Host
	outside *Host
	// others are the proxies and syndics.
	others []*Daemon
	names  map[string]string
	// clients holds, for each installation, the function that gives its client.
	clients sync.Map
}

// Start builds a lab, and waits until every master serves and every minion that should attach answers a job.
// It first waits for one of the machine's two slots. The lab is removed when the test ends or its process dies.
func Start(t T, spec Spec) *Lab {
	t.Helper()
	spec = spec.withDefaults()
	needTools(t)
	l := &Lab{Spec: spec, t: t, venv: Venv(t, spec.Release), names: map[string]string{}}
	l.occupySlot()
	began := time.Now()
	t.Cleanup(l.showLogsOnFailure)

	l.MasterHost = l.addMasterHost()
	for i, master := range spec.Masters {
		l.Masters = append(l.Masters, l.newMaster(i, master))
	}
	for i, minion := range spec.Minions {
		l.Minions = append(l.Minions, l.newMinion(i, minion))
	}
	l.Minion = l.Minions[0]
	l.startDaemons()
	// A test's own time includes its wait for a slot.
	start := time.Since(began)
	t.Cleanup(func() {
		t.Logf("lab: started in %.1f s, and ran for %.1f s", start.Seconds(), time.Since(began).Seconds())
	})
	return l
}

func (l *Lab) startDaemons() {
	masters := slices.DeleteFunc(slices.Clone(l.Masters), func(m *Master) bool { return m.spec.Stopped })
	for _, master := range masters {
		master.client()
		master.launch()
		// Peers that start together each make a key for the cluster.
		if dir, clustered := master.spec.Options["cluster_pki_dir"].(string); clustered {
			Eventually(l.t, "the cluster has its key", func() bool {
				_, err := os.Stat(filepath.Join(dir, "cluster.pub"))
				return err == nil
			})
		}
	}
	for _, master := range masters {
		master.waitServing()
	}
	for _, minion := range l.Minions {
		minion.launchUnlessStopped()
	}
	for _, minion := range l.Minions {
		minion.waitAsSpecified()
	}
}

// Use makes the lab report to a subtest until that subtest ends, so that scenarios can share one lab in turn.
func (l *Lab) Use(t T) {
	owner := l.t
	l.t = t
	t.Cleanup(func() {
		l.showLogsOnFailure()
		l.t = owner
	})
}

// Python is the interpreter of the lab's Salt release.
func (l *Lab) Python() string {
	return l.Program("python3")
}

// Program is a command of the lab's Salt release, such as "salt-call".
func (l *Lab) Program(name string) string {
	return filepath.Join(l.venv, "bin", name)
}

func (l *Lab) showLogsOnFailure() {
	if !l.t.Failed() {
		return
	}
	for _, minion := range l.Minions {
		minion.showLog()
	}
	for _, master := range l.Masters {
		master.showLog()
	}
	for _, other := range l.others {
		other.showLog()
	}
}

func (l *Lab) must(err error) {
	if err != nil {
		l.t.Helper()
		l.t.Fatalf("lab: %v", err)
	}
}

func (l *Lab) run(name string, args ...string) string {
	l.t.Helper()
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		l.must(fmt.Errorf("%s %s: %w: %s", name, strings.Join(args, " "), err, output))
	}
	return string(output)
}

func (l *Lab) write(path, content string, mode os.FileMode) {
	l.t.Helper()
	l.must(os.MkdirAll(filepath.Dir(path), 0o755))
	l.must(os.WriteFile(path, []byte(content), mode))
}
