//go:build linux

package lab

import (
	"fmt"
	"path/filepath"
)

// Proxy puts HAProxy before both ports of the master, and returns its address.
func (m *Master) Proxy() string {
	NeedProgram(m.lab.t, "haproxy", "haproxy")
	address, file := ipv4(50), filepath.Join(m.lab.Dir, "haproxy.cfg")
	m.Host.addAddress(address)
	config := "defaults\n mode tcp\n timeout connect 5s\n timeout client 1h\n timeout server 1h\n"
	for _, port := range []int{m.RequestPort - 1, m.RequestPort} {
		config += fmt.Sprintf("listen p%[1]d\n bind %[2]s:%[1]d\n server master %[3]s:%[1]d\n",
			port, address, m.Address)
	}
	m.lab.write(file, config, 0o644)
	m.Host.Run("haproxy", "-D", "-f", file)
	return address
}
