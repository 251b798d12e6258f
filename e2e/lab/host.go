//go:build linux

package lab

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Host is a network namespace on the lab's one network, with the lab's hosts file and no DNS.
type Host struct {
	// Namespace is the name for `ip netns exec`.
	Namespace string
	// IPv4 and IPv6 are a minion host's addresses. Each master has its own.
	IPv4, IPv6 string
	// Init is the pid, on this machine, of the systemd that a host with a Service runs.
	Init int

	lab     *Lab
	filters int
}

const (
	device        = "eth0"
	hostsFileSize = 4096
)

// Command prepares a program to run on the host. Whatever still runs there when the lab ends is killed.
func (h *Host) Command(name string, args ...string) *exec.Cmd {
	if h.Init != 0 {
		return exec.Command("nsenter", append([]string{"--all", "--target", strconv.Itoa(h.Init), name}, args...)...)
	}
	return exec.Command("ip", append([]string{"netns", "exec", h.Namespace, name}, args...)...)
}

// Run runs a program on the host, which must succeed, and returns its output.
func (h *Host) Run(name string, args ...string) string {
	h.lab.t.Helper()
	line := h.Command(name, args...).Args
	return h.lab.run(line[0], line[1:]...)
}

// ChangeAddress replaces the host's IPv4 address, as a new DHCP lease does. A second call changes it back.
func (h *Host) ChangeAddress() {
	var last int
	_, err := fmt.Sscanf(h.IPv4, "192.0.2.%d", &last)
	h.lab.must(err)
	h.ip("address", "delete", h.IPv4+"/24", "dev", device)
	h.IPv4 = ipv4(last ^ 0x80)
	h.addAddress(h.IPv4)
}

// Outside is a further host, with no network. Like the machine itself, it sees the processes of all others.
func (l *Lab) Outside() *Host {
	if l.outside == nil {
		l.outside = l.addHost("outside")
		l.write(l.outside.etc("hosts"), "127.0.0.1 localhost\n", 0o644)
	}
	return l.outside
}

// SetName makes a name lead to an address on every host of the lab, or nowhere if the address is empty.
func (l *Lab) SetName(name, address string) {
	l.names[name] = address
	for _, host := range l.hosts {
		host.writeHostsFile()
	}
}

func ipv4(last int) string { return fmt.Sprintf("192.0.2.%d", last) }
func ipv6(last int) string { return fmt.Sprintf("2001:db8::%d", last) }

func (l *Lab) addHost(role string) *Host {
	h := &Host{Namespace: l.name + "-" + role, lab: l}
	l.run("ip", "netns", "add", h.Namespace)
	l.write(h.etc("nsswitch.conf"), "passwd: files\ngroup: files\nshadow: files\nhosts: files\n", 0o644)
	l.write(h.etc("resolv.conf"), "nameserver 127.0.0.1\n", 0o644)
	h.writeHostsFile()
	h.ip("link", "set", "lo", "up")
	l.hosts = append(l.hosts, h)
	return h
}

func (l *Lab) addMasterHost() *Host {
	h := l.addHost("masters")
	// Without an address of its own a bridge borrows one from its ports, and changes it as they are added.
	h.ip("link", "add", "name", device, "address", "02:00:00:00:00:01", "up", "type", "bridge", "mcast_snooping", "0")
	h.Run("nft", "add table inet lab")
	return h
}

func (l *Lab) addMinionHost(id string, index int) *Host {
	h := l.addHost(id)
	h.IPv4, h.IPv6 = ipv4(101+index), ipv6(101+index)
	h.ip("link", "add", "name", device, "type", "veth", "peer", "name", id, "netns", l.MasterHost.Namespace)
	l.MasterHost.ip("link", "set", "dev", id, "master", device, "up")
	h.ip("link", "set", "dev", device, "up")
	h.addAddress(h.IPv4)
	h.addAddress(h.IPv6)
	return h
}

func (h *Host) ip(args ...string) {
	h.lab.run("ip", append([]string{"-n", h.Namespace}, args...)...)
}

func (h *Host) addAddress(address string) {
	if strings.Contains(address, ":") {
		h.ip("address", "replace", address+"/64", "dev", device, "nodad")
		return
	}
	h.ip("address", "replace", address+"/24", "dev", device)
}

// etc names a file that `ip netns exec` mounts over its namesake in /etc.
func (h *Host) etc(name string) string {
	return filepath.Join("/etc/netns", h.Namespace, name)
}

// writeHostsFile overwrites in place, as the mount demands, and at one size, so that no reader finds the file empty.
func (h *Host) writeHostsFile() {
	hostname, err := os.Hostname()
	h.lab.must(err)
	var text strings.Builder
	fmt.Fprintf(&text, "127.0.0.1 localhost %s\n::1 localhost %s\n", hostname, hostname)
	for _, name := range slices.Sorted(maps.Keys(h.lab.names)) {
		if address := h.lab.names[name]; address != "" {
			fmt.Fprintf(&text, "%s %s\n", address, name)
		}
	}
	file, err := os.OpenFile(h.etc("hosts"), os.O_CREATE|os.O_WRONLY, 0o644)
	h.lab.must(err)
	defer file.Close()
	_, err = file.WriteString(text.String() + strings.Repeat("\n", hostsFileSize-text.Len()))
	h.lab.must(err)
}
