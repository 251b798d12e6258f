package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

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

func (d *disk) read(name string) ([]byte, time.Time, *fault) {
	if data, ok := d.overlay[filepath.Clean(name)]; ok {
		return data, time.Time{}, d.charge(data)
	}
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !d.exists(name): // removed since it was listed
		return nil, time.Time{}, nil
	case err != nil:
		return nil, time.Time{}, readFault(err)
	case info.IsDir():
		return nil, time.Time{}, &fault{fatal, 0, "this is a directory, and Salt tries to read it as a file: rename it"}
	case !info.Mode().IsRegular() && isNullDevice(info):
		return nil, time.Time{}, nil
	case !info.Mode().IsRegular():
		return nil, time.Time{}, &fault{
			overLimit, 0, "this is a pipe, a socket or a device, and only regular files are read",
		}
	}
	data, err := readStart(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, time.Time{}, readFault(err)
	}
	return data, info.ModTime().UTC(), d.charge(data)
}

// isNullDevice tells a drop-in that was masked with a link to /dev/null.
func isNullDevice(info fs.FileInfo) bool {
	null, err := os.Stat(os.DevNull)
	return err == nil && os.SameFile(info, null)
}

func readStart(name string) ([]byte, error) {
	// The file may have become a pipe since it was looked at.
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	_ = file.SetReadDeadline(time.Now().Add(time.Second))
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

func (d *disk) charge(data []byte) *fault {
	if len(data) > maxFileSize {
		return &fault{overLimit, 0, fmt.Sprintf("the file is larger than %d MiB", maxFileSize>>20)}
	}
	if d.bytes -= len(data); d.bytes < 0 {
		return &fault{overLimit, 0, fmt.Sprintf("the files are together larger than %d MiB", maxTotalSize>>20)}
	}
	return nil
}

func readFault(err error) *fault {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return &fault{denied, 0, "permission denied"}
	case host.Exhausted(err):
		return &fault{overLimit, 0, "saltlink could not read it: " + errors.Unwrap(err).Error()}
	case errors.Is(err, fs.ErrNotExist):
		return &fault{fatal, 0, "this is a link to a file that does not exist"}
	}
	return &fault{fatal, 0, "the file cannot be read: " + errors.Unwrap(err).Error()}
}

// glob matches as Python does: a wildcard passes over hidden names, and [!a] negates.
func (d *disk) glob(pattern string) (matches []string, f *fault) {
	if !strings.ContainsAny(pattern, "*?[") {
		if d.exists(pattern) {
			matches = []string{pattern}
		}
		return matches, nil
	}
	parent, last := filepath.Split(pattern)
	dirs := []string{parent}
	if strings.ContainsAny(parent, "*?[") {
		dirs, f = d.glob(parent[:len(parent)-1])
	}
	for _, dir := range dirs {
		names, listFault := d.list(dir)
		if listFault != nil {
			f = listFault
		}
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
		return nil, &fault{overLimit, 0, fmt.Sprintf("the include patterns search more than %d names", maxDirEntries)}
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
	defer func() { _ = file.Close() }()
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
	if login == "" {
		login = "root"
	}
	account, err := user.Lookup(login)
	if err != nil {
		return name
	}
	return account.HomeDir + separator + rest
}
