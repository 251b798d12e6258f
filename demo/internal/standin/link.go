package standin

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-zeromq/zmq4"
	"github.com/go-zeromq/zmq4/security/null"
	"github.com/vmihailenco/msgpack/v5"
)

const exitRejected = 77

type link struct {
	request, publish net.Conn
	closed           atomic.Bool
}

type verdict struct {
	Ret         *bool `msgpack:"ret"`
	PublishPort int   `msgpack:"publish_port"`
}

// connect signs in and subscribes. With a pending key it keeps asking the same master,
// and with a rejected one it ends the process.
func (m *Minion) connect(name string) (*link, error) {
	conn, z, err := m.greet(name)
	if err != nil {
		return nil, err
	}
	v, err := m.signIn(conn, z)
	for ; err == nil && v.Ret != nil; v, err = m.signIn(conn, z) {
		if !*v.Ret {
			m.logf("CRITICAL", "The Salt Master has rejected this minion's public key!")
			os.Exit(exitRejected)
		}
		m.logf("ERROR", "The Salt Master has cached the public key for this node")
		time.Sleep(m.options.AcceptanceWait)
	}
	l := &link{request: conn}
	if err == nil {
		l.publish, err = m.dial(name, v.PublishPort)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return l, nil
}

// dial refuses all but loopback, whatever has been written into the config.
func (m *Minion) dial(name string, port int) (net.Conn, error) {
	if address, err := netip.ParseAddr(name); err != nil || !address.IsLoopback() {
		return nil, fmt.Errorf("%q is not a loopback address", name)
	}
	return net.DialTimeout("tcp", net.JoinHostPort(name, strconv.Itoa(port)), m.options.AuthTimeout)
}

func (m *Minion) greet(name string) (net.Conn, *zmq4.Conn, error) {
	conn, err := m.dial(name, m.options.MasterPort)
	if err != nil {
		return nil, nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(m.options.AuthTimeout))
	z, err := zmq4.Open(conn, null.Security(), zmq4.Req, nil, false, nil)
	if err != nil {
		return nil, nil, errors.Join(err, conn.Close())
	}
	return conn, z, nil
}

func (m *Minion) signIn(conn net.Conn, z *zmq4.Conn) (v verdict, err error) {
	_ = conn.SetDeadline(time.Now().Add(m.options.AuthTimeout))
	var reply struct {
		Load []byte `msgpack:"load"`
	}
	if err = send(z, fields{"enc": "clear", "load": fields{"cmd": "_auth", "id": m.options.ID}}); err == nil {
		err = receive(z, &reply)
	}
	if err == nil {
		err = msgpack.Unmarshal(reply.Load, &v)
	}
	return v, err
}

// serve announces the minion, and returns each job until the connection ends.
func (m *Minion) serve(l *link) {
	defer l.close()
	_, err := fmt.Fprintln(l.publish, m.options.ID)
	for job := make([]byte, 1); err == nil; {
		if _, err = l.publish.Read(job); err == nil && job[0] != greeting {
			m.awaitThaw()
			_, err = l.publish.Write(job)
		}
	}
}

func (l *link) close() {
	l.closed.Store(true)
	_ = l.request.Close()
	_ = l.publish.Close()
}
