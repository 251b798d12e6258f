package sockets

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestServingShowsTheServersEndAndWhenItLastHeard(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	start, port := time.Now(), netip.MustParseAddrPort(listener.Addr().String()).Port()
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	const quiet, tick = 50 * time.Millisecond, 10 * time.Millisecond
	time.Sleep(quiet + tick) // The silence is what is measured.
	service, err := Serving(t.Context(), nil, port)
	if err != nil || !slices.Equal(service.Listening, []uint16{port}) || len(service.Sockets) != 1 {
		t.Fatalf("%+v, %v", service, err)
	}
	if s := service.Sockets[0]; s.Remote.String() != client.LocalAddr().String() || s.Heard < quiet ||
		s.Heard > time.Since(start)+tick {
		t.Errorf("%+v after %v", s, time.Since(start))
	}
	other, _ := Serving(t.Context(), []netip.Addr{netip.MustParseAddr("127.0.0.2")}, port)
	if other.Listening != nil || other.Sockets != nil {
		t.Errorf("another address's server: %+v", other)
	}
}

func TestDestroyEndsTheSocketOrSaysWhatItNeeds(t *testing.T) {
	conn := connect(t, "127.0.0.1:0")
	_, server := ends(conn)
	service, err := Serving(t.Context(), nil, server.Port())
	if err != nil || len(service.Sockets) != 1 {
		t.Fatalf("%+v, %v", service, err)
	}
	if err := Destroy(t.Context(), service.Sockets[0]); err != nil {
		if !strings.Contains(err.Error(), "needs root") && !strings.Contains(err.Error(), "CONFIG_INET_DIAG_DESTROY") {
			t.Error(err)
		}
		return
	}
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the peer read %v", err)
	}
	if err := Destroy(t.Context(), service.Sockets[0]); err != nil {
		t.Errorf("one that is gone: %v", err)
	}
}
