package remote

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestTargetsInEveryFormOfSSH(t *testing.T) {
	for text, want := range map[string]string{
		"web01":                           "-- web01",
		"ops@web01.example.com":           "-l ops -- web01.example.com",
		"web01:2222":                      "-p 2222 -- web01",
		"ssh://ops@web01:2222/":           "-l ops -p 2222 -- web01",
		"2001:db8::1":                     "-- 2001:db8::1",
		"ops@[2001:db8::1]:22":            "-l ops -p 22 -- 2001:db8::1",
		"fe80::1%eth0":                    "-- fe80::1%eth0",
		`CORP\ops@win01`:                  `-l CORP\ops -- win01`,
		"ops@corp.example.com@192.0.2.10": "-l ops@corp.example.com -- 192.0.2.10",
	} {
		if target, err := ParseTarget(text); err != nil || strings.Join(target.arguments(), " ") != want {
			t.Errorf("%q gives %q, %v; want %q", text, target.arguments(), err, want)
		}
	}
}

var notHosts = []string{"", "-oProxyCommand=id", "ops@-v", "-l@web01", "ssh://-v", "[-v]", "web01;id", "$(id)", "`id`",
	"a b", "a|b", "a&b", "a>b", "web*", "a'b",
	"a\nb", "a\x1b[2J", "$(id)@web01", "a%h", "fe80::1%$(id)", "web01:0", "web01:65536", "web01:ssh", "@web01",
	`ops\@web01`, strings.Repeat("a", 254)}

func TestNamesThatAreNotDataAreRefused(t *testing.T) {
	for _, text := range notHosts {
		if target, err := ParseTarget(text); err == nil {
			t.Errorf("%q gives %q", text, target.arguments())
		}
	}
}

func describe(targets []Target) string {
	var lines []string
	for _, target := range targets {
		lines = append(lines, fmt.Sprint(target.Name, ": ", strings.Join(target.arguments(), " "),
			map[bool]string{true: " with sudo"}[target.Sudo]))
	}
	return strings.Join(lines, "\n")
}

const (
	hostList = `# the web tier: all of it
web01
  ops@web02:2222   # moved

"web03",
[2001:db8::1]:22
WEB01
`
	flatRoster = `# a roster
web01: &usual
  host: 192.0.2.1
  user: ops
  sudo: True
  passwd: 'se#cret'
web02: 192.0.2.2
007:
  <<: *usual
  host: 192.0.2.7
  port: "2222"
  priv: /etc/salt/my key
  sudo: no
  minion_opts: {a: {b: c}}
web04:
  User: root
  prot: 22
  priv: agent-forwarding
  ssh_options:
    - ProxyJump=ops@bastion:22
    - StrictHostKeyChecking=no
    - ProxyCommand="touch x"
web05:
`
)

var hostFiles = map[string]string{
	hostList: "web01: -- web01\nops@web02:2222: -l ops -p 2222 -- web02\nweb03: -- web03\n[2001:db8::1]:22: " +
		"-p 22 -- 2001:db8::1",
	flatRoster: "web01: -l ops -- 192.0.2.1 with sudo\nweb02: -- 192.0.2.2\n" +
		`007: -l ops -p 2222 -o IdentityFile="/etc/salt/my key" -- 192.0.2.7` +
		"\nweb04: -l root -o ProxyJump=ops@bastion:22 -- web04\nweb05: -- web05",
	"---\n- web01\n- ops@web02\n---\n":     "web01: -- web01\nops@web02: -l ops -- web02",
	`{"web01":{"host":"a","port":22}}`:     "web01: -p 22 -- a",
	"[\n  \"web01\",\n  \"web02\"\n]\n":    "web01: -- web01\nweb02: -- web02",
	"2001:db8::\n::1\n":                    "2001:db8::: -- 2001:db8::\n::1: -- ::1",
	"- 007\n- passwd\n":                    "007: -- 007\npasswd: -- passwd",
	"local\n":                              "ssh://local: -- local",
	"#!yaml\nhost:\n  host: 192.0.2.1\n\n": "host: -- 192.0.2.1",
}

func utf16As(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return encoded
	}
}

var savings = map[string]func(string) string{
	"clean":           func(text string) string { return text },
	"CRLF and BOM":    func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	"CR":              strings.NewReplacer("\n", "\r").Replace,
	"spaced out":      strings.NewReplacer("\n", " \t\n\n").Replace,
	"from a web page": strings.NewReplacer("  ", "\u00a0\u00a0").Replace,
	"no last newline": strings.TrimSpace,
	"Latin-1 comment": func(text string) string { return "# caf\xe9\n" + text },
	"UTF-16":          utf16As(unicode.LittleEndian),
	"UTF-16BE":        utf16As(unicode.BigEndian),
}

func TestHostFilesAsPeopleSaveThem(t *testing.T) {
	for text, want := range hostFiles {
		for name, save := range savings {
			file, err := ReadHosts(strings.NewReader(save(text)))
			if got := describe(Distinct(file.Targets)); err != nil || got != want {
				t.Errorf("%s, %.20q: %v, got\n%s\nwant\n%s", name, text, err, got, want)
			}
		}
	}
}

