package store

import (
	"fmt"
	"os"
	"path/filepath"
)

// Prepare makes a state directory that only its owner can read, or checks that an existing one is safe to write in:
// no other user owns it, can write to it, or has planted a link on the way to it.
func Prepare(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := checkWay(dir, maxLinks); err != nil {
		return err
	}
	if err := makeDir(dir); err != nil {
		return err
	}
	return checkDir(dir)
}

const maxLinks = 16

// checkWay refuses a path that leads through another user's link.
func checkWay(path string, linksLeft int) error {
	if linksLeft < 0 {
		return fmt.Errorf("%s leads through too many links", path)
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		target, err := os.Readlink(path)
		if err != nil {
			continue
		}
		if err := checkOwner(path); err != nil {
			return err
		}
		if !filepath.IsAbs(target) {
			// A target such as ../x counts from where the link really lies.
			parent, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return err
			}
			target = filepath.Join(parent, target)
		}
		if err := checkWay(filepath.Clean(target), linksLeft-1); err != nil {
			return err
		}
	}
	return nil
}
