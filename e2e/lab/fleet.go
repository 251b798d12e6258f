//go:build linux

package lab

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
)

// AddRecords files a key and a copy of the first minion's grains for so many minions that do not exist.
// It returns their addresses, which all lead to the masters' own host. It knows the cache of 3008 only.
func (m *Master) AddRecords(count int) (addresses []string) {
	m.lab.t.Helper()
	m.Host.ip("route", "replace", "local", "198.18.0.0/16", "dev", "lo")
	model, bank := m.lab.Minion, filepath.Join(m.Root, "var/cache/salt/master/grains")
	grains, err := os.ReadFile(filepath.Join(bank, model.ID+".p"))
	m.lab.must(err)
	packed := func(text string) []byte { return append([]byte{0xa0 | byte(len(text))}, text...) }
	for i := range count {
		id, address := RecordID(i), fmt.Sprintf("198.18.%d.%d", i/250, 1+i%250)
		own := bytes.ReplaceAll(grains, packed(model.Host.IPv4), packed(address))
		own = bytes.ReplaceAll(own, packed(model.Host.IPv6), packed("::1"))
		m.lab.write(filepath.Join(bank, id+".p"), string(own), 0o600)
		m.lab.write(filepath.Join(m.pkiDir(), keyFolders[Accepted], id), m.lab.keyPair(model.ID).public, 0o644)
		addresses = append(addresses, address)
	}
	return addresses
}

// RecordID is the id of a minion of AddRecords.
func RecordID(index int) string { return fmt.Sprintf("host%05d", index) }
