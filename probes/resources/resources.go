// Package resources reads what a daemon needs on its host to run a job: descriptors, a cache that it can write, and
// its key files. It writes nothing, and does not open the private key.
package resources

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"saltlink/probes/internal/host"
)

// Resources is one reading.
type Resources struct {
	// OpenFiles and FileLimit are 0 where they are not known.
	OpenFiles int   `json:"open_files,omitempty"`
	FileLimit int   `json:"file_limit,omitempty"`
	Cache     Cache `json:"cache,omitzero"`
	// KeyFault says what is wrong with minion.pem or minion.pub.
	KeyFault string `json:"key_fault,omitempty"`
}

// Cache is the directory in which the daemon writes a file for each job.
type Cache struct {
	Dir string `json:"dir"`
	// Fault says why the daemon cannot write there, and Problem why that could not be found out.
	Fault   string `json:"fault,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Changed is when a job last began or ended.
	Changed time.Time `json:"changed,omitzero"`
}

const (
	// leastSpace is more than the few blocks that a full XFS still shows as free.
	leastSpace = 32 << 10
	maxKeyFile = 16 << 10
	noSpace    = "its file system has no space left"
)

// Read looks at the files as the process sees them. With pid 0 it looks only at the keys.
func Read(ctx context.Context, pid int, cacheDir, pkiDir string) Resources {
	daemon := daemonOf(ctx, pid)
	r := Resources{KeyFault: daemon.keyFault(pkiDir)}
	if pid == 0 {
		return r
	}
	r.OpenFiles, r.FileLimit = daemon.descriptors(ctx)
	r.Cache.Dir = filepath.Join(cacheDir, "proc")
	info, err := os.Stat(daemon.path(r.Cache.Dir))
	if errors.Is(err, fs.ErrNotExist) { // Most releases make it anew.
		r.Cache.Dir = cacheDir
		info, err = os.Stat(daemon.path(cacheDir))
	}
	if err == nil {
		r.Cache.Changed = info.ModTime()
		r.Cache.Fault, err = daemon.writeFault(ctx, r.Cache.Dir, info)
	}
	if pathErr, isPath := errors.AsType[*fs.PathError](err); isPath {
		err = pathErr.Err
	}
	if err != nil {
		r.Cache.Problem = err.Error()
	}
	return r
}

// keyFault passes over a key that is missing: Salt makes a new pair.
func (d daemon) keyFault(dir string) string {
	private, public := filepath.Join(dir, "minion.pem"), filepath.Join(dir, "minion.pub")
	sizes := map[string]int64{}
	for _, name := range []string{private, public} {
		switch info, err := os.Stat(d.path(name)); {
		case err != nil:
		case info.Size() == 0:
			return name + " is empty"
		case !d.may(read, name, info):
			return name + " cannot be read by the minion's user"
		default:
			sizes[name] = info.Size()
		}
	}
	text, err := host.ReadStart(d.path(public), maxKeyFile)
	if err == nil && bytes.Count(text, []byte("PUBLIC KEY-----")) < 2 {
		return public + " holds no key"
	}
	// A private key has over three times the size of its public key.
	if size, found := sizes[private]; found && size < 2*sizes[public] {
		return private + " is too short for a key"
	}
	return ""
}

// The rights of a file's mode.
const (
	read  fs.FileMode = 4
	write fs.FileMode = 2
)
