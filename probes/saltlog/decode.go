package saltlog

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	// headSize is how much of a file's start tells its encoding, and tells it from the other files of the same log.
	headSize = 256
	// peekSize is how far into a file its first time is looked for.
	peekSize = 32 << 10
)

// decode unpacks r and turns it into UTF-8, by what it holds and not by its name.
func decode(r io.Reader) (*bufio.Reader, error) {
	text := bufio.NewReaderSize(r, peekSize)
	head, err := peek(text, headSize)
	switch {
	case err != nil:
		return nil, err
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		unpacked, err := gzip.NewReader(text)
		if err != nil {
			return nil, err
		}
		text = bufio.NewReaderSize(unpacked, peekSize)
	case bytes.HasPrefix(head, []byte("BZh")) && len(head) > 10 && string(head[4:10]) == "1AY&SY":
		text = bufio.NewReaderSize(bzip2.NewReader(text), peekSize)
	case bytes.HasPrefix(head, []byte("\xfd7zXZ")), bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")), bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return nil, errors.New("it is packed with xz, zstd or zip: unpack it first")
	}
	head, _ = text.Peek(headSize)
	if wide := wideEncoding(head); wide != nil {
		text = bufio.NewReaderSize(wide.NewDecoder().Reader(text), peekSize)
	}
	return text, nil
}

func peek(r *bufio.Reader, size int) ([]byte, error) {
	head, err := r.Peek(size)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// wideEncoding makes out UTF-16 and UTF-32: by the byte order mark, or by the NUL in every other byte.
func wideEncoding(head []byte) encoding.Encoding {
	var nuls [2]int
	for i, c := range head {
		if c == 0 {
			nuls[i%2]++
		}
	}
	switch most := len(head) * 3 / 8; {
	case bytes.HasPrefix(head, []byte("\xff\xfe\x00\x00")):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case nuls[1] > most && nuls[0] < most/4, bytes.HasPrefix(head, []byte("\xff\xfe")) && nuls[1] > nuls[0]:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case nuls[0] > most && nuls[1] < most/4, bytes.HasPrefix(head, []byte("\xfe\xff")) && nuls[0] > nuls[1]:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	default:
		return nil
	}
}

// typeset pairs what mail, browsers and word processors put into pasted text with what it stands for.
var typeset = [...][2]string{{"\u00a0", " "}, {"\u202f", " "}, {"\u200b", ""}, {"\u2018", "'"}, {"\u2019", "'"}, {"\u2011", "-"}}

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
