package sockets

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"time"
	"unsafe"

	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"

	"saltlink/internal/list"
)

// Sizes and constants of the kernel's inet_diag interface; see sock_diag(7).
const (
	requestSize       = 56
	olderRequest      = 18 // TCPDIAG_GETSOCK
	olderRequestSize  = 60
	idEnd             = 52
	batchSize         = 32 << 10
	replySize         = 72
	attributeBytecode = 1
	attributeInfo     = 2
	withInfo          = 1 << (attributeInfo - 1)
	stateTimeWait     = 6
	keepaliveTimer    = 2
	opJump            = 1
	opSourceAtLeast   = 2
	opSourceAtMost    = 3
	opTargetAtLeast   = 4
	opTargetAtMost    = 5
)

var stateNames = map[uint8]string{
	1: Established, 2: SynSent, 3: "SYN_RECV", 4: "FIN_WAIT1", 5: "FIN_WAIT2", 7: "CLOSE", 8: "CLOSE_WAIT",
	9: "LAST_ACK", 10: "LISTEN", 11: "CLOSING",
}

type entry struct {
	Socket
	inode uint32
	// key is the family and then the struct inet_diag_sockid, which ends in the socket's cookie.
	key string
}

// servicePort is the port by which a filter finds the socket and those that will replace it.
func (e entry) servicePort() uint16 {
	if e.Remote.Port() == 0 {
		return e.Local.Port()
	}
	return min(e.Local.Port(), e.Remote.Port())
}

// dump returns the wanted TCP sockets with one of the ports at either end, or with any port when none is given.
func dump(ctx context.Context, ports []uint16, wanted func(entry) bool) ([]entry, error) {
	return ask(ctx, []netlink.Message{dumpRequest(ports)}, wanted)
}

// lookUp reads known sockets again, each by its hash. It fails when one is gone.
func lookUp(ctx context.Context, known []entry) ([]entry, error) {
	header := netlink.Header{Type: unix.SOCK_DIAG_BY_FAMILY, Flags: netlink.Request}
	requests := list.Map(known, func(e entry) netlink.Message { return socketRequest(header, e.key) })
	return ask(ctx, requests, func(e entry) bool { return e.State != "" }) // As in a dump, TIME_WAIT is left out.
}

