package remote

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf16"
	"unicode/utf8"
)

// Everything that counts is one line of ASCII: the marker, a word, and the rest.
// Any other line is noise, from a profile or a crash. Lines of ASCII also come through a Windows shell unharmed.
const (
	marker    = "@saltlink:"
	wordHello = "hello"
	wordFrame = "frame"
)

// maxFrame bounds a line in either direction.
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
