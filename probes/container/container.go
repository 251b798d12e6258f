// Package container starts this program in the namespaces of another process.
package container

import (
	"regexp"
	"strconv"

	"saltlink/probes/internal/host"
)

var pathPattern = regexp.MustCompile(`^/proc/([0-9]{1,9})/root(/.*)$`)

// Root is where this host sees the files of the process.
func Root(pid int) string { return "/proc/" + strconv.Itoa(pid) + "/root" }

// Split takes a path under a Root apart. The pid is 0 for any other path.
func Split(path string) (pid int, inside string) {
	match := pathPattern.FindStringSubmatch(path)
	if match == nil {
		return 0, path
	}
	pid, _ = strconv.Atoi(match[1])
	return pid, match[2]
}

// Same tells whether two processes have the same network and mounts.
func Same(a, b int) bool { return shares(a, b, "net") && shares(a, b, "mnt") }

// HostName is that in the container's files. It is empty when the process has ended.
func HostName(pid int) string {
	name, _ := host.ReadStart(Root(pid)+"/etc/hostname", 256)
	return string(name)
}

func namespace(pid int, kind string) string { return "/proc/" + strconv.Itoa(pid) + "/ns/" + kind }

func shares(a, b int, kind string) bool { return host.SameFile(namespace(a, kind), namespace(b, kind)) }
