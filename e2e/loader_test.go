//go:build linux

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"saltlink/e2e/lab"
	"saltlink/probes/config"
)

// loaderScalars are each tried as the value of master.
var loaderScalars = []string{
	"y", "n", "Yes", "yEs", "oN", "NULL", "~", "nUll", "''", "0", "00", "-0", "007", "08", "0_7", "0_", "+010", "-0x1F",
	"0b101",
	"0B1", "0x_", "1_000", "1__0", "_1", "12:61", "1:2:3", "-1:30", "1:30.5", "1.", ".5", "-.5", "1.5e3", "1.5e+3",
	"1.0e+20",
	"1.0e-7", "1_0.0_1", "123456789012345678901234567890", "2024-01-02", "2024-01-02 03:04:05", "=", "<<", "a#b",
	"a #b", "a: b",
	"'a''b'", `"a\tb\u00e9"`, `"a\/b"`, `"C:\salt"`, "!!str 010", "!!int '010'", "!!float 1", "!!bool yes", "!!null x",
	"!x y",
	"!!python/unicode a", "!!python/tuple [a]", "*a", "&a b", "@a", "%a", "`a", "|\n  a\n  b", ">-\n  a\n  b", "a\n  b",
	"- a", "? a",
	"[]", "[a, [b], 1, ~]", "[a:1, b]", "[::1]", "[a,,b]", "[a?b]", "[a ?, b??]", `'a\/b?'`, `"a\\/b"`, "{}", "{{ a }}",
	"{% a %}", "${A}", "fe80::", "::1", "a\x1b[0m", "a\u00a0b",
	"a\u2028b", "a\x7f", "é😀", "\n- a\n - b", "\n  - a\n - b", "\n-\ta", "a\n\t\n", "a\n\t# b",
}

// loaderDirs are config directories, with "== NAME" before each file but the main one.
var loaderDirs = []string{
	"", "---\n...\n", "master: a\n---\n", "master: a\n---\nmaster: b\n", "%YAML 1.1\n---\nmaster: a\n",
	"master: a\rmaster_port: 1\r",
	"master: a\n\ufeffmaster_port: 1\n", "  master: a\n  master_port: 1\n", "{master: a}", "[]", "[a]", "false", "a",
	"a: &x 1\nb: &x 2\n", "a: &x [b, c]\nmaster: *x\n", "a: &x {master: b, master_port: 1}\n<<: *x\nmaster_port: 2\n",
	"<<: a\n",
	"grains: {a: 1, a: 2}\n", "grains: {1: a, '1': b}\n", "grains: {1: a, true: b}\n", "grains: {1: a, 1.0: b}\n",
	"grains: {=: a}\n", "'master': a\n",
	"hash_type: SHA512\n", "hash_type:\n", "open_mode: 'True'\n", "sock_dir: 1\n", "cachedir:\n", "log_file:\n",
	"root_dir:\n",
	"id: a\nroot_dir: /a\nlog_dir: /b\nlog_file: c\n", "log_file: udp://a:514\n", "pki_dir: a/../b/\n",
	"extension_modules:\ncachedir: /c\n",
	"append_minionid_config_dirs: [cachedir, extension_modules]\n", "append_domain: 1\n", "signing_algorithm: a\n",
	"include: 1\n", "include: [a, 1]\n", "include: missing\n", "default_include:\n== minion.d/a.conf\nmaster: a\n",
	"default_include: ['x/*', 'y/[!a]?']\n== x/1\nmaster: [a]\n== y/ab\nmaster: [b]\n== y/bb\nmaster: [c]\n",
	"include: '*/m'\n== a/m\nmaster: [a]\n== a-b/m\nmaster: [b]\n== .c/m\nmaster: [c]\n",
	"include: minion\nmaster: a\n", "== minion.d/a.conf\ninclude: '*.conf'\n",
	"== minion.d/a.conf\ninclude: ../minion\n",
	"== minion.d/a.conf\nmaster: [a]\n== minion.d/b.conf\nmaster: b\n== minion.d/c.conf\nmaster: [c]\n",
	"== minion.d/1.conf\nschedule:\n== minion.d/_schedule.conf\nschedule: {a: {}}\n",
	"== minion.d/_schedule.conf\nschedule: {a: {}}\n== minion.d/a.conf\nschedule:\n",
	"== minion.d/_schedule.conf\ntext\n", "== minion.d/_schedule.conf\n\xff\n", "== minion.d/my_schedule.conf\n[\n",
	"== minion.d/a.conf\ninclude: b\nmaster: a\n== minion.d/b\n\xff\n",
	"== minion.d/a.conf\ninclude: b\nmaster: a\n== minion.d/b\ntext\n",
	"== minion.d/a.conf\nid: true\n", "== minion.d/a.conf\nid: 1.0e+3\n", "== minion.d/a.conf\nid: ''\n",
}

