// Package bus listens to, and speaks on, the event bus of a Salt daemon.
//
// The bus carries session keys, pillar and job returns. Only the fields named in this package are ever decoded.
package bus

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"hash"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"saltlink/probes/config"
)

// Address says where a bus is.
type Address struct {
	Network string `json:"network"`        // "unix" or "tcp"
	Pub     string `json:"pub"`            // where to listen
	Pull    string `json:"pull,omitempty"` // where to send; empty if the bus is only listened to
}

// MinionAddress locates a minion's bus from the options of the same names. Zero values mean Salt's defaults.
func MinionAddress(id, sockDir, hashType, ipcMode string, tcpPub, tcpPull int) Address {
	if ipcMode == "tcp" {
		return Address{Network: "tcp", Pub: loopback(cmp.Or(tcpPub, 4510)), Pull: loopback(cmp.Or(tcpPull, 4511))}
	}
	h := map[string]func() hash.Hash{
		"md5": md5.New, "sha1": sha1.New, "sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384,
		"sha512": sha512.New,
	}[hashType]
	if h == nil {
		h = sha256.New
	}
	sum := h()
	sum.Write([]byte(id))
	stem := filepath.Join(sockDir, "minion_event_"+hex.EncodeToString(sum.Sum(nil))[:10])
	return Address{Network: "unix", Pub: stem + "_pub.ipc", Pull: stem + "_pull.ipc"}
}

// OfMaster locates a master's bus from its config, for listening only.
func OfMaster(master config.MasterConfig) Address {
	if master.IPCMode == "tcp" {
		return Address{Network: "tcp", Pub: loopback(master.TCPPubPort)}
	}
	return Address{Network: "unix", Pub: filepath.Join(master.SockDir, "master_event_pub.ipc")}
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func (a Address) dial(ctx context.Context, end string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, a.Network, end)
}

// socketFile identifies the socket that is listened to; it is nil for TCP, or if there is none.
func (a Address) socketFile() os.FileInfo {
	if a.Network != "unix" {
		return nil
	}
	info, _ := os.Stat(a.Pub)
	return info
}
