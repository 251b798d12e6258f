//go:build unix

package action

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"saltlink/probes/config"
)

// lock takes the minion's action lock, which the kernel frees if the process dies. It locks a directory of the
// minion's, so that it holds across users and state directories and writes nothing; the key directory,
// since strangers cannot open that.
func lock(minion config.Config) (release func(), err error) {
	own := minion.Link.PKIDir
	if minion.Daemon.ProxyID != "" { // Proxies share their keys.
		own = minion.Link.CacheDir
	}
	dir, err := os.OpenFile(own, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		dir, err = os.OpenFile(minion.Dir, os.O_RDONLY|unix.O_DIRECTORY, 0)
	}
	if err != nil {
		return nil, fmt.Errorf("the action lock cannot be taken: %w", err)
	}
	if err := unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		dir.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, errBusy
		}
		return nil, fmt.Errorf("the action lock cannot be taken on %s: %w", dir.Name(), err)
	}
	return func() { dir.Close() }, nil
}
