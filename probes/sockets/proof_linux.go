package sockets

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// leastIdle is the shortest TCP_KEEPIDLE. What the peer has sent since then is proof enough.
	leastIdle = time.Second
	// probeGap is more than the 500 ms in which a Linux peer answers only one keepalive probe.
	probeGap = 600 * time.Millisecond
	// timerTime is the longest that a socket's options stay changed. The kernel's timer needs one tick.
	timerTime = 100 * time.Millisecond
	// answerTime is how much of that is spent waiting for the answer.
	answerTime = 25 * time.Millisecond
	// repeatTime is how long a peer sends unacknowledged data again at least once a minute.
	repeatTime = 2 * time.Minute
)

// Prove waits until the peer of another process's socket shows that it still hears it. For an idle socket it has the
// kernel send a keepalive probe, and puts the socket's options back.
//
// One probe may be lost, so it sends another, but only when reachable says that the peer's host answers. Whatever the
// number of callers, at most Unheard are ever unanswered, and always fewer than end the connection.
func Prove(ctx context.Context, socket Socket, reachable func(context.Context) bool) Proof {
	var proof Proof
	start := time.Now()
	probes, probedAt, countsFrom := uint8(0), start, start.Add(-leastIdle)
	for before := (socketState{}); ; pause(ctx, min(time.Millisecond+time.Since(start)/8, answerTime)) {
		state, err := borrow(socket, stateOf)
		switch {
		case before.State == 0 && state.mayHaveRepeated(socket.Health):
			countsFrom = start
		case state.repeatedSince(before):
			proof.Missed, countsFrom = proof.Missed+uint32(probes)+1, time.Now().Add(leastIdle/2)
		}
		if before = state; state.Probes != probes {
			probes, probedAt = state.Probes, time.Now()
		}
		unanswered, waited := uint32(max(state.Probes, state.Retransmits)), time.Since(probedAt) >= probeGap
		switch {
		case err != nil:
			return Proof{Problem: explain(err)}
		case unanswered == 0 && state.silence() < time.Since(countsFrom):
			return Proof{}
		case ctx.Err() != nil:
			return proof
		case state.count < 2:
			return Proof{Problem: "with tcp_keepalive_cnt 1, one lost probe would end the connection"}
		}
		// With data under way the kernel retransmits, and sends no probe.
		last := unanswered+proof.Missed >= Unheard || state.spent()
		if !last && state.Unacked > 0 || unanswered > 0 && !waited {
			continue
		}
		if unanswered > 0 || last {
			if proof.Silent, probedAt = reachable(ctx), time.Now(); !proof.Silent {
				continue
			}
		}
		if last {
			return proof
		}
		if _, err := borrow(socket, func(fd int) (socketState, error) { return sendProbe(fd, probes) }); err != nil {
			return Proof{Problem: explain(err)}
		}
	}
}

func pause(ctx context.Context, span time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(span):
	}
}

func explain(err error) string {
	switch {
	case errors.Is(err, unix.ENOSYS):
		return "that needs Linux 5.6"
	case errors.Is(err, unix.EPERM), errors.Is(err, unix.EACCES):
		return "that needs the right to trace the daemon"
	case errors.Is(err, unix.EBADF), errors.Is(err, unix.ESRCH), errors.Is(err, unix.ENOTCONN):
		return errGone.Error()
	default:
		return err.Error()
	}
}

// socketState is the kernel's view of a socket, with its keepalive options.
type socketState struct {
	unix.TCPInfo
	on, idle, count int
}

func stateOf(fd int) (state socketState, err error) {
	var errs [4]error
	var info *unix.TCPInfo
	info, errs[0] = unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	state.TCPInfo = *info
	state.on, errs[1] = unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE)
	state.idle, errs[2] = unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPIDLE)
	state.count, errs[3] = unix.GetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPCNT)
	return state, errors.Join(errs[:]...)
}

func (s socketState) silence() time.Duration {
	return time.Duration(min(s.Last_data_recv, s.Last_ack_recv)) * time.Millisecond
}

// repeatedSince tells that the peer has sent the same data again, and so has not heard this end.
// The kernel takes that for an answer.
func (s socketState) repeatedSince(before socketState) bool {
	return before.State != 0 && s.Data_segs_in > before.Data_segs_in && s.Bytes_received == before.Bytes_received
}

// mayHaveRepeated tells that the last thing heard may be old data sent again, and no answer.
// An answer to a probe shows in the keepalive timer, which sendProbe starts anew as the answer comes.
func (s socketState) mayHaveRepeated(health *Health) bool {
	data := time.Duration(s.Last_data_recv) * time.Millisecond
	answered := health != nil && health.LastHeard < leastIdle &&
		(health.NextProbe+health.LastHeard-time.Duration(s.idle)*time.Second).Abs() < answerTime
	heardSinceData := s.Last_data_sent < s.Last_data_recv+uint32(answerTime.Milliseconds())
	return data >= leastIdle && data < repeatTime && !heardSinceData && !answered
}

// spent tells that no further probe may be sent. The last of the count is left to the kernel.
func (s socketState) spent() bool { return int(s.Probes) >= min(Unheard, s.count-1) }

// sendProbe sends one probe, unless another caller has just done so or is doing so.
func sendProbe(fd int, unanswered uint8) (state socketState, err error) {
	// Without the lock, another saltlink could read the changed options, and put those back.
	if err := unix.FcntlFlock(uintptr(fd), unix.F_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); err != nil {
		if errors.Is(err, unix.EAGAIN) {
			err = nil
		}
		return state, err
	}
	if state, err = stateOf(fd); err != nil || state.Probes != unanswered || state.silence() < leastIdle {
		return state, err
	}
	setIdle := func(seconds int) error { return unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_KEEPIDLE, seconds) }
	// Writing the option starts the timer anew. So the old value is enough for a socket that is past it.
	// For any other this shows that the old value can be put back.
	if err := setIdle(state.idle); err != nil {
		return state, err
	}
	if state.on == 0 || state.silence() < time.Duration(state.idle)*time.Second {
		defer func() {
			err = errors.Join(err, unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, state.on),
				setIdle(state.idle))
		}()
		err = errors.Join(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_KEEPALIVE, 1), setIdle(1))
	}
	for end := time.Now().Add(timerTime); err == nil && time.Now().Before(end); time.Sleep(time.Millisecond / 2) {
		var now socketState
		if now, err = stateOf(fd); now.silence() < leastIdle {
			break
		} else if now.Probes != state.Probes && time.Until(end) > answerTime {
			end = time.Now().Add(answerTime)
		}
	}
	return state, err
}
