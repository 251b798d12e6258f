package known

import (
	"bufio"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

const (
	// maxFile bounds what is read of one minion's cache, where the grains come before the pillar.
	maxFile      = 16 << 20
	maxAddresses = 1024
)

// Cache reads the addresses in the grains that each minion last sent. It is not safe for concurrent use.
type Cache struct {
	// Dir is the master's cachedir.
	Dir  string
	read map[string]cached
}

type cached struct {
	modified  time.Time
	addresses []netip.Addr
}

// Addresses leaves out loopback and link-local ones. It is nil where the master has none on file,
// or they cannot be read.
func (c *Cache) Addresses(id string) []netip.Addr {
	// Salt 3008 moved the grains to a bank of their own, and an upgrade leaves the old file behind.
	path, nested := filepath.Join(c.Dir, "grains", id+".p"), false
	info, err := os.Stat(path)
	if err != nil {
		path, nested = filepath.Join(c.Dir, "minions", id, "data.p"), true
		info, err = os.Stat(path)
	}
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if c.read == nil {
		c.read = map[string]cached{}
	}
	if !c.read[id].modified.Equal(info.ModTime()) {
		c.read[id] = cached{info.ModTime(), readAddresses(path, nested)}
	}
	return c.read[id].addresses
}

func readAddresses(path string, nested bool) (addresses []netip.Addr) {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	d := msgpack.NewDecoder(bufio.NewReader(io.LimitReader(file, maxFile)))
	if nested && !seek(d, "grains") {
		return nil
	}
	count, _ := d.DecodeMapLen()
	for families := 2; count > 0 && families > 0; count-- {
		if key := nextKey(d); key == "ipv4" || key == "ipv6" {
			addresses, families = append(addresses, addressList(next[[]string](d))...), families-1
		} else if d.Skip() != nil {
			break
		}
	}
	slices.SortFunc(addresses, netip.Addr.Compare)
	return slices.Compact(addresses)
}

// seek goes to the value of a key in the next map.
func seek(d *msgpack.Decoder, key string) bool {
	for count, _ := d.DecodeMapLen(); count > 0; count-- {
		if nextKey(d) == key {
			return true
		}
		if d.Skip() != nil {
			break
		}
	}
	return false
}

// nextKey is next for the text that nearly every key is, at a fraction of its cost.
func nextKey(d *msgpack.Decoder) string {
	if code, _ := d.PeekCode(); !msgpcode.IsString(code) {
		return next[string](d)
	}
	key, _ := d.DecodeString()
	return key
}

// next consumes one value, and gives the zero value for one of another type.
func next[T any](d *msgpack.Decoder) (none T) {
	var value T
	if raw, err := d.DecodeRaw(); err != nil || msgpack.Unmarshal(raw, &value) != nil {
		return none
	}
	return value
}

func addressList(words []string) (addresses []netip.Addr) {
	for _, word := range words[:min(len(words), maxAddresses)] {
		if address, err := netip.ParseAddr(word); err == nil && address.IsGlobalUnicast() {
			addresses = append(addresses, address.Unmap().WithZone(""))
		}
	}
	return addresses
}