// ask holds one batch of replies at a time, however many sockets the host has.
func ask(ctx context.Context, requests []netlink.Message, wanted func(entry) bool) (entries []entry, err error) {
	conn, err := netlink.Dial(unix.NETLINK_SOCK_DIAG, &netlink.Config{MessageBufferSize: batchSize})
	if err != nil {
		return nil, fmt.Errorf("opening sock_diag: %w", err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	for _, request := range requests {
		if _, err := conn.Send(request); err != nil {
			return nil, fmt.Errorf("asking sock_diag: %w", err)
		}
		for reply, err := range conn.ReceiveIter() {
			if err != nil {
				return nil, fmt.Errorf("reading sock_diag: %w", err)
			}
			if e, ok := parseEntry(reply.Data); ok && wanted(e) {
				e.Health = parseHealth(reply.Data)
				entries = append(entries, e)
			}
		}
	}
	return entries, nil
}

func socketRequest(header netlink.Header, key string) netlink.Message {
	request := make([]byte, requestSize)
	request[0], request[1], request[2] = key[0], unix.IPPROTO_TCP, withInfo
	copy(request[8:], key[1:])
	return netlink.Message{Header: header, Data: request}
}

// dumpRequest uses the older form of the request: it alone lists both families in one walk of the kernel's table.
func dumpRequest(ports []uint16) netlink.Message {
	const states = 0xfff &^ (1 << stateTimeWait)
	request := make([]byte, olderRequestSize)
	request[3] = withInfo
	binary.NativeEndian.PutUint32(request[idEnd:], states)
	if len(ports) > 0 {
		// The filter is far below an attribute's size limit, which is the only error.
		filter, _ := netlink.MarshalAttributes([]netlink.Attribute{{Type: attributeBytecode, Data: portFilter(ports)}})
		request = append(request, filter...)
	}
	return netlink.Message{
		Header: netlink.Header{Type: olderRequest, Flags: netlink.Request | netlink.Dump}, Data: request,
	}
}

// portFilter builds "source or target is one of the ports". The kernel accepts a socket when the program jumps
// exactly to its end, and rejects it on a jump four bytes further.
func portFilter(ports []uint16) []byte {
	const clauseSize = 20
	var program []byte
	op := func(code, yes uint8, no int) {
		program = binary.NativeEndian.AppendUint16(append(program, code, yes), uint16(no))
	}
	size := 2*len(ports)*clauseSize - 4
	for _, port := range ports {
		for _, bounds := range [][2]uint8{{opSourceAtLeast, opSourceAtMost}, {opTargetAtLeast, opTargetAtMost}} {
			op(bounds[0], 8, clauseSize)
			op(0, 0, int(port))
			op(bounds[1], 8, clauseSize-8)
			op(0, 0, int(port))
			if len(program) < size {
				op(opJump, 4, size-len(program))
			}
		}
	}
	return program
}

func parseEntry(data []byte) (entry, bool) {
	if len(data) < replySize {
		return entry{}, false
	}
	end := func(portAt, addressAt int) netip.AddrPort {
		address := netip.AddrFrom16([16]byte(data[addressAt:])).Unmap()
		if data[0] == unix.AF_INET {
			address = netip.AddrFrom4([4]byte(data[addressAt:]))
		}
		return netip.AddrPortFrom(address, binary.BigEndian.Uint16(data[portAt:]))
	}
	socket := Socket{Local: end(4, 8), Remote: end(6, 24), State: stateNames[data[1]]}
	return entry{
		Socket: socket, inode: binary.NativeEndian.Uint32(data[68:]), key: string(data[:1]) + string(data[4:idEnd]),
	}, true
}

// parseHealth reads the queues from the reply, and the rest from its struct tcp_info.
func parseHealth(data []byte) *Health {
	health := &Health{
		ReceiveQueue: binary.NativeEndian.Uint32(data[56:]), SendQueue: binary.NativeEndian.Uint32(data[60:]),
	}
	if data[2] == keepaliveTimer {
		health.NextProbe = time.Duration(binary.NativeEndian.Uint32(data[idEnd:])) * time.Millisecond
	}
	attributes, _ := netlink.UnmarshalAttributes(data[replySize:])
	for _, attribute := range attributes {
		if attribute.Type != attributeInfo {
			continue
		}
		// Older kernels send a shorter struct. It is copied as it lies in memory, since it has padding.
		var info unix.TCPInfo
		copy((*[unix.SizeofTCPInfo]byte)(unsafe.Pointer(&info))[:], attribute.Data)
		health.RTT = time.Duration(info.Rtt) * time.Microsecond
		health.LastData = time.Duration(info.Last_data_recv) * time.Millisecond
		health.LastSent = time.Duration(info.Last_data_sent) * time.Millisecond
		health.NoData = info.Segs_in > 0 && info.Bytes_received == 0
		health.Retransmits, health.Unanswered = info.Total_retrans, uint32(max(info.Retransmits, info.Probes))
		health.LastHeard = time.Duration(max(1, min(info.Last_data_recv, info.Last_ack_recv))) * time.Millisecond
	}
	return health
}

// CanDestroy tells whether this platform has a way to end another process's socket.
const CanDestroy = true

func served(ctx context.Context, ports []uint16) ([]Served, error) {
	entries, err := dump(ctx, ports, func(entry) bool { return true })
	return list.Map(entries, func(e entry) Served { return Served{e.Socket, e.Health.LastHeard, e.key} }), err
}

// Destroy aborts the socket, as a reset from its peer would.
// One that is already gone is no error, and its successor is left alone.
func Destroy(ctx context.Context, s Served) error {
	if s.handle == "" {
		return errors.New("the socket was not read from the kernel")
	}
	request := socketRequest(netlink.Header{Type: unix.SOCK_DESTROY, Flags: netlink.Request | netlink.Acknowledge},
		s.handle)
	_, err := ask(ctx, []netlink.Message{request}, func(entry) bool { return false })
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
