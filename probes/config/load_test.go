package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// loadText loads a config that exists only in memory. Each file after the main one starts with "== NAME".
func loadText(t testing.TB, in Installation, files string) Config {
	overlay := map[string][]byte{filepath.Join(DefaultDirs()[0], idFile): nil}
	for _, file := range strings.Split("minion\n"+files, "== ") {
		name, content, _ := strings.Cut(file, "\n")
		overlay[name] = []byte(content)
	}
	return LoadWith(t.TempDir(), in, overlay)
}

var newest = Installation{SaltVersion: "3008.4", OS: "linux"}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestSourcesNameFileAndLine(t *testing.T) {
	c := loadText(t, newest,
		"# a\nmaster: a\nmaster_port: 1\n== minion.d/a.conf\nmaster: [b]\n== minion.d/b.conf\n\r\n\r\nmaster: [c]\r\n"+
			"== minion_id\nweb01\n")
	equal(t, "sources", c.Sources, map[string][]Source{
		"id": {{"minion_id", 1}}, "master_port": {{"minion", 3}},
		"master": {{"minion.d/a.conf", 1}, {"minion.d/b.conf", 3}},
	})
	equal(t, "the main file's options in effect", c.Files[0].LinkOptions, []string{"master_port"})
}

func TestLinkIsWhatTheDaemonActsOn(t *testing.T) {
	l := loadText(t, newest, `
master: [a, 'b:14506', '[2001:DB8:0::1]:4506', 'c,d']
master_type: failover
master_alive_interval: 30
master_failback: 'False'
master_shuffle: True
master_port: '4507'
log_level: info
ssl: {keyfile: k}
`).Link
	equal(t, "masters", l.Masters[:3], []Master{
		{"a", "a", 0, ""}, {"b:14506", "b", 14506, ""}, {"[2001:DB8:0::1]:4506", "2001:db8::1", 4506, ""},
	})
	equal(t, "flags", []bool{l.Masters[3].Invalid != "", l.Failback, l.RandomMaster, l.TLS, l.LogsFailovers()},
		[]bool{true, true, true, true, true})
	equal(t, "failback interval", l.FailbackInterval, 30*time.Second)
	equal(t, "ports", []int{l.MasterPort, l.PublishPort}, []int{4507, 4505})
}

func TestDefaultOfMasterTries(t *testing.T) {
	for given, want := range map[[3]string]*int{
		{"3006.9", "linux"}: new(1), {"3007.14", "linux"}: new(1), {"3007.15", "linux"}: new(-1),
		{"3008.2", "linux"}: new(1), {"3008.4", "darwin"}: new(1), {"3008.4", "linux", "proxy"}: new(1),
		{"3006.9", "windows"}: new(-1), {"", "windows"}: new(-1), {"", "linux"}: nil,
	} {
		in := Installation{SaltVersion: given[0], OS: given[1]}
		in.Daemon.Role = given[2]
		equal(t, fmt.Sprint(in), loadText(t, in, "").Link.MasterTries, want)
	}
}

func TestWhatOnlySaltCouldTellIsUnknown(t *testing.T) {
	for files, want := range map[string][]string{
		"":                                       {"id"},
		"id_function: site.name\n":               {"id"},
		"id: sdb://a/b\n== minion_id\nweb01\n":   {"id"},
		"id: a\nmaster: [b, 'sdb://c/d']\n":      {"master"},
		"id: a\nmaster_type: func\n":             {"master"},
		"append_minionid_config_dirs: [pki_dir]": {"id", "pki_dir"},
	} {
		c := loadText(t, newest, files)
		equal(t, files, c.Unknown, want)
		if want[0] == "id" && c.Link.ID != "" || want[0] == "master" && c.Link.Masters != nil {
			t.Errorf("%q: guessed %+v", files, c.Link)
		}
	}
}

func TestProblemsNameLineAndCauseAndKeepTheRest(t *testing.T) {
	const start = "id: a\nmaster: m1\n"
	for files, want := range map[string]string{
		start + "grains:\n  a: 1\n  b: 2\n c: 3\nd: 4\n": "minion:6: YAML syntax error",
		start + "a: 'b\nc: d\n":                          "minion:3: YAML syntax error",
		start + "a:\n\t- b\n":                            "minion:4: YAML syntax error: a tab",
		start + "\ufeffa: b\n":                           "minion:3: YAML syntax error: a byte order mark",
		start + "a:\u00a0b\n": "minion:3: YAML syntax error: " +
			"this line or the one above has a no-break space",
		start + "```\n": "minion:3: YAML syntax error: a Markdown fence",
		start + `a: "C:\Users"`: "minion:3: YAML syntax error: " +
			"a backslash in double quotes",
		start + "# \xfc\n":     "minion:3: this line is not valid UTF-8",
		start + "---\na: b\n":  "minion:3: a second YAML document",
		start + "a: {{ b }}\n": "minion:3: a key is a list or a mapping",
		start + "master: m2\n": "minion:3: the key master appears twice, " +
			"here and on line 2",
		start + "master_type: Failover\n":               "minion:3: master_type must be one of",
		start + "== minion.d/a.conf\ninclude: a.conf\n": "minion.d/a.conf:1: this file includes itself",
		start + "== minion.d/a.conf\na\x00:\x00 \x00": "minion.d/a.conf:1: YAML syntax error: " +
			"the file looks like UTF-16",
		"\xff\xfem\x00a\x00s\x00t\x00e\x00r\x00:\x00 \x00m\x001\x00": "minion:1: the file is UTF-16",
	} {
		c := loadText(t, newest, files)
		if c.Problem == nil || !strings.HasPrefix(c.Problem.Error(), want) || c.Values["master"].Text != "m1" {
			t.Errorf("%q: problem %v and master %v, want %q and m1", files, c.Problem, c.Values["master"], want)
		}
	}
}

