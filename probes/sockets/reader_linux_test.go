package sockets

import (
	"net"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"saltlink/probes/internal/hosttest"
)

func TestTheKernelFilterKeepsEitherEndOfEachPort(t *testing.T) {
	four, six, unwanted := connect(t, "127.0.0.1:0"), connect(t, "[::1]:0"), connect(t, "127.0.0.1:0")
	_, fourServer := ends(four)
	sixClient, _ := ends(six)
	unwantedClient, _ := ends(unwanted)
	entries, err := dump(t.Context(), []uint16{1, fourServer.Port(), sixClient.Port()},
		func(entry) bool { return true })
	if err != nil {
		t.Fatal(err)
	}
	var table Table
	for _, e := range entries {
		table.Sockets = append(table.Sockets, e.Socket)
		if e.Local == unwantedClient {
			t.Errorf("the filter passed %+v", e)
		}
	}
	find(t, table, six)
	if health := find(t, table, four).Health; health == nil || health.RTT <= 0 || health.LastData > time.Minute {
		t.Errorf("a new connection has %+v", health)
	}
}

func TestAnInheritedSocketIsTheChildsOnlyOnceTheParentClosesIt(t *testing.T) {
	conn := connect(t, "127.0.0.1:0")
	_, server := ends(conn)
	file, err := conn.File()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command("cat")
	child.ExtraFiles = []*os.File{file}
	input, _ := child.StdinPipe()
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { input.Close(); _ = child.Wait() }()
	file.Close()

	reader, query := new(Reader), Query{PID: os.Getpid(), Port: server.Port()}
	if socket := find(t, reader.Read(t.Context(), query), conn); socket.PID != os.Getpid() {
		t.Errorf("while shared: %+v", socket)
	}
	before, _ := Mark(os.Getpid())
	conn.Close()
	if socket := find(t, reader.Read(t.Context(), query), conn); socket.PID != child.Process.Pid ||
		socket.State != Established {
		t.Errorf("after the parent closed it: %+v", socket)
	}
	if after, _ := Mark(os.Getpid()); after == before {
		t.Error("the mark did not change")
	}
}

func TestKnownSocketsAreReadAnewUntilTheyAreGone(t *testing.T) {
	four, six := connect(t, "127.0.0.1:0"), connect(t, "[::1]:0")
	fourClient, _ := ends(four)
	sixClient, _ := ends(six)
	known, err := dump(t.Context(), nil, func(e entry) bool { return e.Local == fourClient || e.Local == sixClient })
	if err != nil || len(known) != 2 {
		t.Fatalf("%+v, %v", known, err)
	}
	_ = six.CloseWrite()
	again, err := lookUp(t.Context(), known)
	if err != nil || len(again) != 2 {
		t.Fatalf("%+v, %v", again, err)
	}
	for _, e := range again {
		if (e.State == Established) != (e.Local == fourClient) || e.Health.RTT <= 0 {
			t.Errorf("%+v", e)
		}
	}
	_ = four.SetLinger(0)
	four.Close()
	if _, err := lookUp(t.Context(), known); err == nil {
		t.Error("a socket that is gone was found")
	}
}

func TestHealthIsWhatTheSocketItselfSays(t *testing.T) {
	conn := connect(t, "127.0.0.1:0")
	_, server := ends(conn)
	health := find(t, new(Reader).Read(t.Context(), Query{PID: os.Getpid(), Port: server.Port()}), conn).Health
	raw, _ := conn.SyscallConn()
	_ = raw.Control(func(fd uintptr) {
		info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
		if err != nil || health.RTT != time.Duration(info.Rtt)*time.Microsecond ||
			health.Retransmits != info.Total_retrans {
			t.Errorf("%+v, but the socket says %+v, %v", health, info, err)
		}
	})
}

func TestNoDataHoldsUntilThePeerSendsSome(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	conn, err := net.DialTCP("tcp", nil, listener.Addr().(*net.TCPAddr))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	peer, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()
	_, server := ends(conn)
	noData := func() bool {
		return find(t, new(Reader).Read(t.Context(), Query{PID: os.Getpid(), Port: server.Port()}), conn).Health.NoData
	}
	if _, err = conn.Write([]byte{1}); err != nil || !noData() {
		t.Errorf("data that was sent counts as received: %v", err)
	}
	_, _ = peer.Write([]byte{1})
	if _, err = conn.Read([]byte{0}); err != nil || noData() {
		t.Errorf("the peer's data does not count: %v", err)
	}
}

func TestAnEarlyWalkStandsOnlyWhileItHasAllTheProcesssSockets(t *testing.T) {
	conn := connect(t, "127.0.0.1:0")
	_, server := ends(conn)
	query := Query{PID: os.Getpid(), Port: server.Port()}
	WalkAhead(query.Port)
	walkedAhead(t.Context(), query.Port)
	t.Cleanup(func() { ahead.Store(nil) })
	lasting := time.Now().Add(time.Hour) // so that a slow machine does not outdate it
	early := &ahead.Load().walk
	early.at = lasting
	// The next port is anyone's.
	early.entries = slices.DeleteFunc(early.entries, func(e entry) bool { return !query.wants(e, nil) })

	_ = conn.CloseWrite()
	reader := new(Reader)
	for range 2 {
		socket := find(t, reader.Read(t.Context(), query), conn)
		if socket.PID != query.PID || socket.State == Established || !reader.last.at.Equal(lasting) {
			t.Errorf("%+v, from a walk at %v", socket, reader.last.at)
		}
	}
	later := connect(t, "127.0.0.1:0")
	find(t, new(Reader).Read(t.Context(), query), later)
}

func TestLackOfDescriptorsDoesNotReadAsNoSockets(t *testing.T) {
	connect(t, "127.0.0.1:0")
	hosttest.WithoutDescriptors(t, func() {
		table := new(Reader).Read(t.Context(), Query{PID: os.Getpid(), Port: 4505})
		if table.Read || table.Problem == "" {
			t.Errorf("%+v", table)
		}
	})
}
