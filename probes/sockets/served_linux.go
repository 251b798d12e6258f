package sockets

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// Where struct inet_diag_sockid, which ends in the socket's cookie, lies in a reply and in a request.
const (
	idInReply   = 4
	idInRequest = 8
	idSize      = 48
)

// CanDestroy tells whether this platform has a way to end another process's socket.
const CanDestroy = true

func served(ctx context.Context, ports []uint16) ([]Served, error) {
	replies, err := askDiag(ctx, dumpRequest(unix.AF_UNSPEC, ports))
	if err != nil {
		return nil, fmt.Errorf("asking sock_diag: %w", err)
	}
	var all []Served
	for _, reply := range replies {
		if e, ok := parseEntry(reply.Data); ok {
			e.Health = parseHealth(reply.Data)
			all = append(all, Served{e.Socket, lastHeard(reply.Data), string(reply.Data[:1]) + string(reply.Data[idInReply:idInReply+idSize])})
		}
	}
	return all, nil
}

// lastHeard is 0 where the kernel does not tell, so that such a socket never counts as silent.
func lastHeard(data []byte) time.Duration {
	const lastData, lastAck = 52, 56 // in struct tcp_info
	attributes, _ := netlink.UnmarshalAttributes(data[replySize:])
	for _, a := range attributes {
		if a.Type == attributeInfo && len(a.Data) >= lastAck+4 {
			return time.Duration(min(binary.NativeEndian.Uint32(a.Data[lastData:]), binary.NativeEndian.Uint32(a.Data[lastAck:]))) * time.Millisecond
		}
	}
	return 0
}

// Destroy aborts the socket, as a reset from its peer would. One that is already gone is no error, and its successor is left alone.
func Destroy(ctx context.Context, s Served) error {
	if len(s.handle) != 1+idSize {
		return errors.New("the socket was not read from the kernel")
	}
	request := make([]byte, requestSize)
	request[0], request[1] = s.handle[0], unix.IPPROTO_TCP
	copy(request[idInRequest:], s.handle[1:])
	_, err := askDiag(ctx, netlink.Message{Header: netlink.Header{Type: unix.SOCK_DESTROY, Flags: netlink.Request | netlink.Acknowledge}, Data: request})
	switch {
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ESTALE):
		return nil
	case errors.Is(err, unix.EPERM):
		return errors.New("ending a socket needs root (CAP_NET_ADMIN)")
	case errors.Is(err, unix.EOPNOTSUPP):
		return errors.New("this kernel was built without CONFIG_INET_DIAG_DESTROY")
	default:
		return err
	}
}

func askDiag(ctx context.Context, request netlink.Message) ([]netlink.Message, error) {
	conn, err := netlink.Dial(unix.NETLINK_SOCK_DIAG, nil)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	return conn.Execute(request)
}
