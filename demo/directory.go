package demo

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const (
	dirPrefix = "saltlink-demo-"
	// markName is the file that says that a janitor has held its directory.
	markName    = ".janitor"
	longTempDir = 30 // beyond this, the path of a bus socket could pass the 104 bytes that macOS allows
)

// runJanitor makes the demo's directory, and removes it when its input ends, which it does however the parent dies.
func runJanitor() error {
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	parent := os.TempDir()
	if len(parent) > longTempDir && unixBus {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, dirPrefix)
	if err != nil {
		return err
	}
	held, _ := hold(dir) // Where it cannot be held it has no mark, and no other janitor touches it.
	fmt.Println(okPrefix + dir)
	removeOrphans(parent)
	_, _ = io.Copy(io.Discard, os.Stdin)
	_ = held.Close()
	for range 100 { // The minions are ending too, and Windows keeps their open files until they have.
		if err = removeAll(dir); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// removeOrphans removes what was left by demos that were killed together with their janitors, as at the end of a container.
func removeOrphans(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if dir := filepath.Join(parent, entry.Name()); strings.HasPrefix(entry.Name(), dirPrefix) && entry.IsDir() && isOrphan(dir) {
			_ = removeAll(dir)
		}
	}
}
