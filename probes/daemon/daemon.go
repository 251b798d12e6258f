// Package daemon describes Salt's daemons: the names that each kind has, and where one daemon keeps its files.
package daemon

import (
	"os"
	"path/filepath"
	"strings"
)

// Kind is one kind of daemon.
type Kind struct {
	// Role names its main config file, and its own folder under Salt's directories.
	Role string
	// Program is the script that starts it, and the name of its pid file, its init script and its Windows service.
	Program string
	// DropIns is the folder, beside the main file, that it reads by default.
	DropIns string
	// ConfigVariable is the environment variable that names another main file.
	ConfigVariable string
	// Unit, Label and RCScript name its service under systemd, launchd and FreeBSD's rc.
	Unit, Label, RCScript string
}

// The kinds. saltlink manages the service of no master and no syndic.
var (
	Minion = Kind{
		Role: "minion", Program: "salt-minion", DropIns: "minion.d", ConfigVariable: "SALT_MINION_CONFIG",
		Unit: "salt-minion.service", Label: "com.saltstack.salt.minion", RCScript: "salt_minion",
	}
	Proxy = Kind{
		Role: "proxy", Program: "salt-proxy", DropIns: "proxy.d", ConfigVariable: "SALT_PROXY_CONFIG",
		Unit: "salt-proxy@.service",
	}
	Syndic = Kind{Role: "syndic", Program: "salt-syndic", Unit: "salt-syndic.service"}
	Master = Kind{Role: "master", Program: "salt-master", DropIns: "master.d"}
)

// SUSE's bundle gives its program, its service and its config directory a name of their own.
const (
	Bundle    = "venv-salt-minion"
	BundleDir = "/etc/" + Bundle
)

// Instance tells one daemon from the others with the same config directory. The zero value is its minion.
type Instance struct {
	// Role is empty for a minion.
	Role    string `json:"role,omitempty"`
	ProxyID string `json:"proxy_id,omitempty"`
	// MainFile is set where the kind's ConfigVariable names one.
	MainFile string `json:"main_file,omitempty"`
}

// Kind is the minion's, unless the role names another.
func (i Instance) Kind() Kind {
	switch i.Role {
	case Proxy.Role:
		return Proxy
	case Syndic.Role:
		return Syndic
	default:
		return Minion
	}
}

// Name is the path that stands for this daemon alone, given its config directory.
func (i Instance) Name(dir string) string {
	switch {
	case i.Kind() == Proxy:
		return filepath.Join(dir, Proxy.DropIns, i.ProxyID)
	case i.MainFile != "":
		return i.MainFile
	default:
		return filepath.Join(dir, i.Kind().Role)
	}
}

// Key names what is stored about the daemon. For the directory's minion it is the directory.
func (i Instance) Key(dir string) string {
	if i == (Instance{}) {
		return dir
	}
	return i.Name(dir)
}

// Unit is the systemd unit that the packages have for it.
func (i Instance) Unit(dir string) string {
	if dir == BundleDir && i.Role == "" {
		return Bundle + ".service"
	}
	return strings.Replace(i.Kind().Unit, "@", "@"+i.ProxyID, 1)
}

// Named is the reverse of Name. It is false for any other path, such as that of a config directory.
func Named(path string) (dir string, i Instance, found bool) {
	dir, last := filepath.Dir(path), filepath.Base(path)
	if filepath.Base(dir) == Proxy.DropIns {
		return filepath.Dir(dir), Instance{Role: Proxy.Role, ProxyID: last}, true
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return path, i, false
	}
	switch {
	case last == Minion.Role && Minion.configuredIn(dir):
		return dir, i, true
	case last == Syndic.Role && Master.configuredIn(dir):
		return dir, Instance{Role: Syndic.Role}, true
	default:
		return path, i, false
	}
}

func (k Kind) configuredIn(dir string) bool {
	_, noFile := os.Stat(filepath.Join(dir, k.Role))
	_, noFolder := os.Stat(filepath.Join(dir, k.DropIns))
	return noFile == nil || noFolder == nil
}

// Description is all that decides where a daemon keeps its files, besides its config.
type Description struct {
	Instance
	// These come from its command line, and override the config.
	LogFile      string `json:"log_file,omitempty"`
	LogLevel     string `json:"log_level,omitempty"`
	LogFileLevel string `json:"log_file_level,omitempty"`
	PIDFile      string `json:"pid_file,omitempty"`

	Dirs Dirs `json:"dirs,omitzero"`
}

// Dirs are the default directories that a package has moved, in Salt's _syspaths.py. The others are empty.
type Dirs struct {
	Root    string `json:"root,omitempty"`
	Config  string `json:"config,omitempty"`
	State   string `json:"lib_state,omitempty"`
	Cache   string `json:"cache,omitempty"`
	Sockets string `json:"sockets,omitempty"`
	Logs    string `json:"logs,omitempty"`
	PIDs    string `json:"pids,omitempty"`
}
