package fix

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"time"

	"saltlink/backend/link"
)

const (
	// Salt's loader passes over a file with this suffix.
	backupSuffix = ".saltlink-backup"
	upgrade      = "Salt 3006.10, 3007.2 and later have the corrected check."
)

// faultyLines takes in the test for ESTABLISHED above the two lines: any other socket may have no remote end to read.
var faultyLines = regexp.MustCompile(`(?m)^( +if conn\.status == psutil\.CONN_ESTABLISHED:\r?\n` +
	` +if conn\.)laddr(\.port == port:\r?\n` +
	` +connected_ips\.add\(conn\.)laddr(\.ip\)\r?)$`)

// corrected gives the module with its check at the remote end, or nil unless the known lines stand in it once.
func corrected(module []byte) []byte {
	if len(faultyLines.FindAllIndex(module, 2)) != 1 {
		return nil
	}
	return faultyLines.ReplaceAll(module, []byte("${1}raddr${2}raddr${3}"))
}

func readModule(path string) (module, backup file, refusal *link.Refusal) {
	if path != "" {
		if module, refusal = read(path); refusal != nil {
			return module, backup, refusal
		}
	}
	if module.info == nil {
		return module, backup, refuse(upgrade, "This minion's win_status.py was not found.")
	}
	backup, refusal = read(path + backupSuffix)
	return module, backup, refusal
}

func patch(path string) (Edit, *link.Refusal) {
	module, backup, refusal := readModule(path)
	if refusal != nil {
		return Edit{}, refusal
	}
	fixed := corrected(module.data)
	switch {
	case fixed != nil:
	case bytes.Contains(module.data, []byte("conn.raddr.port == port")) &&
		bytes.Contains(module.data, []byte("add(conn.raddr.ip)")):
		return Edit{}, refuse("", "%s tests the remote end already.", path)
	default:
		return Edit{}, refuse("Upgrade instead: "+upgrade,
			"%s does not hold the two faulty lines exactly as Salt shipped them.", path)
	}
	return Edit{
		Change: link.Change{Path: path, Diff: diff(module.data, fixed)},
		Steps: []string{
			fmt.Sprintf("Keep a copy of the file as %s.", backup.path),
			fmt.Sprintf("Change two lines of %s, so that the alive check tests the remote end of the socket.", path),
			"No restart is needed: the next check uses the new lines. " + upgrade,
		},
		Done:  fmt.Sprintf("Changed two lines of %s, and kept the original as %s.", path, backup.path),
		apply: func() error { return writePatch(module, backup.path, fixed) },
	}, nil
}

func writePatch(module file, backup string, fixed []byte) error {
	if err := module.unchanged(); err != nil {
		return err
	}
	original := module.attributes()
	original.modified = module.info.ModTime()
	if err := replace(backup, module.data, original); err != nil {
		return err
	}
	// Python keeps its compiled copy while the size and the second of the last change are the same, and the size is.
	// The time is never set back, since it tells the diagnosis when the flapping was mended.
	patched := module.attributes()
	if time.Since(original.modified).Abs() < 2*time.Second {
		patched.modified = original.modified.Add(2 * time.Second)
	}
	err := replace(module.path, fixed, patched)
	if err != nil {
		_ = remove(backup)
	}
	return err
}

func unpatch(path string) (Edit, *link.Refusal) {
	module, backup, refusal := readModule(path)
	switch {
	case refusal != nil:
		return Edit{}, refusal
	case backup.info == nil:
		return Edit{}, refuse("", "There is nothing to undo: saltlink has kept no backup of %s.", path)
	case !bytes.Equal(module.data, backup.data) && !bytes.Equal(module.data, corrected(backup.data)):
		return Edit{}, refuse(fmt.Sprintf("If Salt was upgraded, delete %s. Otherwise compare the two yourself.",
			backup.path),
			"%s has changed since saltlink patched it, and the backup would overwrite that change.", path)
	}
	return Edit{
		Change: link.Change{Path: path, Diff: diff(module.data, backup.data)},
		Steps: []string{
			fmt.Sprintf("Put %s back in place of %s. The alive check will test the wrong end again.",
				backup.path, path),
		},
		Done: fmt.Sprintf("Restored %s from its backup.", path),
		apply: func() error {
			if err := cmp.Or(module.unchanged(), backup.unchanged()); err != nil {
				return err
			}
			return restore(path)
		},
	}, nil
}
