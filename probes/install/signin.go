package install

import (
	"path/filepath"
	"strings"
)

// unguardedSignIn leaves a new session without credentials once another has stored some for the same master.
// The fix lengthens it.
const unguardedSignIn = " if key not in AsyncAuth.creds_map:"

// hasSignInRace reads the file, since each branch of Salt got the fix at a time of its own.
func hasSignInRace(dir string) bool {
	return strings.Contains(readText(filepath.Join(dir, "crypt.py")), unguardedSignIn)
}