// loaderSavings are ways in which people save a file.
var loaderSavings = map[string]func([]byte) []byte{
	"as-is": bytes.Clone,
	"crlf":  func(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\n"), []byte("\r\n")) },
	"bom":   func(data []byte) []byte { return append([]byte("\ufeff"), data...) },
	"cut":   func(data []byte) []byte { return data[:len(data)*2/3] },
}

func TestConfigIsReadAsSaltReadsIt(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real Salt")
	}
	t.Parallel()
	for _, release := range lab.Pick([]string{lab.Oldest, lab.Newest},
		[]string{lab.Oldest, "3006.29", "3007.16", lab.Newest}) {
		t.Run(release, func(t *testing.T) {
			in := config.Installation{SaltVersion: release}
			dirs := loaderCases(t)
			// Ours goes first, since Salt renames a broken _schedule.conf.
			ours := map[string]config.Config{}
			for _, dir := range dirs {
				ours[dir] = config.LoadWith(dir, in, map[string][]byte{"/etc/salt/minion_id": nil})
			}
			// Salt would ask the resolver for an id.
			dirs = slices.DeleteFunc(dirs, func(dir string) bool {
				return ours[dir].Problem == nil && ours[dir].Link.ID == ""
			})
			// On Linux, 3008.6 turns the backslashes of a Windows path into slashes. No such daemon exists.
			dirs = slices.DeleteFunc(dirs, func(dir string) bool {
				return release == lab.Newest && strings.HasPrefix(filepath.Base(dir), "windows-paths")
			})
			answers, known := askLoader(t, release, dirs)
			for _, dir := range dirs {
				compareLoaders(t, ours[dir], answers[dir])
			}
			everyOption := []byte(strings.Join(known, ":\n") + ":\n")
			if stray := config.LoadWith(t.TempDir(), in,
				map[string][]byte{"minion": everyOption}).OtherKeys; len(stray) > 0 {
				t.Errorf("real options are taken for typos: %v", stray)
			}
			t.Logf("compared %d directories", len(dirs))
		})
	}
}

func compareLoaders(t *testing.T, ours config.Config, salts map[string]config.Value) {
	t.Helper()
	main, _ := os.ReadFile(filepath.Join(ours.Dir, "minion"))
	name := fmt.Sprintf("%s %q", filepath.Base(ours.Dir), main)
	// The daemon checks master_type after its loader has run.
	if ours.Problem != nil && strings.HasPrefix(ours.Problem.Message, "master_type") {
		ours.Problem = nil
	}
	if (ours.Problem != nil) != (salts == nil) {
		t.Errorf("%s: our problem is %v, and Salt loads it: %v", name, ours.Problem, salts != nil)
		return
	}
	for option, want := range salts {
		if got := ours.Values[option]; !cmp.Equal(got, want) {
			t.Errorf("%s: %s is %#v, and Salt has %#v", name, option, got, want)
		}
	}
}

func askLoader(t *testing.T, release string, dirs []string) (map[string]map[string]config.Value, []string) {
	request, _ := json.Marshal(map[string][]string{"dirs": dirs, "options": config.Options()})
	cmd := exec.Command(filepath.Join(lab.Venv(t, release), "bin", "python"), "testdata/loader.py")
	var complaints bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(request), &complaints
	output, err := cmd.Output()
	var reply struct {
		Answers map[string]map[string]config.Value
		Known   []string
	}
	if err == nil {
		err = json.Unmarshal(output, &reply)
	}
	if err != nil || len(reply.Answers) != len(dirs) {
		t.Fatalf("Salt's loader: %v\n%s", err, &complaints)
	}
	return reply.Answers, reply.Known
}

func loaderCases(t *testing.T) (dirs []string) {
	root := t.TempDir()
	cases := slices.Clone(loaderDirs)
	for _, scalar := range loaderScalars {
		cases = append(cases, "master: "+scalar+"\n")
	}
	for i, files := range cases {
		dir := filepath.Join(root, fmt.Sprint(i))
		for _, file := range strings.Split("minion_id\nweb01\n== minion\n"+files, "== ") {
			name, content, _ := strings.Cut(file, "\n")
			loaderWrite(t, filepath.Join(dir, name), []byte(content))
		}
		dirs = append(dirs, dir)
	}
	samples, _ := filepath.Glob("../probes/config/testdata/samples/*")
	if len(samples) == 0 {
		t.Fatal("found no samples")
	}
	for _, sample := range samples {
		for name, save := range loaderSavings {
			dir := filepath.Join(root, filepath.Base(sample)+"-"+name)
			if err := os.CopyFS(dir, os.DirFS(sample)); err != nil {
				t.Fatal(err)
			}
			main, _ := os.ReadFile(filepath.Join(dir, "minion"))
			loaderWrite(t, filepath.Join(dir, "minion"), save(main))
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func loaderWrite(t *testing.T, path string, data []byte) {
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
}
