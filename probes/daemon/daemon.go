// Package daemon describes each kind of Salt daemon: the names of its program, its files and its service.
package daemon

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

// The kinds. saltlink manages no master's service.
var (
	Minion = Kind{
		Role: "minion", Program: "salt-minion", DropIns: "minion.d", ConfigVariable: "SALT_MINION_CONFIG",
		Unit: "salt-minion.service", Label: "com.saltstack.salt.minion", RCScript: "salt_minion",
	}
	Master = Kind{Role: "master", Program: "salt-master", DropIns: "master.d"}
)
