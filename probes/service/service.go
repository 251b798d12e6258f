// Package service finds the service that runs a minion, and restarts it through its manager.
// It never offers a service that it cannot show to be that minion's.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"saltlink/probes/config"
	"saltlink/probes/daemon"
	"saltlink/probes/internal/host"
	"saltlink/probes/process"
)

// The reasons for which Find gives no service. Its errors wrap one of them, or tell why the manager could not be asked.
var (
	ErrNoManager  = errors.New("no service manager was found on this host")
	ErrNotManaged = errors.New("no service runs this minion")
)

const (
	askTimeout = 5 * time.Second
	// restartTimeout leaves room for systemd's 90 s to stop and as long to start.
	restartTimeout = 200 * time.Second
)

// Minion is the minion whose service is sought.
type Minion struct {
	// PID is the daemon, or 0 when it is down. Supervisor is its salt-minion parent, or 0 when it has none.
	PID, Supervisor int
	ConfigDir       string
	Instance        daemon.Instance
	// DefaultDir is the config directory of its installation, if that is not the platform's.
	DefaultDir string
}

// Service is a minion's service.
type Service struct {
	// Manager is such as "systemd", and Name such as "salt-minion.service".
	Manager, Name string
	// Command is what an operator would type to restart it.
	Command string
	restart func(context.Context) error
}

// Find gives the service that runs the minion or, when the minion is down, the one that would start it.
func Find(ctx context.Context, m Minion) (Service, error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	return find(ctx, m)
}

// Restart stops and starts the service, and returns when its manager says that it has started.
func (s Service) Restart(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, restartTimeout)
	defer cancel()
	return s.restart(ctx)
}

func notManaged(m Minion, manager string) error {
	if m.PID == 0 {
		return fmt.Errorf("%w: %s has none that starts a minion with the config in %s",
			ErrNotManaged, manager, m.ConfigDir)
	}
	return fmt.Errorf("%w: process %d was not started by %s as a service of its own", ErrNotManaged, m.PID, manager)
}

// startedBy tells whether this command line, in this environment, starts the minion. No line stands for salt-minion.
func (m Minion) startedBy(line, environment []string) bool {
	if slices.ContainsFunc(line, func(arg string) bool { return strings.HasPrefix(arg, "$") }) {
		return false // The manager fills it in, perhaps with a -c.
	}
	instance, dir, found := process.Reads(line)
	set := map[string]string{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		set[name] = value
	}
	if dir = cmp.Or(dir, set["SALT_CONFIG_DIR"]); dir == "" {
		dir, instance.MainFile = cmp.Or(m.DefaultDir, config.DefaultDirs()[0]), set[instance.Kind().ConfigVariable]
	}
	return (found || line == nil) && instance.Name(dir) == m.Instance.Name(dir) && filepath.IsAbs(dir) &&
		host.SameDir(dir, m.ConfigDir)
}
