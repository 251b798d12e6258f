package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestEachLayoutGivesItsRelease(t *testing.T) {
	for program, files := range map[string]map[string]string{
		"opt/salt/bin/python3.10": {
			"opt/salt/lib/python3.10/site-packages/salt/modules/x.py": "",
			"opt/salt/lib/python3.10/site-packages/salt/_version.txt": "3006.9\n",
		},
		"usr/lib/venv-salt-minion/bin/python.original": {
			"usr/lib/venv-salt-minion/lib/python3.11/site-packages/salt/modules/x.py": "",
			"usr/lib/venv-salt-minion/lib/python3.11/site-packages/salt/_version.txt": "3006.9",
		},
		"nix/store/b-salt/bin/.salt-minion-wrapped": {
			"nix/store/b-salt/lib/python3.11/site-packages/salt/modules/x.py":       "",
			"nix/store/b-salt/lib/python3.11/site-packages/salt-3006.9.dist-info/x": "",
		},
		"usr/local/bin/python3.11": {
			"usr/local/lib/python3.11/site-packages/salt/modules/x.py":             "",
			"usr/local/lib/python3.11/site-packages/salt-3006.9-py3.11.egg-info/x": "",
		},
		"usr/bin/salt-minion": {
			"usr/lib/python3/dist-packages/salt/modules/x.py":      "",
			"usr/lib/python3/dist-packages/salt-3006.9.egg-info/x": "",
		},
		"Salt [x]/salt-minion.exe": {
			"Salt [x]/Lib/site-packages/salt/modules/x.py":       "",
			"Salt [x]/Lib/site-packages/salt-3006.9.dist-info/x": "",
			"Salt [x]/Lib/site-packages/salt/_version.txt":       "\x1b[2J",
		},
	} {
		salt := Find([]string{filepath.Join(tree(t, files), program)}, nil)
		if salt.Version != "3006.9" {
			t.Errorf("%s: got %+v", program, salt)
		}
	}
}

func TestTheCheckIsReadFromTheFileInUse(t *testing.T) {
	const (
		faulty = "def master(name):\n    # if conn.raddr.port == port:\n    if conn.laddr.port == port:\r\n" +
			"        pass\n"
		wrapper = "import salt.modules.win_status as real\ndef master(name):\n    return real.master(name)\n"
	)
	patched := strings.ReplaceAll(faulty, "laddr", "raddr")
	for name, test := range map[string]struct {
		windows           bool
		installed, custom string
		want              Method
	}{
		"faulty":                     {true, faulty, "", LocalEnd},
		"patched":                    {true, patched, "", RemoteEnd},
		"netstat":                    {true, `data = check_output(["netstat", "-n"])`, "", Netstat},
		"rewritten":                  {true, "def master(name):\n    return True\n", "", ""},
		"replaced by a good copy":    {true, faulty, patched, RemoteEnd},
		"unused on Linux":            {false, faulty, "", RemoteEnd},
		"borrowed on Linux":          {false, faulty, wrapper, LocalEnd},
		"replaced by something else": {false, faulty, "def master(name):\n    return True\n", ""},
		"an unrelated status module": {false, faulty, "def uptime():\n    return 1\n", RemoteEnd},
	} {
		root := tree(t, map[string]string{
			"salt/modules/win_status.py": test.installed, "extmods/modules/status.py": test.custom,
		})
		check := ReadCheck(Salt{Dir: filepath.Join(root, "salt")}, test.windows,
			[]string{filepath.Join(root, "extmods")})
		if check.Method != test.want || (test.want == LocalEnd && check.Line != 3) {
			t.Errorf("%s: got %+v", name, check)
		}
	}
}

func TestOfSeveralPythonsTheOneInUseCounts(t *testing.T) {
	root := tree(t, map[string]string{
		"lib/python3.10/site-packages/salt/modules/__pycache__/x.pyc": "", // left by an upgrade
		"lib/python3.11/site-packages/salt/modules/x.py":              "",
		"lib/python3.11/site-packages/salt/_version.txt":              "3007.1",
		"lib/python3.9/site-packages/salt/modules/x.py":               "",
		"lib/python3.9/site-packages/salt/_version.txt":               "3006.9",
	})
	for program, want := range map[string]Version{
		"salt-minion": "3007.1", "python3.11": "3007.1", "python3.9": "3006.9",
	} {
		if salt := Find([]string{filepath.Join(root, "bin", program)}, nil); salt.Version != want {
			t.Errorf("%s: got %+v", program, salt)
		}
	}
}

func TestAnUnknownModuleDirIsNotTheWorkingDirectory(t *testing.T) {
	t.Chdir(tree(t, map[string]string{"status.py": "def master(name):\n    if conn.laddr.port == port:\n"}))
	if check := ReadCheck(Salt{}, false, []string{""}); check.Method != RemoteEnd {
		t.Errorf("got %+v", check)
	}
}

func TestTheSignInRaceIsReadFromTheFile(t *testing.T) {
	for line, want := range map[string]bool{
		"    if key not in AsyncAuth.creds_map:\r\n":                      true,
		"    if key not in AsyncAuth.creds_map or self._creds is None:\n": false,
		"    if key in AsyncAuth.creds_map:\n":                            false,
	} {
		root := tree(t, map[string]string{
			"Lib/site-packages/salt/modules/x.py": "", "Lib/site-packages/salt/crypt.py": line,
		})
		if salt := Find(nil, []string{root}); salt.SignInRace != want {
			t.Errorf("%q: got %+v", line, salt)
		}
	}
}
