//go:build linux

package lab

import (
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

//go:embed boot.sh
var bootScript string

// minionUnit has the settings of the unit in Salt's current packages.
const minionUnit = `[Service]
Type=notify
NotifyAccess=all
KillMode=mixed
LimitNOFILE=8192
ExecStart=%s
StandardOutput=append:%s
`

const unitName = "salt-minion.service"

// boot makes the host a container that runs systemd. Its commands then run in there.
func (h *Host) boot(name string) {
	l := h.lab
	NeedProgram(l.t, "systemd-nspawn", "systemd-container")
	script := filepath.Join(l.Dir, "boot.sh")
	l.write(script, bootScript, 0o644)
	console, err := os.Create(filepath.Join(l.Dir, name+".boot"))
	l.must(err)
	defer console.Close()
	// `ip netns exec` would hide the control groups.
	cmd := exec.Command("nsenter", "--net=/run/netns/"+h.Namespace, "unshare", "--mount", "sh", script, l.Dir, name,
		h.Namespace, "--bind-ro="+CacheDir())
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = console, console, &syscall.SysProcAttr{Setsid: true}
	l.must(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }() // The reaper kills it.
	Eventually(l.t, "systemd runs on "+name, func() bool {
		if len(ended) > 0 {
			said, _ := os.ReadFile(console.Name())
			l.t.Fatalf("lab: systemd-nspawn ended: %s", said)
		}
		children, _ := exec.Command("pgrep", "-x", "-P", strconv.Itoa(cmd.Process.Pid), "systemd").Output()
		h.Init, _ = strconv.Atoi(strings.TrimSpace(string(children)))
		return h.Init != 0 && h.Command("systemctl", "is-active", "--quiet", "lab.target").Run() == nil
	})
}

// Path is where this machine sees a file of a host that runs systemd.
func (h *Host) Path(inside string) string { return fmt.Sprintf("/proc/%d/root%s", h.Init, inside) }

func (d *Daemon) launchUnit() {
	d.lab.write(d.Host.Path("/etc/systemd/system/"+unitName),
		fmt.Sprintf(minionUnit, strings.Join(d.commandLine(), " "), d.consoleFile()), 0o644)
	d.Host.Run("systemctl", "daemon-reload")
	d.Host.Run("systemctl", "start", unitName)
}

func (d *Daemon) unitProperty(name string) string {
	return strings.TrimSpace(d.Host.Run("systemctl", "show", "--value", "--property", name, unitName))
}

func (d *Daemon) signalUnit(signal syscall.Signal) {
	_ = d.Host.Command("systemctl", "kill", "--signal", strconv.Itoa(int(signal)), unitName).Run() // It may have ended.
}
