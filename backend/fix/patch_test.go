package fix

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
)

const faultyModule = `def peers(port):
    for conn in table():
        if conn.status == psutil.CONN_ESTABLISHED:
            if conn.laddr.port == port:
                connected_ips.add(conn.laddr.ip)
    note(conn.laddr)
`

func installed(t *testing.T, content string) (Target, string) {
	path := filepath.Join(t.TempDir(), "win_status.py")
	write(t, path, content)
	return Target{StatusModule: path}, filepath.Dir(path)
}

func TestPatchChangesTwoLinesAndUndoRestoresEveryByte(t *testing.T) {
	for _, end := range []string{"\n", "\r\n"} {
		module := strings.ReplaceAll(faultyModule, "\n", end)
		target, dir := installed(t, module)
		_ = os.Chmod(target.StatusModule, 0o640)
		before := tree(dir)
		original, _ := os.Stat(target.StatusModule)
		edit := prepare(t, target, link.CodeWrongEnd, false)
		changed := slices.DeleteFunc(edit.Diff, func(line string) bool { return line[0] == ' ' })
		if len(changed) != 4 || edit.NeedsRestart {
			t.Errorf("the change is %+v", edit.Change)
		}
		apply(t, target, link.CodeWrongEnd, false)
		wantTree(t, dir, map[string]string{
			dir: "", target.StatusModule: strings.Replace(module, "laddr", "raddr", 2),
			target.StatusModule + backupSuffix: module,
		})
		patched, _ := os.Stat(target.StatusModule)
		if patched.Mode() != original.Mode() || patched.ModTime().Unix() == original.ModTime().Unix() {
			t.Errorf("mode %v, or a time that leaves Python's compiled copy in use", patched.Mode())
		}
		wantRefusal(t, target, link.CodeWrongEnd, false, "remote end already")
		apply(t, target, link.CodeWrongEnd, true)
		wantTree(t, dir, before)
		restored, _ := os.Stat(target.StatusModule)
		if restored.Mode() != original.Mode() || !restored.ModTime().Equal(original.ModTime()) {
			t.Errorf("restored with mode %v and time %v", restored.Mode(), restored.ModTime())
		}
	}
}

func TestPatchTakesOnlyTheKnownLines(t *testing.T) {
	for _, module := range []string{
		strings.Replace(faultyModule, "laddr", "raddr", 1),
		strings.Replace(faultyModule, "== port:", "== port:  # ours", 1),
		strings.Replace(faultyModule, "conn.status == psutil.CONN_ESTABLISHED", "True", 1),
		faultyModule + faultyModule,
	} {
		target, _ := installed(t, module)
		wantRefusal(t, target, link.CodeWrongEnd, false, "exactly as Salt shipped")
	}
	wantRefusal(t, Target{}, link.CodeWrongEnd, false, "not found")
}

func TestUndoRefusesAFileThatHasChanged(t *testing.T) {
	target, _ := installed(t, faultyModule)
	wantRefusal(t, target, link.CodeWrongEnd, true, "nothing to undo")
	apply(t, target, link.CodeWrongEnd, false)
	write(t, target.StatusModule, "upgraded\n")
	wantRefusal(t, target, link.CodeWrongEnd, true, "has changed since")
}

func TestRunKilledAfterTheBackupCanGoEitherWay(t *testing.T) {
	for _, undos := range [][]bool{{true}, {false, true}} {
		target, dir := installed(t, faultyModule)
		before := tree(dir)
		write(t, target.StatusModule+backupSuffix, faultyModule)
		write(t, filepath.Join(dir, draftPrefix("win_status.py")+"1"), "def")
		for _, undo := range undos {
			apply(t, target, link.CodeWrongEnd, undo)
		}
		wantTree(t, dir, before)
	}
}
