package demo

import (
	"bufio"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"saltlink/demo/internal/standin"
	"saltlink/internal/list"
)

var (
	//go:embed files/win_status.py
	winStatus string
	//go:embed files/status.py
	statusModule string
)

// Minion is a stand-in minion: a process of its own, with the files of a Salt installation.
type Minion struct {
	ID string
	// ConfigDir is what -c takes.
	ConfigDir string
	// StateDir is a place for saltlink's history of this minion alone.
	StateDir string
	// WinStatus is the installed win_status.py.
	WinStatus string

	root    string
	mu      sync.Mutex
	child   *exec.Cmd
	orders  io.WriteCloser
	replies *bufio.Reader
}

func (d *Demo) install(index int, s Scenario, overrides Options) (*Minion, error) {
	id := fmt.Sprintf("web%0*d", max(2, len(fmt.Sprint(len(d.Minions)))), index+1)
	root := filepath.Join(d.Dir, id)
	m := &Minion{
		ID: id, ConfigDir: filepath.Join(root, "etc"), StateDir: filepath.Join(root, "state"),
		WinStatus: filepath.Join(root, standin.WinStatus), root: root,
	}
	options := d.options(m, d.ports[index])
	if !unixBus {
		pub, err := freePair(localhost)
		if err != nil {
			return nil, err
		}
		options["ipc_mode"], options["tcp_pub_port"], options["tcp_pull_port"] = "tcp", pub, pub+1
	}
	files := map[string]string{
		"bin/salt-minion":                 "",
		standin.Package + "/_version.txt": standin.Release,
		standin.WinStatus:                 winStatus,
		"pki/minion.pub":                  d.minionKey.Public,
		"pki/minion_master.pub":           d.masterKey.Public,
	}
	if s.wrongEnd { // This puts the Windows check in use.
		files["modules/status.py"], options["module_dirs"] = statusModule, []string{filepath.Join(root, "modules")}
	} else if !unixBus { // On Windows this module is always the one in use.
		files[standin.WinStatus] = strings.ReplaceAll(winStatus, "conn.laddr", "conn.raddr")
	}
	maps.Copy(options, s.options)
	maps.Copy(options, overrides)
	maps.DeleteFunc(options, func(_ string, value any) bool { return value == nil })
	text, err := yaml.Marshal(options)
	files["etc/minion"] = string(text)
	for name, content := range files {
		err = errors.Join(err, writeOldFile(filepath.Join(root, name), content))
	}
	return m, errors.Join(err, os.Mkdir(filepath.Join(root, "run"), 0o700),
		os.MkdirAll(filepath.Join(root, "cache", "proc"), 0o700),
		os.Mkdir(filepath.Join(m.ConfigDir, "minion.d"), 0o700))
}

func (d *Demo) options(m *Minion, port uint16) Options {
	options := Options{
		"id": m.ID, "master": list.Map(d.Masters, func(master *Master) string { return master.Name }),
		"master_type": "failover", "master_port": port + 1, "publish_port": port,
		"master_alive_interval": 2 * d.Slowness(), "master_tries": -1, "retry_dns": 0, "auth_timeout": 3,
		"acceptance_wait_time": 2, "log_level_logfile": "info", "root_dir": m.root,
	}
	for option, name := range map[string]string{
		"pki_dir": "pki", "sock_dir": "run", "cachedir": "cache", "pidfile": "minion.pid", "log_file": "minion.log",
	} {
		options[option] = filepath.Join(m.root, name)
	}
	return options
}

// writeOldFile dates a file back, since a config written in the second of a daemon's start looks as if it was not
// loaded.
func writeOldFile(path, content string) error {
	then := time.Now().Add(-time.Hour)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600),
		os.Chtimes(path, then, then))
}