func TestRosterNamesWhatItLeavesOut(t *testing.T) {
	file, _ := ReadHosts(strings.NewReader(flatRoster))
	notes := strings.Join(file.Notes, "\n")
	for _, want := range []string{
		"passwd is not used", `"prot"`, "StrictHostKeyChecking is not passed", "ProxyCommand is not passed",
	} {
		if strings.Count(notes, want) != 1 || strings.Contains(notes, "cret") {
			t.Errorf("want %q once, and no password, in\n%s", want, notes)
		}
	}
}

var badHostFiles = map[string]string{
	"# nothing\n":                         "names no host",
	"---\n":                               "names no host",
	"web01\n-oProxyCommand=id\n":          "line 2",
	"192.0.2.1 web01\n":                   "not one host",
	"[webservers]\nweb01\n":               "no headings",
	"web01: a\nweb01: b\n":                `line 2: "web01" is there twice`,
	"web01:\n  host: a\n  host: b\n":      "already defined",
	"web01:\nhost: 192.0.2.1\n":           "must be indented",
	"web01:\n  host: a\npasswd: secret\n": `line 3: "passwd" must be indented`,
	"web01:\n  host: a\nSudo: yes\n":      "must be indented",
	"web01:\n    True\n":                  `"True" is not a host`,
	"web01: 2222\n":                       `"2222" is not a host`,
	"web01:\n  host: 192.0\n":             `"192.0" is not a host`,
	"w\x00e\x00b\x00":                     "byte order mark",
	"web01:\n\thost: a\n":                 "has a tab",
	"web01:\n  host: a;id\n":              "not a host",
	"web01:\n  host: [a, b]\n":            "host must be one word",
	"web01:\n  user: -v\n":                "not a user",
	"web01:\n  port: ssh\n":               "not a port",
	"web01:\n  sudo: maybe\n":             "true or false",
	"web01:\n  priv: 'a\" b'\n":           "not a value",
	"a:\n  ssh_options: [ProxyJump=-v]\n": "not a host",
	"a:\n  ssh_options: [User=$(id)]\n":   "not a host",
	"web:\n  - web01\n":                   "an entry is a host",
	"all:\n  hosts:\n    web01:\n":        "has no host, and none of a roster's keys",
	"a: b\n---\nc: d\n":                   "one YAML document",
	"{% for i in x %}\nweb{{ i }}: a\n":   "Jinja",
	"web01:\n  host: {{ address }}\n":     "Jinja",
	"a: &a\n  <<: *a\n":                   "contains itself",
	"PK\x03\x04\x00\x00":                  "not text",
}

func TestBadHostFilesNameTheCause(t *testing.T) {
	for text, want := range badHostFiles {
		if file, err := ReadHosts(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, %v; want %q", text, file.Targets, err, want)
		}
	}
	if _, err := ReadHosts(strings.NewReader(strings.Repeat("web01\n", maxHostFile))); err == nil ||
		!strings.Contains(err.Error(), "limit of 8 MB") {
		t.Error(err)
	}
}

func FuzzHostFile(f *testing.F) {
	for text := range hostFiles {
		f.Add(text)
	}
	for text := range badHostFiles {
		f.Add(text)
	}
	for _, text := range notHosts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, err := ReadHosts(strings.NewReader(text))
		if (err == nil) == (len(file.Targets) == 0) {
			t.Fatalf("%d hosts and the error %v", len(file.Targets), err)
		}
		for _, target := range file.Targets {
			names := target.Host + target.User
			if target.Host == "" || target.Host[0] == '-' || strings.HasPrefix(target.User, "-") ||
				strings.ContainsAny(names, " \t\n;&|<>$`'\"(){}*?!~#") ||
				strings.ContainsAny(target.Name+strings.Join(target.Options, ""), "\x1b\n") {
				t.Fatalf("%q is let through", target.arguments())
			}
		}
	})
}

func TestSplitCommand(t *testing.T) {
	for line, want := range map[string][]string{
		"ssh  -F lab.conf":                       {"ssh", "-F", "lab.conf"},
		`"C:\Program Files\ssh.exe" -o A='b "c'`: {`C:\Program Files\ssh.exe`, "-o", `A=b "c`},
		`ssh '' $(id)`:                           {"ssh", "", "$(id)"},
		`ssh 'open`:                              nil,
		" ":                                      nil,
	} {
		if got, err := SplitCommand(line); !slices.Equal(got, want) || (err == nil) != (want != nil) {
			t.Errorf("%q gives %q, %v", line, got, err)
		}
	}
}

func TestWhatSaltKeyPrintsIsAListOfHosts(t *testing.T) {
	for _, text := range []string{
		"Accepted Keys:\nweb01\n007\n",
		"\x1b[0;1;32mAccepted Keys:\x1b[0;0m\r\n\x1b[0;32mweb01\x1b[0;0m\r\n\x1b[0;32m007\x1b[0;0m\r\n",
		"Accepted Keys:\nweb01\n007\nDenied Keys:\nclone\nUnaccepted Keys:\nnew\nRejected Keys:\n",
		"minions:\n- web01\n- '007'\n",
		`{"minions": ["web01", "007"], "minions_pre": ["new"], "minions_rejected": []}`,
	} {
		file, err := ReadHosts(strings.NewReader(text))
		if got := describe(file.Targets); err != nil || got != "web01: -- web01\n007: -- 007" {
			t.Errorf("%q gives %q, %v", text, got, err)
		}
	}
}
