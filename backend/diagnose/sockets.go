package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"saltlink/backend/attach"
	"saltlink/backend/link"
	"saltlink/probes/install"
	"saltlink/probes/sockets"
)

func (s *scene) aliveCheck(m masterScene) link.AliveCheck {
	var check link.AliveCheck
	if s.attachment.Known {
		check.RemoteEnd = link.AnswerOf(m.link != nil)
	}
	check.LocalEnd = s.anySocketAt(m, localEnd)
	switch s.Check.Method {
	case install.LocalEnd:
		check.Salt = check.LocalEnd
	case install.RemoteEnd, install.Netstat:
		check.Salt = s.anySocketAt(m, remoteEnd)
	}
	if s.Check.Method != install.LocalEnd && len(s.EditedFiles("publish_port")) > 0 {
		check.Salt = link.Unsure // the daemon looks for the port that it read at its start
	}
	return check
}

func localEnd(socket sockets.Socket) netip.AddrPort  { return socket.Local }
func remoteEnd(socket sockets.Socket) netip.AddrPort { return socket.Remote }

// anySocketAt is Salt's test: any process's established socket with the master's address and the minion's publish_port
// at that end.
func (s *scene) anySocketAt(m masterScene, end func(sockets.Socket) netip.AddrPort) link.Answer {
	if !s.Sockets.Read || len(m.Addresses) == 0 || (s.Process.Daemon != nil && s.Process.Daemon.Foreign) {
		return link.Unsure
	}
	return link.AnswerOf(slices.ContainsFunc(s.Sockets.Sockets, func(socket sockets.Socket) bool {
		at := end(socket)
		return socket.State == sockets.Established && int(at.Port()) == s.Config.Link.PublishPort &&
			slices.Contains(m.Addresses, at.Addr())
	}))
}

// sockets lists the links first, then the daemon's other sockets, then those of other processes.
func (s *scene) sockets() []link.Socket {
	if !s.Sockets.Read {
		return nil
	}
	views := []link.Socket{}
	for _, socket := range s.Sockets.Sockets {
		if !attach.OnBus(s.Observation, socket) {
			views = append(views, s.socketView(socket))
		}
	}
	rank := func(view link.Socket) int {
		return slices.Index([]bool{view.Counts, view.Owner == ownerDaemon, true}, true)
	}
	slices.SortStableFunc(views, func(a, b link.Socket) int { return cmp.Compare(rank(a), rank(b)) })
	return views
}

const (
	ownerDaemon = "daemon"
	ownerJob    = "job"
	rolePublish = "publish"
	roleRequest = "request"
)

func (s *scene) socketView(socket sockets.Socket) link.Socket {
	view := link.Socket{
		Local: socket.Local, Remote: socket.Remote, State: socket.State, PID: socket.PID, Owner: s.ownerOf(socket),
	}
	isSocket := func(l attach.Link) bool { return attach.SameSocket(l.Socket, socket) }
	view.Counts = slices.ContainsFunc(s.attachment.Links, isSocket)
	rival := slices.ContainsFunc(s.attachment.Rivals, isSocket)
	switch {
	case view.Counts || rival || int(socket.Remote.Port()) == s.Config.Link.PublishPort:
		view.Role = rolePublish
	case attach.IsRequest(s.Observation, socket):
		view.Role = roleRequest
	}
	view.Master = s.masterAt(socket, view.Role)
	view.Why = s.whyItCounts(view, rival)
	if health := socket.Health; health != nil {
		view.Health = &link.SocketHealth{
			RTT: link.Millis(health.RTT), SendQueue: health.SendQueue, ReceiveQueue: health.ReceiveQueue,
			Retransmits: health.Retransmits, LastData: link.Millis(health.LastData),
		}
	}
	return view
}

func (s *scene) ownerOf(socket sockets.Socket) string {
	switch daemon := s.Process.Daemon; {
	case socket.PID == 0:
		return ""
	case daemon != nil && socket.PID == daemon.PID:
		return ownerDaemon
	case slices.Contains(s.Process.Jobs, socket.PID):
		return ownerJob
	default:
		return socket.Program
	}
}

func (s *scene) masterAt(socket sockets.Socket, role string) string {
	for _, l := range s.attachment.Links {
		if attach.SameSocket(l.Socket, socket) || l.Request == socket.Remote {
			return l.Name
		}
	}
	for _, m := range s.Masters {
		if attach.Leads(m, socket.Remote.Addr()) &&
			(role == rolePublish || m.RequestPort == int(socket.Remote.Port())) {
			return m.Entry
		}
	}
	return ""
}

func (s *scene) whyItCounts(view link.Socket, rival bool) string {
	const fools = " Salt's check counts it."
	switch {
	case view.Counts && s.Sockets.Gone(view.Local.Addr()):
		return "Jobs came here, but this host no longer has its local address."
	case view.Counts && int(view.Remote.Port()) != s.Config.Link.PublishPort:
		return fmt.Sprintf("Jobs arrive here. Salt's check misses it, since it looks for port %d.",
			s.Config.Link.PublishPort)
	case view.Counts:
		return "Jobs arrive here: the daemon's own socket to the publish port."
	case view.State != sockets.Established:
		return "Not established."
	case view.Role == "" && int(view.Local.Port()) == s.Config.Link.PublishPort:
		return "The publish port is at the local end: a master on this host. Only the faulty test counts it."
	case view.Role == roleRequest:
		return "Carries authentication and job returns. No jobs arrive here."
	case view.Role == "":
		return "Not to a master's port."
	case rival && s.attachment.Known:
		return "Left open, or reopened, to a master that the daemon has left." + fools
	case view.Owner == ownerJob:
		return "Held by a job, which inherited it, and not by the daemon." + fools
	case view.Owner == ownerDaemon && s.attachment.Known:
		return "Left open from an earlier connection." + fools
	case view.Owner == ownerDaemon || s.Sockets.Denied:
		return "Jobs may arrive here. This user cannot tell."
	default:
		return "Another process's, not the daemon's." + fools
	}
}

func describe(l *attach.Link) string {
	if l == nil {
		return ""
	}
	return fmt.Sprintf("The daemon holds %s -> %s, %s.", l.Socket.Local, l.Socket.Remote, l.Socket.State)
}

func (s *scene) saltsOpinion(m masterScene) string {
	if m.link == nil {
		return ""
	}
	opinion := s.aliveCheck(m).Salt.Word("Salt's alive check says connected", "Salt's alive check says not connected",
		"")
	if opinion != "" && !s.aliveCheckRuns() {
		opinion += ", when asked: this minion does not run it"
	}
	return sentence(opinion)
}
