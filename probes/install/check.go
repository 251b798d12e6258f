package install

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// Method is how an alive check decides. It is empty when that could not be told.
type Method string

// The methods that Salt has shipped.
const (
	RemoteEnd Method = "remote-end"
	LocalEnd  Method = "local-end"
	Netstat   Method = "netstat"
)

// Check is the status.master function that the minion runs.
type Check struct {
	Method Method `json:"method"`
	// File holds the test, and Modified is its time. File is empty for Salt's own check off Windows,
	// which has no known fault.
	File     string    `json:"file,omitempty"`
	Modified time.Time `json:"modified,omitzero"`
	// Line is the number of the line that compares the port, and Text that line.
	Line int    `json:"line,omitempty"`
	Text string `json:"text,omitempty"`
}

var (
	portTest      = regexp.MustCompile(`^\s*if\b[^#]*\b([lr])addr\.port\s*==\s*port\b`)
	netstatCall   = regexp.MustCompile(`^[^#]*\[\s*["']netstat["']`)
	definesMaster = regexp.MustCompile(`(?m)^(def master\(|master\s*=|from .* import .*\bmaster\b)`)
)

// ReadCheck reads the check from the files, not from the release, because people patch them.
// moduleDirs are the minion's module_dirs and extension_modules, whose modules replace Salt's own.
func ReadCheck(salt Salt, windows bool, moduleDirs []string) Check {
	windowsModule := filepath.Join(salt.Dir, "modules", "win_status.py")
	for _, path := range overrides(windows, moduleDirs) {
		text := readText(path)
		if !definesMaster.MatchString(text) {
			continue
		}
		check := classify(path)
		if check.Method == "" && salt.Dir != "" && strings.Contains(text, "win_status") {
			return classify(windowsModule)
		}
		return check
	}
	switch {
	case !windows:
		return Check{Method: RemoteEnd}
	case salt.Dir == "":
		return Check{}
	}
	return classify(windowsModule)
}

func overrides(windows bool, moduleDirs []string) (paths []string) {
	for _, dir := range moduleDirs {
		if dir == "" { // An unknown directory is not the working one.
			continue
		}
		for _, folder := range []string{"modules", "_modules", "."} {
			paths = append(paths, filepath.Join(dir, folder, "status.py"))
			if windows {
				paths = append(paths, filepath.Join(dir, folder, "win_status.py"))
			}
		}
	}
	return paths
}

func classify(path string) Check {
	check := Check{File: path}
	if info, err := os.Stat(path); err == nil {
		check.Modified = info.ModTime()
	}
	for index, line := range strings.Split(readText(path), "\n") {
		if match := portTest.FindStringSubmatch(line); match != nil {
			check.Method, check.Line, check.Text = RemoteEnd, index+1, strings.TrimSpace(match[0])+":"
			if match[1] == "l" {
				check.Method = LocalEnd
			}
			return check
		}
		if netstatCall.MatchString(line) {
			check.Method, check.Line = Netstat, index+1
		}
	}
	return check
}
