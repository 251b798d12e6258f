//go:build linux

package lab

import (
	"bufio"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

//go:embed systemctl.sh
var systemctlScript string

// RunAsService makes the lab's stand-in systemctl show and restart this minion as salt-minion.service.
// Until then it behaves as on a host without systemd.
func (m *Minion) RunAsService() {
	l := m.lab
	request, reply := filepath.Join(l.Dir, "service/request"), filepath.Join(l.Dir, "service/reply")
	l.must(os.Mkdir(filepath.Dir(request), 0o755))
	l.must(syscall.Mkfifo(reply, 0o600))
	l.must(syscall.Mkfifo(request, 0o600))
	// Holding the writing end too keeps the pipe from ending with each caller.
	requests, err := os.OpenFile(request, os.O_RDWR, 0)
	l.must(err)
	l.t.Cleanup(func() { _ = requests.Close() })
	go func() {
		for lines := bufio.NewScanner(requests); lines.Scan(); {
			_ = os.WriteFile(reply, []byte(m.systemctl(lines.Text())), 0) // The caller may have given up.
		}
	}()
}

func (m *Minion) systemctl(args string) string {
	switch {
	case args == "restart salt-minion.service":
		m.launch()
		return "\n"
	case strings.HasPrefix(args, "show salt-minion.service "):
		mainPid := 0
		if m.Running() {
			mainPid = m.current.Load().Process.Pid
		}
		return fmt.Sprintf("MainPID=%d\nExecStart={ path=%[2]s ; argv[]=%[2]s -c %s ; ignore_errors=no }\n", mainPid,
			m.program(), m.ConfigDir)
	case strings.HasPrefix(args, "show "):
		return "MainPID=0\n"
	default:
		return ""
	}
}
