package master

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"saltlink/internal/list"
	"saltlink/probes/internal/wire"
)

const (
	defaultPort     = 4506
	addressPatience = 2 * time.Second // what Salt gives each address before it tries the next
)

// resolver is replaced in tests.
var resolver = net.DefaultResolver

type fault struct {
	failure Failure
	speaks  Transport
	detail  string
}

func failed(failure Failure, detail string, args ...any) *fault {
	return &fault{failure: failure, detail: fmt.Sprintf(detail, args...)}
}

func (f *fault) Error() string { return f.detail }

// conn is a connection that ends with its context, and whose first bytes can be looked at.
type conn struct {
	net.Conn
	in *bufio.Reader
	// clockAhead is what a ws master's greeting said of its time.
	clockAhead time.Duration
}

func (c *conn) Read(p []byte) (int, error) { return c.in.Read(p) }

type endpoint struct {
	remote netip.AddrPort
	source netip.Addr
}

// dial connects within connectBy, and returns a connection that lasts as long as ctx.
func (e endpoint) dial(ctx context.Context, connectBy time.Time) (*conn, error) {
	dialer := net.Dialer{Deadline: connectBy, KeepAlive: -1}
	if e.source.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(e.source, 0))
	}
	raw, err := dialer.DialContext(ctx, "tcp", e.remote.String())
	switch {
	case err == nil:
		context.AfterFunc(ctx, func() { _ = raw.Close() })
		return &conn{Conn: raw, in: bufio.NewReader(raw)}, nil
	case wire.IsRefused(err):
		return nil, failed(Refused, "nothing listens on %s", e.remote)
	case wire.IsTimeout(err):
		return nil, failed(ConnectTimeout, "connecting to %s timed out", e.remote)
	case wire.IsNoRoute(err):
		return nil, failed(NoRoute, "%v", err)
	}
	return nil, err
}

// connect chooses an address as Salt does: the first that connects, else the first.
func connect(ctx context.Context, t Target, res *Result) (*conn, endpoint, error) {
	port := cmp.Or(t.Port, defaultPort)
	if port < 1 || port > 65535 {
		return nil, endpoint{}, fmt.Errorf("%d is not a port", port)
	}
	start := time.Now()
	addrs, err := lookup(ctx, cmp.Or(t.Address, t.Host), t.IPv6)
	if err != nil {
		return nil, endpoint{}, err
	}
	res.LookupTime, res.Address = wire.Since(start), addrs[0].String()
	res.Addresses = list.Map(addrs, netip.Addr.String)
	var first error
	for i, addr := range addrs {
		e := endpoint{remote: netip.AddrPortFrom(addr, uint16(port))}
		if e.source, err = source(ctx, t.Source, addr); err != nil {
			first = cmp.Or(first, err)
			continue
		}
		start = time.Now()
		c, err := e.dial(ctx, shareOfTime(ctx, len(addrs)-i))
		if err == nil {
			res.ConnectTime, res.Address = wire.Since(start), addr.String()
			return c, e, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, endpoint{}, first
}

// shareOfTime keeps a silent address from using up the time of those after it.
func shareOfTime(ctx context.Context, addressesLeft int) time.Time {
	deadline, _ := ctx.Deadline()
	if addressesLeft == 1 {
		return deadline
	}
	return time.Now().Add(min(addressPatience, time.Until(deadline)/time.Duration(addressesLeft)))
}

func source(ctx context.Context, name string, remote netip.Addr) (netip.Addr, error) {
	if name == "" {
		return netip.Addr{}, nil
	}
	ipv6 := remote.Is6()
	addrs, err := lookup(ctx, name, &ipv6)
	if err != nil || addrs[0].Is6() != ipv6 {
		return netip.Addr{}, failed(NoRoute, "the source address %q cannot reach %s", name, remote)
	}
	return addrs[0], nil
}

// lookup follows Salt's ipv6 option: unset takes either family, false only IPv4,
// and true IPv6 with IPv4 to fall back on.
func lookup(ctx context.Context, host string, ipv6 *bool) ([]netip.Addr, error) {
	host = strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")
	switch {
	case ipv6 == nil:
		return lookupFamily(ctx, "ip", host)
	case *ipv6:
		if addrs, err := lookupFamily(ctx, "ip6", host); err == nil {
			return addrs, nil
		}
	}
	return lookupFamily(ctx, "ip4", host)
}

func lookupFamily(ctx context.Context, family, host string) ([]netip.Addr, error) {
	found, err := resolver.LookupNetIP(ctx, family, host)
	if dnsErr, ok := errors.AsType[*net.DNSError](err); ok && !dnsErr.IsNotFound {
		return nil, failed(LookupTimeout, "%v", err)
	}
	var addrs []netip.Addr
	for _, addr := range found {
		if addr = addr.Unmap(); !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	if len(addrs) == 0 {
		wanted := map[string]string{"ip4": "IPv4 ", "ip6": "IPv6 "}[family]
		return nil, failed(NoSuchName, "%q has no %saddress", host, wanted)
	}
	if literal, err := netip.ParseAddr(host); err == nil { // The resolver drops the zone of a link-local address.
		addrs[0] = literal.Unmap()
	}
	return addrs, nil
}
