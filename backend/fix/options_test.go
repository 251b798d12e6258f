package fix

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"saltlink/backend/link"
	"saltlink/probes/config"
)

const failover = "id: web01\nmaster: [m1, m2]\nmaster_type: failover\n"

// minion writes a config directory. Each file after the main one starts with "== NAME".
func minion(t *testing.T, files string) Target {
	dir := t.TempDir()
	for _, file := range strings.Split("minion\n"+files, "== ") {
		name, content, _ := strings.Cut(file, "\n")
		write(t, filepath.Join(dir, name), content)
	}
	return Target{ConfigDir: dir, Installation: config.Installation{SaltVersion: "3006.9", OS: "linux"}}
}

func write(t *testing.T, path, content string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// tree gives every name below dir with its content.
func tree(dir string) map[string]string {
	files := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path)
		files[path] = string(data)
		return nil
	})
	return files
}

func wantTree(t rapid.TB, dir string, want map[string]string) {
	t.Helper()
	if diff := cmp.Diff(want, tree(dir)); diff != "" {
		t.Fatalf("the files differ (-want +got):\n%s", diff)
	}
}

func prepare(t rapid.TB, target Target, code link.Code, undo bool) Edit {
	t.Helper()
	edit, refusal := Prepare(target, code, undo)
	if refusal != nil {
		t.Fatalf("%s was refused: %s", code, refusal)
	}
	return edit
}

func apply(t rapid.TB, target Target, code link.Code, undo bool) {
	t.Helper()
	if err := prepare(t, target, code, undo).Apply(); err != nil {
		t.Fatal(err)
	}
}

func wantRefusal(t *testing.T, target Target, code link.Code, undo bool, want string) {
	t.Helper()
	if _, refusal := Prepare(target, code, undo); refusal == nil || !strings.Contains(refusal.String(), want) {
		t.Errorf("%s: refusal %v, want %q", code, refusal, want)
	}
}

func publishing(ports ...int) (masters []link.Master) {
	for i, port := range ports {
		masters = append(masters, link.Master{Name: "m" + string(rune('1'+i)), PublishPort: port})
	}
	return masters
}

func TestCureShowsItsDifferenceAndTakesEffect(t *testing.T) {
	target := minion(t, failover+"== minion.d/site.conf\npublish_port: 4505\n")
	target.Masters = publishing(14505, 0)
	before := tree(target.ConfigDir)
	edit := prepare(t, target, link.CodeWrongPort, false)
	wantTree(t, target.ConfigDir, before)
	if !slices.Contains(edit.Diff, "+publish_port: 14505") || !edit.NeedsRestart ||
		!strings.Contains(strings.Join(edit.Steps, " "), "port of m2 could not") {
		t.Errorf("the edit is %+v", edit)
	}
	apply(t, target, link.CodeWrongPort, false)
	if port := config.Load(target.ConfigDir, target.Installation).Link.PublishPort; port != 14505 {
		t.Errorf("publish_port is %d", port)
	}
	wantRefusal(t, target, link.CodeWrongPort, false, "already")
	apply(t, target, link.CodeWrongPort, true)
	wantTree(t, target.ConfigDir, before)
}