func TestNoSecretLeaves(t *testing.T) {
	for _, files := range []string{
		"mysql.pass: hunter2", "hunter2: a", "a: *hunter2", "a: !hunter2 b", "a: !!int hunter2",
		"a: {hunter2: 1, hunter2: 2}", "hunter2",
		"a: \"hunter2", "a: &hunter2 1\nb: &hunter2 2", "master:\n  password: hunter2",
		"master: [{password: [hunter2]}]", "ssl: {password: hunter2}",
		"master: sdb://vault/hunter2", "id: {password: hunter2}", "id_function: {a.b: {token: hunter2}}",
		"mysql: {user: hunter2}", "masters: hunter2",
	} {
		if data, _ := json.Marshal(loadText(t, newest, files)); strings.Contains(string(data), "hunter2") {
			t.Errorf("%q leaks: %s", files, data)
		}
	}
}

func TestNearMisses(t *testing.T) {
	for name, want := range map[string]string{
		"master_falilback": "master_failback", "Master": "master", "masters": "master", "mastre": "master",
		"master-type":            "master_type",
		"tcp_keepalive_interval": "tcp_keepalive_intvl", "ID": "id", "master_alive_intervall": "master_alive_interval",
		"master_tops": "", "mine_interval": "", "users": "", "ip": "", "roles": "", "master": "", "log_level": "",
	} {
		equal(t, name, resembles(name), want)
	}
}

func TestLimits(t *testing.T) {
	laughs, merges, chain, many := "a0: &a0 [x, x]\n", "a0: &a0 {x: 1}\n", "include: f0\n", ""
	for i := range 60 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		merges += fmt.Sprintf("a%d: &a%[1]d {x: 1, <<: [*a%d, *a%[2]d]}\n", i+1, i)
		chain += fmt.Sprintf("== f%d\ninclude: f%d\n", i, i+1)
	}
	for i := range maxFiles {
		many += fmt.Sprintf("== minion.d/%d.conf\n", i)
	}
	for _, test := range []struct{ files, want string }{
		{laughs, "more than 250000 values"}, {merges, "more than 250000 values"}, {chain, "includes are nested"},
		{many, "more than 1000 files"},
		{"a: &a [*a]", "nested more than"}, {"a: &a {<<: *a}", "nested more than"},
		{"a: " + strings.Repeat("[", 20000), "nested more than"},
		{"a: [" + strings.Repeat("1,", maxMarks) + "]", "more than 100000 of the characters"},
		{strings.Repeat("#", maxFileSize+1), "larger than 2 MiB"},
		{"master: " + strings.Repeat("a", maxOptionSize), "larger than 64 KiB"},
	} {
		c := loadText(t, newest, test.files)
		if c.Limit == nil || !strings.Contains(c.Limit.Message, test.want) || c.Problem != nil {
			t.Errorf("%.30q: limit %v and problem %v, want %q", test.files, c.Limit, c.Problem, test.want)
		}
	}
}

func TestEmptyDirectoryIsNotFound(t *testing.T) {
	if c := Load(filepath.Join(t.TempDir(), "none"), newest); c.Found || c.Problem != nil {
		t.Errorf("found %v, problem %v", c.Found, c.Problem)
	}
}

func TestLoadMaster(t *testing.T) {
	dir := t.TempDir()
	_ = os.Mkdir(filepath.Join(dir, "master.d"), 0o755)
	_ = os.WriteFile(filepath.Join(dir, "master"), fmt.Appendf(nil, "id: m1\nroot_dir: '%s'\nret_port: 14506\n", dir),
		0o644)
	_ = os.WriteFile(filepath.Join(dir, "master.d", "a.conf"), []byte("transport: tcp\n"), 0o644)
	_ = os.WriteFile(filepath.Join(dir, "master.d", "broken.conf"), []byte("ret_port: 1\n["), 0o644)
	m := LoadMaster(dir)
	equal(t, "master", fmt.Sprint(m.Found, m.Problem == nil, m.RetPort, m.PublishPort, []string{m.ID, m.Transport}),
		"true true 14506 4505 [m1 tcp]")
	equal(t, "sock_dir", m.SockDir, filepath.Join(dir, "var/run/salt/master"))
}

func FuzzLoad(f *testing.F) {
	for _, dir := range samples(f) {
		data, _ := os.ReadFile(filepath.Join(dir, "minion"))
		f.Add(data)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		// An include pattern would search the host that runs the test.
		if strings.Contains(string(data), "include") {
			return
		}
		c := LoadWith(dir, newest, map[string][]byte{"minion": data})
		first, err := json.Marshal(c)
		var again Config
		if err == nil {
			err = json.Unmarshal(first, &again)
		}
		if second, _ := json.Marshal(again); err != nil || string(first) != string(second) {
			t.Fatalf("no round trip: %v\n%s\n%s", err, first, second)
		}
	})
}
