//go:build unix

package remote

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop"))
}

// farside is a host that is this machine, behind a stand-in for ssh. Its saltlink is a script.
type farside struct {
	t        *testing.T
	dir      string
	options  Options
	progress []string
}

// program stands in for saltlink. For each call it notes the frame,
// and runs the script that the test gave for that operation.
const program = `#!/bin/sh
[ "$2" = --protocol ] && exec echo ` + Protocol + `
echo "$0" >>"$FAR/ran"
answer() { printf '@saltlink:frame {"id":%s,%s}\n' "$id" "$1"; }
echo @saltlink:hello ` + Protocol + `
while read -r frame; do
	printf '%s\n' "$frame" >>"$FAR/calls"
	id=${frame#*'"id":'} op=${frame#*'"op":"'}
	id=${id%%,*} op=${op%%'"'*}
	[ -f "$FAR/on-$op" ] && . "$FAR/on-$op"
done
`

func newFarside(t *testing.T) *farside {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	f := &farside{t: t, dir: dir}
	f.must(err)
	f.must(os.Chmod(dir, 0o755))
	f.write("home/.profile", "")
	f.write("tmp/.keep", "")
	f.write("dist/"+ownPlatform.inDist(), program)
	f.write("ssh", fmt.Sprintf(`export FAR='%s'
export HOME="$FAR/home" TMPDIR="$FAR/tmp" PATH="$FAR/bin:/usr/bin:/bin:/sbin"
unset XDG_CACHE_HOME XDG_RUNTIME_DIR; echo "$*" >>"$FAR/logins"
for command; do :; done; cd "$HOME"; . ./.profile; exec $command`, dir))
	f.on(opBeat, `echo '@saltlink:frame {}'`)
	f.on(opOpen, `answer '"done":true,"config_dirs":["/etc/salt"]'`)
	f.on(dispatch.Check, `answer '"done":true,"snapshot":{"host":"local","id":"web01","status":"ok"}'`)
	f.on(dispatch.Watch, `answer '"update":{"snapshot":{"status":"ok"},"revision":1}'`)
	f.options = Options{SSH: []string{"sh", f.path("ssh")}, Dist: f.path("dist"), Timeout: time.Minute}
	f.options.Progress = func(_, text string) { f.progress = append(f.progress, text) }
	return f
}

func (f *farside) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *farside) path(name string) string { return filepath.Join(f.dir, name) }

func (f *farside) write(name, content string) {
	f.must(os.MkdirAll(filepath.Dir(f.path(name)), 0o755))
	f.must(os.WriteFile(f.path(name), []byte(content), 0o755))
}

func (f *farside) read(name string) string {
	content, _ := os.ReadFile(f.path(name))
	return string(content)
}

func (f *farside) on(op dispatch.Op, script string) { f.write("on-"+string(op), script) }

func (f *farside) minion() link.Minion {
	host := Open([]Target{{Name: "far", Host: "far"}}, f.options)[0]
	f.t.Cleanup(func() { _ = host.Close() })
	return host.Minions(f.t.Context())[0]
}

// wantRun checks, and wants the program that ran last to be below that directory.
func (f *farside) wantRun(below string) {
	f.t.Helper()
	if s := f.minion().Check(f.t.Context(), link.Quick); s.Status != link.StatusOK || s.Host != "far" {
		f.t.Fatalf("%s is %s: %s", s.Host, s.Status, s.Summary)
	}
	ran := strings.Split(strings.TrimSpace(f.read("ran")), "\n")
	if !strings.HasPrefix(ran[len(ran)-1], f.path(below)+"/saltlink") {
		f.t.Errorf("%s ran, want one in %s", ran[len(ran)-1], below)
	}
}

func (f *farside) wantUnreachable(why string) {
	f.t.Helper()
	s := f.minion().Check(f.t.Context(), link.Quick)
	_, found := s.Finding(link.CodeHostUnreachable)
	if !found || s.Status != link.StatusUnknown || !strings.Contains(s.Summary, why) ||
		link.Clean(s.Summary) != s.Summary {
		f.t.Errorf("%s: %q, want %q", s.Status, s.Summary, why)
	}
}

