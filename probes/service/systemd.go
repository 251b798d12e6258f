//go:build unix

package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	argvPattern   = regexp.MustCompile(`argv\[\]=(.*?) ;`)
	setsConfigDir = regexp.MustCompile(`(?m)^\s*(export +)?SALT_(CONFIG_DIR|MINION_CONFIG|PROXY_CONFIG)=`)
)

// A unit is what `systemctl show` says of one.
type unit map[string]string

func findUnit(ctx context.Context, m Minion) (Service, error) {
	// Without the file, as when the minion is down, only the usual unit is asked about.
	groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", m.PID))
	return findUnitIn(ctx, m, enclosingUnit(string(groups)))
}

func findUnitIn(ctx context.Context, m Minion, enclosing string) (Service, error) {
	for _, name := range slices.Compact([]string{enclosing, m.Instance.Unit(m.ConfigDir)}) {
		if name == "" {
			continue
		}
		u, err := show(ctx, name)
		if err != nil {
			return Service{}, err
		}
		// Lying in a unit's cgroup proves nothing alone: so does whatever cron,
		// sshd or another minion's job has started.
		main, _ := strconv.Atoi(u["MainPID"])
		if m.is(main) || (m.PID == 0 || name == enclosing) && u.serves(m) {
			s := byCommand("systemd", name, "systemctl", "restart", name)
			restart := s.restart
			s.restart = func(ctx context.Context) error {
				if err := leave(ctx, name); err != nil {
					return fmt.Errorf("saltlink runs in %s, which would end it, and cannot leave: %w", name, err)
				}
				return restart(ctx)
			}
			return s, nil
		}
	}
	return Service{}, notManaged(m, "systemd")
}

// enclosingUnit gives the system service in whose cgroup a process lies.
func enclosingUnit(groups string) string {
	for line := range strings.Lines(groups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "name=systemd" {
			continue
		}
		if name := path.Base(fields[2]); strings.HasSuffix(name, ".service") && name[0] != '-' &&
			!strings.Contains(fields[2], "/user@") {
			return name
		}
	}
	return ""
}

func show(ctx context.Context, name string) (unit, error) {
	output, err := run(ctx, "systemctl", "show", name,
		"--property=MainPID,ExecStart,Environment,EnvironmentFiles,EnvironmentFile")
	if err != nil {
		// Containers often have the program and no systemd.
		_, notBooted := os.Stat("/run/systemd/system")
		if errors.Is(err, exec.ErrNotFound) || notBooted != nil && ctx.Err() == nil {
			err = ErrNoManager
		}
		return nil, err
	}
	u := unit{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		u[key] = strings.TrimSpace(u[key] + " " + value)
	}
	return u, nil
}

// serves tells whether the unit starts the minion.
func (u unit) serves(m Minion) bool {
	argv := argvPattern.FindStringSubmatch(u["ExecStart"])
	if argv == nil {
		return false
	}
	// Older releases of systemd use the singular.
	for _, file := range strings.Fields(u["EnvironmentFiles"] + " " + u["EnvironmentFile"]) {
		if data, _ := os.ReadFile(file); path.IsAbs(file) && setsConfigDir.Match(data) {
			return false
		}
	}
	line := strings.Fields(argv[1]) // It may begin with env and variables.
	return m.startedBy(line, append(strings.Fields(u["Environment"]), line...))
}
