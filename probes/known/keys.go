// Package known reads what a Salt master has on file about its minions: the names of their keys,
// and their last addresses. It opens no key, and keeps nothing of the cache but the addresses.
package known

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Keys holds the ids in each state, in order.
type Keys struct {
	Accepted, Pending, Rejected []string
	// Denied are ids under which another key than the one on file has tried to sign in.
	Denied []string
}

// ReadKeys lists the folders that salt-key does.
func ReadKeys(pkiDir string) (keys Keys, err error) {
	if keys.Accepted, err = names(filepath.Join(pkiDir, "minions")); err != nil {
		return Keys{}, err
	}
	for folder, list := range map[string]*[]string{
		"minions_pre": &keys.Pending, "minions_rejected": &keys.Rejected, "minions_denied": &keys.Denied,
	} {
		if *list, err = names(filepath.Join(pkiDir, folder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Keys{}, err
		}
	}
	return keys, nil
}

func names(dir string) ([]string, error) {
	entries, err := os.ReadDir(dir)
	ids := []string{}
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// HostID is near to the id that a master with none in its config makes of its host's name.
func HostID() string {
	name, _ := os.Hostname()
	return name
}
