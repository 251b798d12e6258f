//go:build linux

package lab

import (
	"fmt"
	"path/filepath"
)

// Balance puts HAProxy before both ports of the masters, and returns its address.
// It uses the first that takes connections, as for masters that are no cluster it must.
func (l *Lab) Balance(masters ...*Master) string {
	NeedProgram(l.t, "haproxy", "haproxy")
	address, file := ipv4(50), filepath.Join(l.Dir, "haproxy.cfg")
	l.MasterHost.addAddress(address)
	config := "defaults\n mode tcp\n timeout connect 5s\n timeout client 1h\n timeout server 1h\n"
	for _, port := range []int{masters[0].RequestPort - 1, masters[0].RequestPort} {
		config += fmt.Sprintf("listen p%[1]d\n bind %[2]s:%[1]d\n", port, address)
		for i, m := range masters {
			// With a check for each port, a minion can subscribe at one master and authenticate with the other.
			check := fmt.Sprintf("track p%d/%s", m.RequestPort, m.ID)
			if port == m.RequestPort {
				check = "check inter 1s fall 1 rise 1"
			}
			config += fmt.Sprintf(" server %s %s:%d %s", m.ID, m.Address, port, check)
			if i > 0 {
				config += " backup"
			}
			config += "\n"
		}
	}
	l.write(file, config, 0o644)
	l.MasterHost.Run("haproxy", "-D", "-f", file)
	return address
}
