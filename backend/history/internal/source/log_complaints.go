package source

import (
	"cmp"
	"slices"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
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

var codes = map[saltlog.Kind]link.Code{
	saltlog.KeyPending:       link.CodeKeyPending,
	saltlog.KeyRejected:      link.CodeKeyRejected,
	saltlog.MasterKeyChanged: link.CodeMasterKeyMismatch,
	saltlog.SigningMismatch:  link.CodeSigningMismatch,
	saltlog.ProtocolRefused:  link.CodeVersionMismatch,
	saltlog.DNSFailure:       link.CodeDNSFailure,
	saltlog.NoMasterLeft:     link.CodeExitsOnMasterLoss,
}

func (w *writer) complain(e saltlog.Entry) {
	w.refused(e)
	if w.start != nil && w.start.Held.Before(e.At) && w.neverLinked() {
		w.start.Held = e.At
	}
	c := complaint{count: 1, retry: e.At.Add(e.Wait)}
	code := cmp.Or(codes[e.Kind], link.CodeMasterUnreachable)
	c.Complaint = link.Complaint{Code: code, At: e.At, Master: e.Master, PID: e.PID, Line: e.Line()}
	switch l := w.lossOf(""); {
	case c.Code == link.CodeExitsOnMasterLoss && l == nil:
		c.Code = link.CodeNotConnected
	case c.Code == link.CodeMasterUnreachable && l != nil && l.move.Cause == "" &&
		Within(l.move.Left, e.At, time.Second):
		l.move.Cause = link.CauseClosedStream
	case c.Code == link.CodeMasterKeyMismatch && w.justSaid(link.CodeSigningMismatch, e.At):
		// Salt follows every failed check of the master's key with the same general line.
		return
	}
	same := func(old complaint) bool { return old.Code == c.Code && old.Master == c.Master }
	if index := slices.IndexFunc(w.complaints, same); index >= 0 {
		c.count += w.complaints[index].count
		w.complaints = slices.Delete(w.complaints, index, index+1)
	}
	w.complaints = append(list.Last(w.complaints, maxListed), c)
}

func (w *writer) justSaid(code link.Code, at time.Time) bool {
	return slices.ContainsFunc(w.complaints, func(c complaint) bool {
		return c.Code == code && Within(c.At, at, time.Second)
	})
}

// clearComplaints drops what a good connection refutes. An empty master is one that the log does not name.
func (w *writer) clearComplaints(master string) {
	w.complaints = slices.DeleteFunc(w.complaints, func(c complaint) bool {
		return c.Master == "" || c.Master == master || c.Code == link.CodeMasterUnreachable ||
			master == "" && w.first == ""
	})
}

// withPID finds the writer with the pid, or the one that stands for all in a log with no pids.
func (r *reader) withPID(pid int) *writer {
	for _, w := range slices.Backward(r.writers) {
		if pid != 0 && (w.pid == pid || w.pid == 0) {
			return w
		}
	}
	return nil
}

func (r *reader) lastDaemon() *writer {
	var daemon *writer
	for _, w := range r.writers {
		insists := slices.ContainsFunc(w.complaints, func(c complaint) bool {
			return c.count >= persistence || c.Code == link.CodeKeyRejected
		})
		if w.daemon || len(w.complaints) > 0 && (daemon == nil || !daemon.daemon || daemon.stop != nil || insists) {
			daemon = w
		}
	}
	return daemon
}

// LastComplaints returns the errors with which a log from elsewhere ends.
func (r *reader) LastComplaints() []link.Complaint {
	w := r.lastDaemon()
	if w == nil {
		return nil
	}
	var standing []link.Complaint
	for _, c := range w.complaints {
		if c.Code != link.CodeMasterUnreachable || len(w.losses) > 0 || len(w.stays) == 0 {
			standing = append(standing, c.Complaint)
		}
	}
	return standing
}

// Complaints returns the daemon's errors that neither its log nor the latest look at it refutes.
func (r *reader) Complaints(sighting Sighting, masters Masters) []link.Complaint {
	w := r.withPID(sighting.PID)
	if sighting.PID == 0 {
		w = r.lastDaemon()
	}
	if w == nil {
		return nil
	}
	var standing []link.Complaint
	for _, c := range w.complaints {
		switch {
		case c.Code == link.CodeMasterUnreachable:
			// A daemon that ends this way says nothing more than that it cannot connect.
			gone := sighting.DaemonKnown && sighting.PID == 0
			if gone && w.stop == nil && masters.ActiveActive() && c.At.Equal(w.lastAt) {
				c.Code = link.CodeExitsOnMasterLoss
				standing = append(standing, c.Complaint)
			}
		case !c.At.IsZero() && c.At.Before(sighting.Started.Add(-Slack)):
		case !refutes(sighting, c, masters):
			standing = append(standing, c.Complaint)
		}
	}
	return standing
}

// refutes tells whether a link came after the complaint. A pending key cannot have been accepted before its retry.
func refutes(sighting Sighting, c complaint, masters Masters) bool {
	linked := 0
	for _, l := range sighting.Links {
		if !l.Dead && (c.Master == "" || l.Master == masters.Name(c.Master)) {
			linked++
		}
	}
	if c.Master == "" && masters.ActiveActive() && linked < len(masters.Config.Masters) {
		return false
	}
	return linked > 0 && !sighting.At.Before(c.retry)
}
