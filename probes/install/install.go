// Package install finds the Salt that a daemon runs, and reads its release and its alive check. It executes nothing.
package install

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"saltlink/probes/internal/host"
	"saltlink/probes/release"
)

// maxFileSize is far above that of any of Salt's modules.
const maxFileSize = 4 << 20

// Salt is one installation.
type Salt struct {
	// Dir is the directory of the Python package. It is empty when none was found.
	Dir     string  `json:"dir"`
	Version Version `json:"version"`
	// SignInRace tells that a minion which changes master with a request under way may never connect again.
	SignInRace bool `json:"sign_in_race,omitempty"`
}

// Version is a release, such as 3006.9. It is empty when unknown.
type Version string

var packageFolder = regexp.MustCompile(`^salt-([0-9][0-9A-Za-z.+]*?)(-py[0-9.]+)?\.(dist|egg)-info$`)

// Major returns the 3006 of 3006.9, or 0.
//
// Deprecated: ask package release for a trait.
func (v Version) Major() int {
	major, _ := release.Parse(string(v))
	return major
}

// AtLeast is false for an unknown release.
//
// Deprecated: ask package release for a trait.
func (v Version) AtLeast(major, minor int) bool {
	ownMajor, ownMinor := release.Parse(string(v))
	return ownMajor > major || ownMajor == major && ownMinor >= minor
}

// Find looks beside each program, and then under each root, for the first installation.
func Find(programs, roots []string) Salt {
	for _, prefix := range append(prefixes(programs), roots...) {
		var found []Salt
		for _, dir := range packageDirs(prefix, programs) {
			if info, err := os.Stat(filepath.Join(dir, "modules")); err == nil && info.IsDir() {
				found = append(found, Salt{Dir: dir, Version: readVersion(dir), SignInRace: hasSignInRace(dir)})
			}
		}
		if len(found) > 0 { // One with no release may be only the compiled files that an upgrade left.
			return found[max(0, slices.IndexFunc(found, func(salt Salt) bool { return salt.Version != "" }))]
		}
	}
	return Salt{}
}

// prefixes puts the system's own last: a script under /usr/local, or a link to a package's,
// may run on the system's Python.
func prefixes(programs []string) []string {
	var private, system []string
	for _, program := range programs {
		resolved, _ := filepath.EvalSymlinks(program)
		for _, path := range []string{program, resolved} {
			switch dir := filepath.Dir(path); {
			case path == "":
			case dir == "/usr/bin" || dir == "/usr/libexec" || dir == "/bin":
				system = append(system, "/usr")
			default:
				private = append(private, filepath.Dir(dir), dir)
			}
		}
	}
	return slices.Compact(append(private, system...))
}

// packageDirs puts those of a Python that is among the programs first.
func packageDirs(prefix string, programs []string) (dirs []string) {
	for _, lib := range []string{"lib", "lib64"} {
		pythons, _ := os.ReadDir(filepath.Join(prefix, lib))
		for _, python := range pythons {
			if !strings.HasPrefix(python.Name(), "python3") {
				continue
			}
			base, place := filepath.Join(prefix, lib, python.Name()), len(dirs)
			if slices.ContainsFunc(programs, func(program string) bool {
				return filepath.Base(program) == python.Name()
			}) {
				place = 0
			}
			dirs = slices.Insert(dirs, place, filepath.Join(base, "site-packages", "salt"),
				filepath.Join(base, "dist-packages", "salt"))
		}
	}
	return append(dirs, filepath.Join(prefix, "Lib", "site-packages", "salt"),
		filepath.Join(prefix, "bin", "Lib", "site-packages", "salt"))
}

func readVersion(dir string) Version {
	text := strings.TrimSpace(readText(filepath.Join(dir, "_version.txt")))
	if major, _ := release.Parse(text); major != 0 {
		return Version(text)
	}
	siblings, _ := os.ReadDir(filepath.Dir(dir))
	for _, sibling := range siblings {
		if match := packageFolder.FindStringSubmatch(sibling.Name()); match != nil {
			return Version(match[1])
		}
	}
	return ""
}

func readText(path string) string {
	text, _ := host.ReadStart(path, maxFileSize)
	return string(text)
}

// unguardedSignIn leaves a new session without credentials once another has stored some for the same master.
// The fix lengthens it.
const unguardedSignIn = " if key not in AsyncAuth.creds_map:"

// hasSignInRace reads the file, since each branch of Salt got the fix at a time of its own.
func hasSignInRace(dir string) bool {
	return strings.Contains(readText(filepath.Join(dir, "crypt.py")), unguardedSignIn)
}
