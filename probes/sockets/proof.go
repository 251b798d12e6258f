package sockets

// Unheard is how many retransmits or keepalive probes in a row mean a dropped connection, and not lost packets.
const Unheard = 4

// Proof is the outcome of Prove. An answer is not in it: that shows in the socket's health.
type Proof struct {
	// Silent tells that the socket got no answer although its peer's host could be reached.
	Silent bool `json:"silent,omitempty"`
	// Missed counts what the socket's health no longer shows: data that the peer sent again, and the probes before it.
	Missed uint32 `json:"missed,omitempty"`
	// Problem says why no probe could be sent.
	Problem string `json:"problem,omitempty"`
}
