package config

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"saltlink/internal/list"
	"saltlink/probes/internal/host"
)

// A disk is the file system with some files replaced. A nil content stands for a file that is gone.
type disk struct {
	overlay map[string][]byte
	// entries and bytes count down from their limits.
	entries, bytes int
}

func (d *disk) exists(name string) bool {
	if data, ok := d.overlay[filepath.Clean(name)]; ok {
		return data != nil
	}
	_, err := os.Lstat(name)
	return err == nil || errors.Is(err, fs.ErrPermission)
}

func (d *disk) read(name string) (data []byte, modified time.Time, f *fault) {
	if data, ok := d.overlay[filepath.Clean(name)]; ok {
		return data, modified, d.charge(data)
	}
	switch info, err := os.Stat(name); {
	case errors.Is(err, fs.ErrNotExist) && !d.exists(name): // removed since it was listed
	case err != nil:
		f = readFault(err)
	case info.IsDir():
		f = &fault{fatal, 0, "this is a directory, and Salt tries to read it as a file: rename it"}
	case info.Mode().IsRegular():
		if data, err = host.ReadStart(name, maxFileSize+1); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, modified, readFault(err)
		}
		return data, info.ModTime().UTC(), d.charge(data)
	case !host.SameFile(name, os.DevNull): // A link to /dev/null masks a drop-in.
		f = beyond(0, "this is a pipe, a socket or a device, and only regular files are read")
	}
	return nil, modified, f
}

func (d *disk) charge(data []byte) *fault {
	if len(data) > maxFileSize {
		return beyond(0, "the file is larger than %d MiB", maxFileSize>>20)
	}
	if d.bytes -= len(data); d.bytes < 0 {
		return beyond(0, "the files are together larger than %d MiB", maxTotalSize>>20)
	}
	return nil
}

func readFault(err error) *fault {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return &fault{denied, 0, "permission denied"}
	case host.Exhausted(err):
		return beyond(0, "saltlink could not read it: %v", errors.Unwrap(err))
	case errors.Is(err, fs.ErrNotExist):
		return &fault{fatal, 0, "this is a link to a file that does not exist"}
	}
	return &fault{fatal, 0, "the file cannot be read: " + errors.Unwrap(err).Error()}
}

// glob matches as Python does: a wildcard passes over hidden names, and [!a] negates.
func (d *disk) glob(pattern string) (matches []string, f *fault) {
	if !strings.ContainsAny(pattern, "*?[") {
		return list.Where([]string{pattern}, d.exists), nil
	}
	parent, last := filepath.Split(pattern)
	dirs := []string{parent}
	if strings.ContainsAny(parent, "*?[") {
		dirs, f = d.glob(parent[:len(parent)-1])
	}
	for _, dir := range dirs {
		names, listFault := d.list(dir)
		f = cmp.Or(listFault, f)
		for _, name := range names {
			if matchName(last, name) {
				matches = append(matches, strings.TrimSuffix(dir, separator)+separator+name)
			}
		}
	}
	slices.Sort(matches)
	return matches, f
}

func (d *disk) list(dir string) (names []string, f *fault) {
	for name, data := range d.overlay {
		if data != nil && filepath.Dir(name) == filepath.Clean(dir) {
			names = append(names, filepath.Base(name))
		}
	}
	found, err := readNames(dir, max(d.entries, 0)+1)
	if d.entries -= len(found) + 1; d.entries < 0 {
		return nil, beyond(0, "the include patterns search more than %d names", maxDirEntries)
	}
	if errors.Is(err, fs.ErrPermission) || host.Exhausted(err) {
		f = readFault(err)
	}
	for _, name := range found {
		if _, replaced := d.overlay[filepath.Join(dir, name)]; !replaced {
			names = append(names, name)
		}
	}
	return names, f
}

func readNames(dir string, most int) ([]string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, err
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(most)
}

func matchName(pattern, name string) bool {
	if strings.HasPrefix(name, ".") && !strings.HasPrefix(pattern, ".") {
		return false
	}
	if runtime.GOOS == "windows" {
		pattern, name = strings.ToLower(pattern), strings.ToLower(name)
	}
	matched, err := path.Match(strings.NewReplacer(`\`, `\\`, "[!", "[^", "[^", `[\^`).Replace(pattern), name)
	return matched || err != nil && pattern == name
}

// expandHome replaces a leading ~ or ~name. The daemon reads its config as root, whoever asks.
func expandHome(name string) string {
	rest, ok := strings.CutPrefix(name, "~")
	if !ok {
		return name
	}
	login, rest, _ := strings.Cut(rest, separator)
	account, err := user.Lookup(cmp.Or(login, "root"))
	if err != nil {
		return name
	}
	return account.HomeDir + separator + rest
}
