//go:build linux

package main

import (
	"bufio"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"saltlink/e2e/lab"
)

const (
	crowdProcesses = 2000
	crowdSockets   = 50_000
	// socketsEach stays below the usual hard limit on a process's descriptors.
	socketsEach = 10_000
)

// holdSockets opens both ends of loopback connections, and holds them until its input ends.
const holdSockets = `
import resource, socket, struct, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
server = socket.create_server(("127.0.0.1", 0))
held: list[socket.socket] = []
while len(held) < int(sys.argv[1]):
    held += [socket.create_connection(server.getsockname()), server.accept()[0]]
    held[-1].setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
print(flush=True)
sys.stdin.read()
`

// gatherCrowd adds idle sockets and processes to the minion's host. All read one pipe, so they end however the
// benchmark does.
func gatherCrowd(b *testing.B, l *lab.Lab) {
	input, hold, err := os.Pipe()
	must(b, err)
	defer input.Close()
	var members []*exec.Cmd
	b.Cleanup(func() {
		hold.Close()
		for _, member := range members {
			_ = member.Wait()
		}
	})
	join := func(member *exec.Cmd) {
		member.Stdin = input
		must(b, member.Start())
		members = append(members, member)
	}
	for range crowdSockets / socketsEach {
		holder := exec.Command(l.Python(), "-c", holdSockets, strconv.Itoa(socketsEach))
		holder.Stderr = os.Stderr
		ready, err := holder.StdoutPipe()
		must(b, err)
		join(holder)
		_, err = bufio.NewReader(ready).ReadString('\n')
		must(b, err)
	}
	for len(members) < crowdProcesses {
		join(exec.Command("cat"))
	}
}
