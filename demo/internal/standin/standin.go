// Package standin plays Salt 3006.9's daemons over zeromq,
// as far as the link between them can be seen from a minion's host.
package standin

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"strings"
	"sync/atomic"

	"github.com/go-zeromq/zmq4"
	"github.com/vmihailenco/msgpack/v5"
)

const Release = "3006.9"

// Key is a key pair whose private half never leaves memory.
type Key struct {
	// Public is the PEM text, as Salt sends it.
	Public  string
	private *rsa.PrivateKey
}

// NewKey makes a key pair. It is short, because it guards nothing and the demo should start at once.
func NewKey() (Key, error) {
	private, err := rsa.GenerateKey(rand.Reader, 1024)
	if err != nil {
		return Key{}, err
	}
	der, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	return Key{
		Public:  strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))),
		private: private,
	}, err
}

type freezer struct {
	frozen atomic.Pointer[chan struct{}] // closed and taken away by Thaw
}

// Freeze has the effect of SIGSTOP: connections are made and kept, and nothing is answered.
func (f *freezer) Freeze() { f.frozen.CompareAndSwap(nil, new(make(chan struct{}))) }

func (f *freezer) Thaw() {
	if frozen := f.frozen.Swap(nil); frozen != nil {
		close(*frozen)
	}
}

func (f *freezer) awaitThaw() {
	if frozen := f.frozen.Load(); frozen != nil {
		<-*frozen
	}
}

type fields map[string]any

func send(z *zmq4.Conn, message fields) error { return z.SendMsg(zmq4.NewMsgFrom(nil, pack(message))) }

func receive(z *zmq4.Conn, into any) error {
	msg, err := z.RecvMsg()
	if err != nil {
		return err
	}
	return msgpack.Unmarshal(msg.Bytes(), into)
}

func pack(message any) []byte {
	b, _ := msgpack.Marshal(message) // Only plain values are packed.
	return b
}

func acceptAll(listener net.Listener, serve func(net.Conn)) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go serve(conn)
	}
}
