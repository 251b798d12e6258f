// Package linktest builds observations for tests. Masters are numbered from 1: m1.example.com is at 192.0.2.11.
package linktest

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/bus"
	"saltlink/probes/config"
	"saltlink/probes/install"
	"saltlink/probes/master"
	"saltlink/probes/process"
	"saltlink/probes/release"
	"saltlink/probes/sockets"
)

// PID is the daemon's.
const PID = 4120

// Configs to start from.
const (
	Single       = "master: m1.example.com\n"
	ActiveActive = "master: [m1.example.com, m2.example.com]\n"
	Failover     = "master: [m1.example.com, m2.example.com, m3.example.com]\nmaster_type: failover\n" +
		"master_alive_interval: 30\n"
)

// Scene is an observation that a test changes, one fact at a time.
type Scene struct {
	link.Observation
	lastPort uint16
}

// Name is that of master n.
func Name(n int) string { return fmt.Sprintf("m%d.example.com", n) }

// Address is that of master n.
func Address(n int) netip.Addr { return netip.AddrFrom4([4]byte{192, 0, 2, byte(10 + n)}) }

// Own is the minion's address.
var Own = netip.MustParseAddr("192.0.2.100")

// New is a deep look at a daemon with that config and release, whose masters all answer and accept it.
// It has no link yet.
func New(version, minion string) *Scene {
	now, dir := time.Now(), filepath.Join(string(filepath.Separator), "nowhere", "salt")
	loaded := config.LoadWith(dir, config.Installation{SaltVersion: version, OS: "linux"},
		map[string][]byte{"minion": []byte("id: web01\n" + minion)})
	for i := range loaded.Files {
		loaded.Files[i].Modified = now.Add(-48 * time.Hour)
	}
	s := &Scene{lastPort: 40000, Observation: link.Observation{
		At: now, Host: link.LocalHost, OS: "linux", Config: loaded,
		Process: process.Minion{Daemon: &process.Process{PID: PID, Started: now.Add(-24 * time.Hour)}},
		Salt:    install.Salt{Version: install.Version(version)}, Check: install.Check{Method: install.RemoteEnd},
		Sockets: sockets.Table{Read: true, Addresses: []netip.Addr{Own}},
		Loop:    &bus.Schedule{Answer: bus.Answer{Answered: true}, Listed: true},
	}}
	if loaded.Link.MasterType == "disable" {
		return s
	}
	for i, entry := range loaded.Link.Masters {
		facts := link.MasterFacts{Master: entry, RequestPort: max(entry.Port, loaded.Link.MasterPort)}
		if s.Masters = append(s.Masters, facts); entry.Invalid == "" {
			s.Move(i+1, Address(i+1))
		}
	}
	return s
}

// Master gives the facts of master n.
func (s *Scene) Master(n int) *link.MasterFacts { return &s.Masters[n-1] }

// Move makes the name of master n lead to a healthy master at the address.
func (s *Scene) Move(n int, address netip.Addr) {
	m := s.Master(n)
	m.Resolved, m.Addresses, m.PublishPort = true, []netip.Addr{address}, 4505
	m.Probe = &master.Result{Answered: true, Address: address.String(), PingTime: time.Millisecond}
	m.Rehearsal = &master.Rehearsal{Probe: *m.Probe, Key: master.KeyAccepted, Trust: master.Trusted, PublishPort: 4505}
}

// Fail makes the probe of master n stop in that way.
func (s *Scene) Fail(n int, failure master.Failure) {
	m := s.Master(n)
	m.Probe, m.Rehearsal, m.PublishPort = &master.Result{Address: m.Probe.Address, Failure: failure}, nil, 0
}

// Publish gives master n another publish port.
func (s *Scene) Publish(n, port int) {
	s.Master(n).PublishPort, s.Master(n).Rehearsal.PublishPort = port, port
}

// Hold gives a process a new established socket.
func (s *Scene) Hold(pid int, address netip.Addr, port int) {
	s.lastPort++
	socket := sockets.Socket{
		Local: netip.AddrPortFrom(Own, s.lastPort), Remote: netip.AddrPortFrom(address, uint16(port)),
		State: sockets.Established, PID: pid,
	}
	s.Sockets.Sockets = append(slices.Clone(s.Sockets.Sockets), socket)
}

// Attach replaces the daemon's links with new ones to those masters, and its alive jobs likewise.
func (s *Scene) Attach(masters ...int) *Scene {
	loop := *s.Loop
	s.Sockets.Sockets, loop.Jobs = nil, nil
	for _, n := range masters {
		m := s.Master(n)
		s.Hold(PID, m.Addresses[0], max(m.PublishPort, 4505))
		s.Hold(PID, m.Addresses[0], m.RequestPort)
		if every := s.Config.Link.AliveInterval; every > 0 && !s.SaltHas(release.RunsNoAliveJob) {
			loop.Jobs = append(loop.Jobs, bus.Job{
				Name: "__master_alive_" + m.Host, Function: "status.master", Master: m.Host, Seconds: every.Seconds(),
			})
		}
	}
	loop.Jobs = append(loop.Jobs, bus.Job{Name: "__mine_interval", Function: "mine.update"})
	s.Loop = &loop
	return s
}

// Stop ends the daemon.
func (s *Scene) Stop() { s.Process.Daemon, s.Loop, s.Sockets.Sockets = nil, nil, nil }

// Shallow forgets what only a deep look knows.
func (s *Scene) Shallow() {
	for i := range s.Masters {
		s.Masters[i].Rehearsal, s.Masters[i].PublishPort = nil, 0
	}
}

// Flap adds losses of master 1, one each period, of which the last was that long ago.
func (s *Scene) Flap(losses int, period, ago time.Duration, cause link.Cause) {
	for left := losses - 1; left >= 0; left-- {
		s.Recent.Events = append(s.Recent.Events, link.Event{
			At: s.At.Add(-ago - time.Duration(left)*period), Kind: link.EventLost, From: Name(1), Cause: cause,
		})
	}
}

// Log adds a standing error in the daemon's log.
func (s *Scene) Log(code link.Code, about string) {
	s.Recent.Complaints = append(s.Recent.Complaints,
		link.Complaint{Code: code, At: s.At.Add(-time.Minute), Master: about, Line: "[ERROR] " + string(code)})
}

// Edit marks the main config file as saved after the daemon started.
func (s *Scene) Edit() { s.Config.Files[0].Modified = s.At.Add(-time.Minute) }