const cache = "home/.cache/saltlink"

func TestUploadHappensOnceBehindAChattyProfile(t *testing.T) {
	f := newFarside(t)
	f.write("home/.profile", `echo 'Authorised use only' >&2; printf 'Welcome\n\033[1m@saltlink:odd\n\377no newline'`)
	f.wantRun(cache)
	f.wantRun(cache)
	got := strings.Join(f.progress, "; ")
	if strings.Count(got, "verified") != 1 || !strings.Contains(got, "0%") ||
		strings.Count(f.read("logins"), "\n") != 2 {
		t.Errorf("progress %q, logins:\n%s", got, f.read("logins"))
	}
	if info, err := os.Stat(f.path(cache)); err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the cache is not private: %v, %v", info, err)
	}
}

func TestDamagedCopyIsReplaced(t *testing.T) {
	f := newFarside(t)
	f.wantRun(cache)
	copied := strings.TrimSpace(f.read("ran"))
	for _, damaged := range []string{program[:12], strings.Replace(program, "echo \"$0\"", "exit \"$?\"", 1)} {
		f.must(os.WriteFile(copied, []byte(damaged), 0o700))
		f.wantRun(cache)
	}
}

func TestInstalledSaltlinkIsUsedIfItFits(t *testing.T) {
	f := newFarside(t)
	f.write("bin/saltlink", program)
	f.wantRun("bin")
	if _, err := os.Stat(f.path("home/.cache")); err == nil {
		t.Error("a cache was made")
	}
	f.write("bin/saltlink", strings.ReplaceAll(program, Protocol, Protocol+"0"))
	f.wantRun(cache)
}

func TestUploadWithAnotherChecksumNeverRuns(t *testing.T) {
	f := newFarside(t)
	f.write("bin/head", "#!/bin/sh\n/usr/bin/head \"$@\" | tr f g\n")
	f.wantUnreachable("another checksum")
	if left, _ := os.ReadDir(f.path(cache)); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestCacheThatOthersCouldChangeIsPassedOver(t *testing.T) {
	for name, plant := range map[string]func(f *farside) error{
		"a link": func(f *farside) error { return os.Symlink(f.path("bait"), f.path(cache)) },
		"open to all": func(f *farside) error {
			f.must(os.Mkdir(f.path(cache), 0o700))
			return os.Chmod(f.path(cache), 0o777)
		},
		"below an open directory": func(f *farside) error { return os.Chmod(f.path("home/.cache"), 0o777) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFarside(t)
			f.write("home/.cache/.keep", "")
			f.must(os.Mkdir(f.path("bait"), 0o700))
			f.must(plant(f))
			f.wantRun(fmt.Sprint("tmp/saltlink-", os.Getuid()))
			if written, _ := os.ReadDir(f.path(cache)); len(written) > 0 {
				t.Errorf("%v was written", written)
			}
		})
	}
}

func TestLinkInPlaceOfTheCopyIsNotFollowed(t *testing.T) {
	f := newFarside(t)
	f.wantRun(cache)
	copied := strings.TrimSpace(f.read("ran"))
	f.write("bait", "#!/bin/sh\ntouch \"$FAR/taken\"\n")
	f.must(os.Remove(copied))
	f.must(os.Symlink(f.path("bait"), copied))
	f.wantRun(cache)
	if _, err := os.Stat(f.path("taken")); err == nil || !strings.Contains(f.read("bait"), "taken") {
		t.Error("the link's target was run or overwritten")
	}
}

func TestOtherPlatformNeedsItsBuild(t *testing.T) {
	f := newFarside(t)
	f.write("bin/uname", "#!/bin/sh\necho NetBSD aarch64\n")
	f.wantUnreachable("no build for netbsd/arm64 is at hand")
	f.write("dist/saltlink_netbsd_arm64/saltlink", "#!/bin/sh\necho wrong libc; exit 1\n")
	f.wantUnreachable("does not run there")
	f.write("dist/saltlink_netbsd_arm64/saltlink", program)
	f.wantRun(cache)
}

