package bus

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"saltlink/probes/internal/wire"
	"saltlink/probes/release"
)

// framing says whether a length precedes each message. Releases differ, and so may the two directions of one bus.
type framing int32

const (
	unknownFraming framing = iota
	bare
	prefixed
)

const (
	bareStart   = 0x82 // a map of two entries, head and body
	tagEnd      = "\n\n"
	maxTag      = 1024
	maxName     = 512
	maxOutcome  = 16 << 10
	maxJobs     = 256
	markerField = "saltlink" // carries a nonce in what we send, so that the echo can be told from Salt's own events
	tokenField  = "_ipc_token"

	tagMarker       = "saltlink/marker" // means nothing to Salt
	tagListRequest  = "manage_schedule"
	tagList         = "/salt/minion/minion_schedule_list_complete"
	tagRequest      = "__master_req_channel_payload/"
	tagReturn       = "__master_req_channel_return/"
	tagScheduled    = "__schedule_return"
	tagConnected    = "__master_connected"
	tagDisconnected = "__master_disconnected"
	tagFailback     = "__master_failback"
)

// message is all that is ever decoded of an event. For most tags that is nothing.
type message struct {
	event    Event
	nonce    string    // of one of our own events
	schedule *Schedule // a listing
	listing  []byte    // the same as it came, unless it is too large
	job      *Return
	returned string // the id of a round trip
	timedOut bool   // that round trip failed
}

func knownFraming(traits release.Traits) framing {
	switch {
	case traits.Has(release.ReadsBareFrames):
		return bare
	case traits.Has(release.ReadsLengthFrames):
		return prefixed
	}
	return unknownFraming
}

func (f framing) encode(tag string, data wire.Fields) []byte {
	frame := append([]byte{bareStart}, wire.Pack(wire.Fields{"head": wire.Fields{}})[1:]...)
	frame = append(frame, wire.Pack(wire.Fields{"body": append([]byte(tag+tagEnd), wire.Pack(data)...)})[1:]...)
	if f == prefixed {
		return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
	}
	return frame
}

// readMessage consumes one frame of any size in constant memory.
func readMessage(src *bufio.Reader) (m message, f framing, err error) {
	start, err := src.Peek(4)
	if err != nil {
		return m, f, err
	}
	f, limit := bare, int64(math.MaxInt64)
	if start[0] != bareStart {
		f, limit = prefixed, int64(binary.BigEndian.Uint32(start))
		_, _ = src.Discard(4) // These bytes are buffered.
	}
	r := wire.NewReader(src, limit)
	isMap := r.Map(func(key string) {
		if key == "body" {
			r.Within(func(body *wire.Reader) { m = readBody(body) })
		}
	})
	if r.Err() == nil && !isMap {
		return m, f, fmt.Errorf("not a Salt event: %w", wire.ErrMalformed)
	}
	return m, f, r.Err()
}

func readBody(r *wire.Reader) (m message) {
	tag, _ := r.Until(tagEnd, maxTag)
	switch {
	case tag == tagList:
		listing := r
		if m.listing = r.Rest(maxListing); m.listing != nil {
			listing = wire.FromBytes(m.listing)
		}
		if m.schedule = readSchedule(listing); listing.Err() != nil {
			return message{}
		}
	case strings.HasPrefix(tag, tagRequest), tag == tagScheduled:
		m.job = readReturn(r, tag)
	case strings.HasPrefix(tag, tagReturn):
		m.returned = strings.TrimPrefix(tag, tagReturn)
		r.Map(func(key string) { m.timedOut = m.timedOut || key == "error" })
	case tag == tagMarker, tag == tagListRequest:
		m.nonce = readEvent(r, new(Event))
	case startedMinion(tag) != "":
		m.event = Event{Kind: Start, ID: startedMinion(tag)}
	case kindOf(tag) != "":
		m.event.Kind = kindOf(tag)
		m.nonce = readEvent(r, &m.event)
	}
	if r.Err() != nil {
		return message{}
	}
	return m
}

func kindOf(tag string) Kind {
	switch {
	case tag == "salt/auth": // Exactly: salt/auth/creds holds session keys.
		return Auth
	case tag == OutcomeTag:
		return Outcome
	case strings.HasPrefix(tag, tagConnected): // The minion, too, matches these by prefix.
		return Connected
	case strings.HasPrefix(tag, tagDisconnected):
		return Disconnected
	case strings.HasPrefix(tag, tagFailback):
		return Failback
	}
	return ""
}

func startedMinion(tag string) string {
	rest, isMinion := strings.CutPrefix(tag, "salt/minion/")
	id, isStart := strings.CutSuffix(rest, "/start")
	if !isMinion || !isStart || strings.Contains(id, "/") {
		return ""
	}
	return id
}

func readEvent(r *wire.Reader, e *Event) (nonce string) {
	r.Map(func(key string) {
		switch key {
		case "master":
			e.Master = r.Text(maxName)
		case "id":
			e.ID = r.Text(maxName)
		case "act":
			e.Act = r.Text(maxName)
		case "data":
			if e.Kind == Outcome {
				e.Text = r.Text(maxOutcome)
			}
		case markerField:
			nonce = r.Text(maxName)
		}
	})
	e.Own = nonce != ""
	return nonce
}