func TestCuresUndoAloneInAnyOrder(t *testing.T) {
	inEffect := map[link.Code]func(config.Link) bool{
		link.CodeExitsOnMasterLoss: func(l config.Link) bool { return *l.MasterTries == -1 },
		link.CodeAliveCheckOff:     func(l config.Link) bool { return l.AliveInterval > 0 },
		link.CodeKeepaliveDefault:  func(l config.Link) bool { return l.Keepalive.Count == 3 },
		link.CodeLogHidesFailovers: config.Link.LogsFailovers,
	}
	codes := slices.Sorted(maps.Keys(inEffect))
	layouts := []string{"", "== minion.d/_schedule.conf\n", "default_include: site/*.yml\n== site/a.yml\n"}
	rapid.Check(t, func(r *rapid.T) {
		target := minion(t, failover+rapid.SampledFrom(layouts).Draw(r, "layout"))
		before, applied := tree(target.ConfigDir), map[link.Code]bool{}
		for _, code := range rapid.SliceOfN(rapid.SampledFrom(codes), 1, 6).Draw(r, "toggles") {
			apply(r, target, code, applied[code])
			applied[code] = !applied[code]
			now := config.Load(target.ConfigDir, target.Installation).Link
			for _, each := range codes {
				if inEffect[each](now) != applied[each] {
					r.Fatalf("%s: applied is %v, and the config disagrees", each, applied[each])
				}
			}
		}
		for _, code := range codes {
			if applied[code] {
				apply(r, target, code, true)
			}
		}
		wantTree(r, target.ConfigDir, before)
	})
}

func TestConfigCuresRefuse(t *testing.T) {
	for _, test := range []struct {
		files string
		code  link.Code
		ports []int
		want  string
	}{
		{"== minion.d/zzz.conf\nmaster_tries: 3\n", link.CodeExitsOnMasterLoss, nil,
			"minion.d/zzz.conf:1 sets master_tries"},
		{"include: late\n== late\n\nmaster_tries: '-1'\n", link.CodeExitsOnMasterLoss, nil, "late:2 sets master_tries"},
		{"default_include: one.conf\n", link.CodeExitsOnMasterLoss, nil, "no place for a drop-in"},
		{"== minion.d/a.conf\n[\n", link.CodeExitsOnMasterLoss, nil, "does not load: minion.d/a.conf:1"},
		{"== minion.d/zz-saltlink.conf\nroles: [web]\n", link.CodeExitsOnMasterLoss, nil, "did not write"},
		{"", link.CodeWrongPort, []int{4505, 0, 14505}, "m1 on 4505 and m3 on 14505"},
		{"", link.CodeWrongPort, []int{0, 0}, "No master's publish port"},
		{"", link.CodeAliveCheckOff, []int{4505, 14505}, "would drop a healthy connection"},
		{"transport: tcp\n", link.CodeAliveCheckOff, nil, "no alive check over tcp"},
		{"master_alive_interval: 5\n", link.CodeAliveCheckOff, nil, "on already"},
		{"log_level: debug\n", link.CodeLogHidesFailovers, nil, "already"},
		{"", link.CodeKeyPending, nil, "no fix for key-pending"},
	} {
		target := minion(t, failover+test.files)
		target.Masters = publishing(test.ports...)
		wantRefusal(t, target, test.code, false, test.want)
	}
	target := minion(t, failover)
	target.Check = link.CheckLocalEnd
	wantRefusal(t, target, link.CodeAliveCheckOff, false, "wrong end")
	wantRefusal(t, target, link.CodeAliveCheckOff, true, "nothing to undo")
}

func TestAnOvertakenEditIsNotApplied(t *testing.T) {
	target := minion(t, failover)
	late := prepare(t, target, link.CodeAliveCheckOff, false)
	apply(t, target, link.CodeExitsOnMasterLoss, false)
	before := tree(target.ConfigDir)
	if err := late.Apply(); err == nil {
		t.Error("the edit was applied over another")
	}
	wantTree(t, target.ConfigDir, before)
}

func TestDraftOfAKilledRunIsNotLoadedAndGoes(t *testing.T) {
	target := minion(t, failover+"default_include: minion.d/*\n== minion.d/a\n")
	before := tree(target.ConfigDir)
	path := prepare(t, target, link.CodeExitsOnMasterLoss, false).Path
	write(t, filepath.Join(filepath.Dir(path), draftPrefix(filepath.Base(path))+"123"), "master: [")
	apply(t, target, link.CodeExitsOnMasterLoss, false)
	apply(t, target, link.CodeExitsOnMasterLoss, true)
	wantTree(t, target.ConfigDir, before)
}
