package remote

import (
	"context"
	"fmt"
	"os/exec"

	"saltlink/backend/link"
	"saltlink/probes/container"
)

// Container is a container of this machine. saltlink runs a copy of itself there, as it does over ssh.
type Container struct {
	link.Host
	host *host
	find func(context.Context) int
}

// OpenContainer returns a container. Before each connection, find names a process in it.
func OpenContainer(find func(context.Context) int, options Options) *Container {
	c := &Container{Host: Open([]Target{{Name: link.LocalHost}}, options)[0], find: find}
	c.host = c.Host.(*host)
	c.host.container = c
	return c
}

// ConfigDirs names each of Minions as it is named inside.
func (c *Container) ConfigDirs(ctx context.Context) []string {
	count := len(c.Minions(ctx))
	return c.host.dirs[:min(count, len(c.host.dirs))]
}

func (l *launch) enter() (err error) {
	pid := l.container.find(l.life)
	l.root = container.Root(pid)
	l.conn, err = startConn(l.life, []string{"saltlink", FarCommand}, nil, func(cmd *exec.Cmd) error {
		return container.StartSelf(pid, cmd)
	})
	if err == nil {
		_, _, err = l.conn.exchange("", l.Timeout, wordHello)
	}
	if err != nil {
		return fmt.Errorf("the container of pid %d: %w", pid, err)
	}
	return nil
}
