// Package install finds the Salt that a daemon runs, and reads its release and its alive check. It executes nothing.
package install

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"saltlink/probes/daemon"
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
	// Installed is when its files were put there. It is zero when that cannot be told.
	Installed time.Time   `json:"installed,omitzero"`
	Dirs      daemon.Dirs `json:"dirs,omitzero"`
	// Replaced tells that the daemon runs other code than these files. OnDisk is then their release, and Version is
	// empty unless it was read before.
	Replaced bool    `json:"replaced,omitempty"`
	OnDisk   Version `json:"on_disk,omitempty"`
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
	salt := locate(programs, roots)
	if salt.Dir != "" {
		salt.SignInRace, salt.Dirs = hasSignInRace(salt.Dir), readDirs(salt.Dir)
	}
	return salt
}

// ConfigDir gives the default config directory of the Salt that the programs run, if it is not the platform's.
func ConfigDir(programs []string) string {
	if salt := locate(programs, nil); salt.Dir != "" {
		return readDirs(salt.Dir).Config
	}
	return ""
}

func locate(programs, roots []string) Salt {
	for _, prefix := range append(prefixes(programs), roots...) {
		var found []Salt
		for _, dir := range packageDirs(prefix, programs) {
			if info, err := os.Stat(filepath.Join(dir, "modules")); err == nil && info.IsDir() {
				found = append(found, readRelease(dir))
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

// readRelease dates the files by the package's folder of metadata. Installers keep a file's own time, but make that
// folder anew, and nothing else writes there.
func readRelease(dir string) Salt {
	salt := Salt{Dir: dir}
	siblings, _ := os.ReadDir(filepath.Dir(dir))
	for _, sibling := range siblings {
		match := packageFolder.FindStringSubmatch(sibling.Name())
		if match == nil {
			continue
		}
		if info, err := sibling.Info(); err == nil && !info.ModTime().Before(salt.Installed) {
			salt.Version, salt.Installed = Version(match[1]), info.ModTime()
		}
	}
	text := strings.TrimSpace(readText(filepath.Join(dir, "_version.txt")))
	if major, _ := release.Parse(text); major != 0 {
		salt.Version = Version(text)
	}
	return salt
}

var pathSetting = regexp.MustCompile(`(?m)^([A-Z_]+)\s*=\s*['"](/[^'"\n]*)['"]`)

func readDirs(dir string) daemon.Dirs {
	set := map[string]string{}
	for _, match := range pathSetting.FindAllStringSubmatch(readText(filepath.Join(dir, "_syspaths.py")), -1) {
		set[match[1]] = match[2]
	}
	dirs := daemon.Dirs{
		Root: set["ROOT_DIR"], Config: set["CONFIG_DIR"], State: set["LIB_STATE_DIR"], Cache: set["CACHE_DIR"],
		Sockets: set["SOCK_DIR"], Logs: set["LOGS_DIR"], PIDs: set["PIDFILE_DIR"],
	}
	if dirs.Config == "" && path.Clean("/"+dirs.Root) != "/" {
		dirs.Config = path.Join(dirs.Root, "etc/salt")
	}
	return dirs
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
