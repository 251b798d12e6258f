package viasalt

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"saltlink/backend/internal/dispatch"
)

// Command is the hidden command of saltlink that a job runs, and that calls ServeJob.
const Command = "salt-job"

const (
	// prefix holds the protocol's version, and keeps Salt from reading a message as YAML.
	prefix = "saltlink.1."
	// maxPacked stays below Salt's max_event_size of 1 MiB, beyond which it blanks a return.
	maxPacked   = 768 << 10
	maxUnpacked = 16 << 20
)

var errTooLarge = errors.New("the message is too large")

// The calls that deliver a dispatch.Apply, which only starts an order; and Salt's own.
const (
	// opOutcome asks what became of an order, and withdraws it if it never arrived.
	opOutcome dispatch.Op = "outcome"
	// opPing is Salt's own test.ping, which needs no saltlink.
	opPing dispatch.Op = "ping"
	// opWork goes from the job to the process that outlives it.
	opWork dispatch.Op = "work"
)

// call is the input of one job. Every minion of the job gets the same, and picks out its own order.
type call struct {
	dispatch.Question
	StateDir string     `json:"state_dir,omitempty"`
	ReadOnly bool       `json:"read_only,omitempty"`
	Orders   []order    `json:"orders,omitempty"`
	Work     assignment `json:"work,omitzero"`
}

// order is one action on one minion. Its token is honoured once.
type order struct {
	dispatch.Order
	Token string `json:"token"`
	Who   string `json:"who"`
	// Expires is by the minion's own clock. It stops a job that lay in a frozen minion's queue.
	Expires time.Time `json:"expires"`
}

type reply struct {
	// ID is the minion that saltlink found itself running under, and Now is its clock.
	ID      string    `json:"id,omitempty"`
	Now     time.Time `json:"now"`
	Problem string    `json:"problem,omitempty"`
	dispatch.Answer

	// Token names the order that this is about. Result is nil while that runs.
	Token string `json:"token,omitempty"`
	// WillSend tells that the outcome will come to the master's bus unasked.
	WillSend bool `json:"will_send,omitempty"`
}

// pack makes one word that no shell, YAML reader or code page changes.
func pack[T call | reply](message T) (string, error) {
	plain, err := json.Marshal(message)
	if err != nil {
		return "", err
	}
	var squeezed bytes.Buffer
	writer := gzip.NewWriter(&squeezed)
	_, _ = writer.Write(plain) // A buffer takes everything.
	_ = writer.Close()
	word := prefix + base64.RawURLEncoding.EncodeToString(squeezed.Bytes())
	if len(word) > maxPacked || len(plain) > maxUnpacked {
		return "", errTooLarge
	}
	return word, nil
}

// unpack reads the last word of the text, so that a wrapper script may talk first.
func unpack[T call | reply](text string) (message T, err error) {
	text = strings.TrimSpace(text)
	encoded, ours := strings.CutPrefix(text[strings.LastIndexByte(text, '\n')+1:], prefix)
	switch {
	case !ours:
		return message, errors.New("it is not in this version's protocol")
	case len(encoded) > maxPacked:
		return message, errTooLarge
	}
	reader, err := gzip.NewReader(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(encoded)))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(reader, maxUnpacked)).Decode(&message)
	}
	if err != nil {
		return message, fmt.Errorf("it is damaged or too large: %w", err)
	}
	return message, nil
}
