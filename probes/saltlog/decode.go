package saltlog

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// headSize is how much of a file's start tells how it is packed, and tells it from the other files of the same log.
	headSize = 256
	// peekSize is how far into a file its first time is looked for.
	peekSize = 32 << 10
)

// decode unpacks r and turns it into UTF-8, by what it holds and not by its name.
func decode(r io.Reader) (*bufio.Reader, error) {
	unpacked, err := unpack(bufio.NewReaderSize(r, peekSize))
	if err != nil {
		return nil, err
	}
	return bufio.NewReaderSize(transform.NewReader(unpacked, unicode.BOMOverride(transform.Nop)), peekSize), nil
}

func unpack(r *bufio.Reader) (io.Reader, error) {
	head, err := r.Peek(headSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(r)
	case bytes.HasPrefix(head, []byte("BZh")) && len(head) > 10 && string(head[4:10]) == "1AY&SY":
		return bzip2.NewReader(r), nil
	case bytes.HasPrefix(head, []byte("\xfd7zXZ")):
		return xz.NewReader(r)
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		// With one decoder it starts no goroutine, and so need not be closed.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, errors.New("it is a zip archive: unpack it first")
	default:
		return r, nil
	}
}

// typeset pairs what mail, browsers and word processors put into pasted text with what it stands for.
var typeset = [...][2]string{
	{"\u00a0", " "}, {"\u202f", " "}, {"\u200b", ""}, {"\u2018", "'"}, {"\u2019", "'"}, {"\u2011", "-"},
	{"\u201c", `"`}, {"\u201d", `"`},
}

// isTypeset is a quick test that may say yes too often.
func isTypeset(text []byte) bool {
	return bytes.Contains(text, []byte("\u00a0")) || bytes.Contains(text, []byte("\xe2\x80"))
}

// plain returns a copy of the text as it was before it was typeset.
func plain(text []byte) []byte {
	for _, pair := range typeset {
		text = bytes.ReplaceAll(text, []byte(pair[0]), []byte(pair[1]))
	}
	return text
}