func TestFailuresNameTheirCause(t *testing.T) {
	for why, script := range map[string]string{
		"port 22: No route to host": "echo 'ssh: connect to host far port 22: No route to host' >&2; " +
			"echo 'Connection closed by UNKNOWN' >&2; exit 255",
		"Permission denied (publickey);": "printf 'ban\\033[2Jner\\nops@far: " +
			"Permission denied (publickey).\\r\\n' >&2; exit 255",
		"account is not available":      "echo This account is not available; exit 1",
		"larger than the limit of 4 MB": "exec cat /dev/zero",
	} {
		t.Run(why, func(t *testing.T) {
			f := newFarside(t)
			f.write("home/.profile", script)
			f.wantUnreachable(why)
		})
	}
}

func TestSilentHostIsWaitedForOnce(t *testing.T) {
	f := newFarside(t)
	f.options.Timeout = time.Second
	f.write("home/.profile", "exec sleep 600")
	f.wantUnreachable("no answer came within 1 s")
	if logins := strings.Count(f.read("logins"), "\n"); logins > 1 {
		t.Errorf("%d logins", logins)
	}
}

func TestFarSideIsNotBelieved(t *testing.T) {
	f := newFarside(t)
	f.on(dispatch.Check, `answer '"done":true,"snapshot":{"host":"other","id":"we\u001b[2Jb01","status":"splendid"}'`)
	f.on(dispatch.Apply, `answer '"done":true,"result":{"outcome":"splendid"}'`)
	f.on(dispatch.Plan, `answer '"done":tr'`)
	minion := f.minion()
	s := minion.Check(t.Context(), link.Quick)
	if s.Host != "far" || s.ID != "web01" || s.Status != link.StatusUnknown {
		t.Errorf("%+v", s)
	}
	if result := minion.Apply(t.Context(), link.Plan{}, link.Consent{Confirmed: true},
		nil); result.Outcome != link.Unverified {
		t.Errorf("%+v", result)
	}
	plan := minion.Plan(t.Context(), link.Request{})
	if plan.Refusal == nil || !strings.Contains(plan.Refusal.Reason, "garbled") {
		t.Errorf("%+v", plan)
	}
}

func TestArgumentsTravelOnlyInFrames(t *testing.T) {
	f := newFarside(t)
	f.options.ConfigDirs, f.options.ReadOnly = []string{"/etc/$(id) 'salt'"}, true
	f.on(dispatch.Apply, "exit 1")
	result := f.minion().Apply(t.Context(), link.Plan{}, link.Consent{Confirmed: true}, nil)
	calls := f.read("calls")
	if !strings.Contains(calls, `["/etc/$(id) 'salt'"],"read_only":true`) ||
		strings.Contains(calls, `"confirmed":true`) || result.Outcome != link.Refused {
		t.Errorf("%s after the calls\n%s", result.Outcome, calls)
	}
	if got := f.read("logins"); got != "-T -x -o ClearAllForwardings=yes -o BatchMode=yes -- far sh\n" {
		t.Errorf("ssh got %q", got)
	}
}

func TestActionThatIsCutOffIsUnknownAndSentOnce(t *testing.T) {
	f := newFarside(t)
	f.on(dispatch.Apply, `answer '"step":{"text":"Moving"}'; exit 255`)
	minion, steps := f.minion(), 0
	result := minion.Apply(t.Context(), link.Plan{ID: "web01"}, link.Consent{Confirmed: true},
		func(link.Step) { steps++ })
	again := minion.Check(t.Context(), link.Quick)
	if result.Outcome != link.Unverified || result.ID != "web01" || steps != 1 || again.Status != link.StatusOK ||
		strings.Count(f.read("calls"), `"apply"`) != 1 {
		t.Errorf("%+v after %d steps, then %s; calls:\n%s", result, steps, again.Summary, f.read("calls"))
	}
}

