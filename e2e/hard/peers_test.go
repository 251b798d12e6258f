//go:build linux

package hard

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

// zmtpOpening is a ZeroMQ greeting and the handshake of a ROUTER.
var zmtpOpening = "\xff\x00\x00\x00\x00\x00\x00\x00\x00\x7f\x03\x00NULL" + strings.Repeat("\x00", 48) +
	"\x04\x1c\x05READY\x0bSocket-Type\x00\x00\x00\x06ROUTER"

// listen runs handle for each connection.
func listen(t *testing.T, network, address string, handle func(net.Conn)) net.Listener {
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener
}

// saying sends the start, and then the rest again and again until the peer leaves.
func saying(start, rest string, every time.Duration) func(net.Conn) {
	return func(conn net.Conn) {
		for _, err := io.WriteString(conn, start); err == nil; _, err = io.WriteString(conn, rest) {
			time.Sleep(every)
		}
	}
}

func TestBadMastersAndAHangingResolverHoldUpNoGoodOne(t *testing.T) {
	isolated(t, func() {
		resolver, err := net.ListenPacket("udp", "127.0.0.1:53")
		must(t, err)
		defer resolver.Close()
		shell(t, `echo "nameserver 127.0.0.1" >"$1/resolv"; mount --bind "$1/resolv" /etc/resolv.conf`, t.TempDir())

		r := onStandIns(t, calm)
		masters := []string{r.demo.Masters[0].Name, "m9.example.com"}
		for i, peer := range []func(net.Conn){
			func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) },
			saying(zmtpOpening+"\x02\x00\x00\x00\x00\x00\x00\xf0\x00", "a", 20*time.Millisecond),
			saying("HTTP/1.1 200 OK\r\n\r\n", strings.Repeat("a", 1<<20), time.Millisecond),
			saying(zmtpOpening+"\x02\x00\x00\x00\x10\x00\x00\x00\x00", strings.Repeat("a", 1<<20), time.Millisecond),
		} {
			address := fmt.Sprint("127.0.0.", 21+i)
			listen(t, "tcp", fmt.Sprint(address, ":", r.options().MasterPort), peer)
			masters = append(masters, address)
		}
		r.write("minion.d/masters.conf", "master: ["+strings.Join(masters, ", ")+"]\n")

		var document struct {
			Minions []struct {
				Masters []struct{ Answers *bool }
			}
		}
		run := r.runCapped("check", "--deep", "--json")
		for try := 1; run.Code > 1 && try < tries; try++ {
			run = r.runCapped("check", "--deep", "--json")
		}
		r.want(run, 1, "dns-failure", "master-unresponsive")
		r.decode(run, &document)
		for i, m := range document.Minions[0].Masters {
			if answers := m.Answers != nil && *m.Answers; answers != (i == 0) {
				t.Errorf("%s answers: %v", masters[i], answers)
			}
		}
		if r.want(r.runCapped("failover", "--yes"), 1); r.master() != 0 {
			t.Error("the minion was moved")
		}
	})
}
