//go:build linux

package lab

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Kill ends the master, between two requests. Its processes die one by one, and a minion that gets in between
// takes another path through Salt, so new connections are refused first.
func (m *Master) Kill() {
	m.AwaitLull()
	m.Host.Run("nft", fmt.Sprintf(`table inet lab {
		chain %s_dying { type filter hook input priority 1; %s daddr %s %s tcp flags syn reject with tcp reset; }
	}`, m.ID, m.family(), m.Address, m.portMatch("dport")))
	m.Daemon.Kill()
	m.Host.Run("nft", "delete chain inet lab "+m.ID+"_dying")
}

// Freeze stops the master with SIGSTOP, between two requests.
func (m *Master) Freeze() {
	m.AwaitLull()
	m.Daemon.Freeze()
}

// Drop silently discards all packets between the minions and this master, as a firewall would.
func (m *Master) Drop() {
	m.AwaitLull()
	// The master's own clients come over loopback, and are spared.
	m.Host.Run("nft", fmt.Sprintf(`table inet lab {
		chain %[1]s_in { type filter hook input priority 0; iif %[2]s %[3]s daddr %[4]s %[5]s drop; }
		chain %[1]s_out { type filter hook output priority 0; oif %[2]s %[3]s saddr %[4]s %[6]s drop; }
	}`, m.ID, device, m.family(), m.Address, m.portMatch("dport"), m.portMatch("sport")))
}

// DelayAnswers drops every other answer of the request port, so a TLS handshake takes as long as with a distant master.
func (m *Master) DelayAnswers() {
	m.Host.Run("nft", fmt.Sprintf(`table inet lab { chain %s_slow { type filter hook output priority 0;
		oif %s %s saddr %s tcp sport %d tcp flags psh numgen inc mod 2 == 0 drop; }; }`,
		m.ID, device, m.family(), m.Address, m.RequestPort))
}

// FillRequestPort connects to a frozen master until its kernel takes no more connections.
func (m *Master) FillRequestPort() {
	m.Host.Run("bash", "-c", fmt.Sprintf(
		`for _ in {1..20}; do timeout 2 bash -c ': </dev/tcp/%s/%d' || exit 0; done; exit 1`, m.Address, m.RequestPort))
}

// Undrop lets the packets through again.
func (m *Master) Undrop() {
	m.Host.Run("nft", fmt.Sprintf("delete chain inet lab %[1]s_in; delete chain inet lab %[1]s_out", m.ID))
}

func (m *Master) family() string {
	if strings.Contains(m.Address, ":") {
		return "ip6"
	}
	return "ip"
}

func (m *Master) portMatch(end string) string {
	if m.lab.Spec.Addressing == ByPort {
		return fmt.Sprintf("tcp %s { %d, %d }", end, m.RequestPort-1, m.RequestPort)
	}
	return "meta l4proto tcp"
}

var socketTimes = regexp.MustCompile(`cwnd:.*?(?:lastsnd:(\d+) )?(?:lastrcv:(\d+) )?(?:lastack:\d+ )?pacing_rate`)

// AwaitLull waits until the master has answered its minions' requests. A job's return reaches its client before the
// master answers it, and some releases may never connect again if they leave a master in that moment.
// A minion under a stream of jobs has no lull, and a stopped master answers nothing, so the wait is bounded.
func (m *Master) AwaitLull() {
	for deadline := time.Now().Add(Patience / 18); m.Running() && !m.frozen.Load() && !m.inLull() &&
		time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
}

func (m *Master) inLull() bool {
	const lullMilliseconds = 300
	filter := fmt.Sprintf("src [%[1]s]:%[2]d and not dst [%[1]s]", m.Address, m.RequestPort)
	for _, times := range socketTimes.FindAllStringSubmatch(m.Host.Run("ss", "-Htni", "state", "established", filter),
		-1) {
		// ss leaves out a time of zero.
		sinceSent, _ := strconv.Atoi(times[1])
		sinceReceived, _ := strconv.Atoi(times[2])
		if sinceSent > sinceReceived || sinceSent < lullMilliseconds {
			return false
		}
	}
	return true
}