func TestCancelledActionStillReportsItsOutcome(t *testing.T) {
	f := newFarside(t)
	f.on(dispatch.Apply, `answer '"step":{"text":"Moving"}'`)
	f.on(opCancel, `answer '"done":true,"result":{"outcome":"succeeded"}'`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if result := f.minion().Apply(ctx, link.Plan{}, link.Consent{Confirmed: true},
		func(link.Step) { cancel() }); result.Outcome != link.Succeeded || result.Host != "far" {
		t.Errorf("%+v", result)
	}
}

func TestWatchSaysSoAndComesBack(t *testing.T) {
	for why, fault := range map[string]string{"the connection dropped": "exit 255", "silent for": "exec sleep 600"} {
		t.Run(why, func(t *testing.T) {
			f := newFarside(t)
			f.options.Timeout = 3 * time.Second
			updates := f.minion().Watch(t.Context())
			until := func(text string, status link.Status) link.Update {
				for update := range updates {
					if update.Snapshot.Status == status && strings.Contains(update.Snapshot.Summary, text) {
						return update
					}
				}
				t.Fatal("the watch ended")
				return link.Update{}
			}
			before := until("", link.StatusOK)
			f.on(opBeat, fault)
			until(why, link.StatusUnknown)
			f.on(opBeat, `echo '@saltlink:frame {}'`)
			after := until("", link.StatusOK)
			if after.Revision == before.Revision ||
				!strings.Contains(f.read("calls"), `"setup":{"config_dirs":["/etc/salt"]`) {
				t.Errorf("revision %d again, or other minions were asked for:\n%s", after.Revision, f.read("calls"))
			}
		})
	}
}

func TestSlowHostsHoldUpNoOther(t *testing.T) {
	f := newFarside(t)
	f.options.Timeout = time.Hour
	f.write("home/.profile", `case "$*" in *slow*) exec sleep 600 ;; esac`)
	var targets []Target
	for i := range 9 {
		targets = append(targets, Target{Host: fmt.Sprint("slow", i)})
	}
	hosts := Open(append(targets, Target{Host: "far"}), f.options)
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	for _, host := range hosts {
		defer host.Close()
		host.Minions(gone)
	}
	if s := hosts[9].Minions(t.Context())[0].Check(t.Context(), link.Quick); s.Status != link.StatusOK {
		t.Error(s.Summary)
	}
}

func TestAdviceNamesTheHost(t *testing.T) {
	h := newHost(Target{Host: "::1", User: "ops", Port: 22}, &shared{})
	advice := link.Result{Message: "See `saltlink check`, `sudo saltlink restart` or `saltlink demo`."}
	const want = "See `saltlink -H 'ops@[::1]:22' check`, `saltlink -H 'ops@[::1]:22' --sudo restart` or " +
		"`saltlink demo`."
	if got := h.far().Result(advice).Message; got != want {
		t.Error(got)
	}
}

func TestBuildsBesideTheProgram(t *testing.T) {
	f := newFarside(t)
	f.write("go.mod", "")
	inDist := f.path("dist/" + ownPlatform.inDist())
	if distOf(inDist) != f.path("dist") || distOf(f.path("bin/saltlink")) != f.path("dist") ||
		distOf(f.path("home/bin/saltlink")) != "" {
		t.Error("the folder of builds is not found, or another is taken for it")
	}
	if f.must(os.Chmod(f.path("dist"), 0o777)); distOf(inDist) != "" {
		t.Error("builds that anyone could plant are used")
	}
}

func TestHostsThatShareAHomeUploadSideBySide(t *testing.T) {
	f := newFarside(t)
	f.options.Progress = nil
	var all sync.WaitGroup
	for _, host := range Open(make([]Target, 6), f.options) {
		all.Go(func() {
			defer host.Close()
			if s := host.Minions(t.Context())[0].Check(t.Context(), link.Quick); s.Status != link.StatusOK {
				t.Error(s.Summary)
			}
		})
	}
	all.Wait()
	if kept, _ := os.ReadDir(f.path(cache)); len(kept) != 1 {
		t.Errorf("the cache holds %v", kept)
	}
}
