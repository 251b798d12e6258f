package history

import (
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/probes/saltlog"
)

// persistence is how many errors show that their writer is a daemon: salt-call gives up sooner.
const persistence = 3

type complaint struct {
	link.Complaint
	count int
	// retry is when a minion with a pending key tries again.
	retry time.Time
}

func codeOf(kind saltlog.Kind) link.Code {
	switch kind {
	case saltlog.KeyPending:
		return link.CodeKeyPending
	case saltlog.KeyRejected:
		return link.CodeKeyRejected
	case saltlog.MasterKeyChanged:
		return link.CodeMasterKeyMismatch
	case saltlog.SigningMismatch:
		return link.CodeSigningMismatch
	case saltlog.DNSFailure:
		return link.CodeDNSFailure
	case saltlog.NoMasterLeft:
		return link.CodeExitsOnMasterLoss
	default:
		return link.CodeMasterUnreachable
	}
}

func (p *process) complain(e saltlog.Entry) {
	p.refused(e)
	if p.start != nil && p.start.Held.Before(e.At) && len(p.stays)+len(p.losses) == 0 {
		p.start.Held = e.At
	}
	c := complaint{link.Complaint{Code: codeOf(e.Kind), At: e.At, Master: e.Master, PID: e.PID, Line: e.Line()}, 1, e.At.Add(e.Wait)}
	switch l := p.lossOf(""); {
	case c.Code == link.CodeExitsOnMasterLoss && l == nil:
		c.Code = link.CodeNotConnected
	case c.Code == link.CodeMasterUnreachable && l != nil && l.move.Cause == "" && within(l.move.Left, e.At, time.Second):
		l.move.Cause = link.CauseClosedStream
	case c.Code == link.CodeMasterKeyMismatch && p.justSaid(link.CodeSigningMismatch, e.At):
		// Salt follows every failed check of the master's key with the same general line.
		return
	}
	if index := slices.IndexFunc(p.complaints, func(old complaint) bool { return old.Code == c.Code && old.Master == c.Master }); index >= 0 {
		c.count += p.complaints[index].count
		p.complaints = slices.Delete(p.complaints, index, index+1)
	}
	p.complaints = append(p.complaints[max(0, len(p.complaints)-maxProcesses):], c)
}

func (p *process) justSaid(code link.Code, at time.Time) bool {
	return slices.ContainsFunc(p.complaints, func(c complaint) bool { return c.Code == code && within(c.At, at, time.Second) })
}

// clearComplaints drops what a good connection refutes. An empty master is one that the log does not name.
func (p *process) clearComplaints(master string) {
	p.complaints = slices.DeleteFunc(p.complaints, func(c complaint) bool {
		return c.Master == "" || c.Master == master || c.Code == link.CodeMasterUnreachable || master == "" && p.first == ""
	})
}

// writer finds the process with the pid, or the one that stands for all in a log with no pids.
func (s *story) writer(pid int) *process {
	for _, p := range slices.Backward(s.processes) {
		if pid != 0 && (p.pid == pid || p.pid == 0) {
			return p
		}
	}
	return nil
}

// lastDaemon guesses which writer was the latest daemon.
func (s *story) lastDaemon() *process {
	var daemon *process
	for _, p := range s.processes {
		insists := slices.ContainsFunc(p.complaints, func(c complaint) bool { return c.count >= persistence || c.Code == link.CodeKeyRejected })
		if p.daemon || len(p.complaints) > 0 && (daemon == nil || !daemon.daemon || daemon.stop != nil || insists) {
			daemon = p
		}
	}
	return daemon
}

// lastComplaints returns the errors with which a log from elsewhere ends.
func (s *story) lastComplaints() []link.Complaint {
	p := s.lastDaemon()
	if p == nil {
		return nil
	}
	var standing []link.Complaint
	for _, c := range p.complaints {
		if c.Code != link.CodeMasterUnreachable || len(p.losses) > 0 || len(p.stays) == 0 {
			standing = append(standing, c.Complaint)
		}
	}
	return standing
}

// standing returns the daemon's errors that neither its log nor the latest look at it refutes.
func (s *story) standing(sighting Sighting, names setup) []link.Complaint {
	p := s.writer(sighting.PID)
	if sighting.PID == 0 {
		p = s.lastDaemon()
	}
	if p == nil {
		return nil
	}
	var standing []link.Complaint
	for _, c := range p.complaints {
		switch {
		case c.Code == link.CodeMasterUnreachable:
			// A daemon that ends this way says nothing more than that it cannot connect.
			if sighting.DaemonKnown && sighting.PID == 0 && p.stop == nil && names.activeActive() && c.At.Equal(p.lastAt) {
				c.Code = link.CodeExitsOnMasterLoss
				standing = append(standing, c.Complaint)
			}
		case !c.At.IsZero() && c.At.Before(sighting.Started.Add(-slack)):
		case !refutes(sighting, c, names):
			standing = append(standing, c.Complaint)
		}
	}
	return standing
}

// refutes tells whether a link came after the complaint. A pending key cannot have been accepted before its retry.
func refutes(sighting Sighting, c complaint, names setup) bool {
	linked := 0
	for _, l := range sighting.Links {
		if !l.Dead && (c.Master == "" || l.Master == names.name(c.Master)) {
			linked++
		}
	}
	if c.Master == "" && names.activeActive() && linked < len(names.link.Masters) {
		return false
	}
	return linked > 0 && !sighting.At.Before(c.retry)
}
