// Package bus listens to, and speaks on, the event bus of a Salt daemon.
//
// The bus carries session keys, pillar and job returns. Only the fields named in this package are ever decoded.
package bus

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"saltlink/probes/config"
	"saltlink/probes/internal/host"
	"saltlink/probes/internal/wire"
)

// Address says where a bus is.
type Address struct {
	Network string `json:"network"`        // "unix" or "tcp"
	Pub     string `json:"pub"`            // where to listen
	Pull    string `json:"pull,omitempty"` // where to send; empty if the bus is only listened to
	// TokenFile is where some releases keep a secret, which an event on a tcp bus must carry.
	TokenFile string `json:"-"`
}

// MinionAddress locates a minion's bus from the options of the same names. Zero values mean Salt's defaults.
func MinionAddress(id, sockDir, hashType, ipcMode string, tcpPub, tcpPull int) Address {
	if ipcMode == "tcp" {
		return Address{
			Network: "tcp", Pub: loopback(cmp.Or(tcpPub, 4510)), Pull: loopback(cmp.Or(tcpPull, 4511)),
			TokenFile: filepath.Join(sockDir, "ipc_write_token"),
		}
	}
	sum := wire.Digest(cmp.Or(wire.Hashes[hashType], wire.Hashes[""]), []byte(id))
	stem := filepath.Join(sockDir, "minion_event_"+hex.EncodeToString(sum)[:10])
	return Address{Network: "unix", Pub: stem + "_pub.ipc", Pull: stem + "_pull.ipc"}
}

// OfMaster locates a master's bus from its config, for listening only.
func OfMaster(master config.MasterConfig) Address {
	if master.IPCMode == "tcp" {
		return Address{Network: "tcp", Pub: loopback(master.TCPPubPort)}
	}
	return Address{Network: "unix", Pub: filepath.Join(master.SockDir, "master_event_pub.ipc")}
}

// Serves tells whether the process behind the bus runs: it then sends an event, or answers a hang-up with its own.
func (a Address) Serves(ctx context.Context) Answer {
	conn, err := a.dial(ctx, a.Pub)
	if err != nil {
		return failed(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.(interface{ CloseWrite() error }).CloseWrite()
	if _, _ = conn.Read(make([]byte, 1)); ctx.Err() != nil {
		return failed(ctx.Err())
	}
	return Answer{Answered: true}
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

var tokenPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// token is empty where the daemon has written none. Nothing else that the path leads to is ever sent.
func (a Address) token() (string, error) {
	text, err := host.ReadStart(a.TokenFile, maxName)
	if errors.Is(err, fs.ErrPermission) {
		return "", err
	}
	return tokenPattern.FindString(strings.TrimSpace(string(text))), nil
}
