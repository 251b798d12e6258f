// Package remote is the minions of other machines, reached through the system's ssh.
//
// The client starts a shell there, finds or uploads a saltlink that speaks its protocol, and has the shell run it.
// From then on both sides exchange frames over standard input and output.
package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"saltlink/backend/internal/dispatch"
	"saltlink/backend/link"
	"saltlink/backend/masterview"
)

// Protocol names what this build speaks. Its number changes when a build that speaks the old one would misunderstand
// the new.
const Protocol = "saltlink protocol 1"

// FarCommand is the hidden command that serves the protocol. With --protocol it prints Protocol and ends.
const FarCommand = "far-side"

// The calls that keep a session going.
const (
	opOpen dispatch.Op = "open"
	// opCancel ends the call with the same id.
	opCancel dispatch.Op = "cancel"
	// opBeat shows that the client is there, and is answered in kind.
	opBeat dispatch.Op = "beat"
)

// call is a frame from the client.
type call struct {
	ID uint64 `json:"id,omitempty"`
	dispatch.Question
	dispatch.Order
	// Minion is a place in the list that the open call returned.
	Minion   int                 `json:"minion,omitempty"`
	Setup    Setup               `json:"setup,omitzero"`
	OfMaster masterview.Question `json:"of_master,omitzero"`
}

// Setup is the first call of a session. What the operator typed travels here, and never through a shell.
type Setup struct {
	ConfigDirs []string `json:"config_dirs,omitempty"`
	// Master opens the host's master, and not its minions.
	Master bool `json:"master,omitempty"`
	// Root is set in a container, and is where its host sees its files.
	Root     string `json:"root,omitempty"`
	StateDir string `json:"state_dir,omitempty"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Silence is how long the far side goes on without a frame from its client.
	Silence time.Duration `json:"silence_ns,omitempty"`
}

// reply is a frame from the far side. A call gets any number, of which the last is Done.
type reply struct {
	ID    uint64 `json:"id,omitempty"`
	Done  bool   `json:"done,omitempty"`
	Error string `json:"error,omitempty"`

	ConfigDirs []string     `json:"config_dirs,omitempty"`
	Update     *link.Update `json:"update,omitempty"`
	Step       *link.Step   `json:"step,omitempty"`
	// Accepted is a page of the minions of a View, which comes last.
	Accepted []masterview.Minion `json:"accepted,omitempty"`
	View     *masterview.View    `json:"view,omitempty"`
	// Its History comes in pages, whose lists add up.
	dispatch.Answer
}

// Everything that counts is one line of ASCII: the marker, a word, and the rest.
// Any other line is noise, from a profile or a crash. Lines of ASCII also come through a Windows shell unharmed.
const (
	marker    = "@saltlink:"
	wordHello = "hello"
	wordFrame = "frame"
)

const maxFrame = 4 << 20

var errFrameSize = fmt.Errorf("a frame is larger than the limit of %d MB", maxFrame>>20)

type reader struct {
	lines *bufio.Scanner
	noise func(string)
}

func newReader(stream io.Reader, noise func(string)) *reader {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxFrame)
	return &reader{lines, noise}
}

// next returns the next marked line, which is good until the next call.
// Noise may stand before the marker on the same line.
func (r *reader) next() (word string, rest []byte, err error) {
	for r.lines.Scan() {
		noise, marked, found := bytes.Cut(r.lines.Bytes(), []byte(marker))
		if len(noise) > 0 {
			r.noise(string(noise))
		}
		if found {
			first, rest, _ := bytes.Cut(bytes.TrimSpace(marked), []byte(" "))
			return string(first), rest, nil
		}
	}
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return "", nil, errFrameSize
	}
	return "", nil, cmp.Or(r.lines.Err(), io.EOF)
}

var errGarbled = errors.New("a frame is garbled")

func readFrame[T call | reply](r *reader) (frame T, size int, err error) {
	for {
		word, rest, err := r.next()
		if err != nil {
			return frame, 0, err
		}
		if word != wordFrame {
			continue
		}
		if err := json.Unmarshal(rest, &frame); err != nil {
			return frame, 0, fmt.Errorf("%w: %w", errGarbled, err)
		}
		return frame, len(rest), nil
	}
}

func encodeFrame[T call | reply](frame T) ([]byte, error) {
	text, err := json.Marshal(frame)
	if err != nil {
		return nil, err
	}
	line := append(make([]byte, 0, len(text)+len(marker)+len(wordFrame)+2), marker+wordFrame+" "...)
	for _, r := range string(text) {
		if r < utf8.RuneSelf {
			line = append(line, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	if len(line)+len("\r\n") > maxFrame {
		return nil, errFrameSize
	}
	return append(line, '\n'), nil
}
