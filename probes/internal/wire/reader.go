// Package wire holds what the bus and master probes share: a streaming msgpack reader and socket errors.
package wire

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// maxKey is the longest map key that is read; the entry of a longer one is skipped.
const maxKey = 512

// The errors of a Reader, besides those of its source.
var (
	ErrTooLarge  = errors.New("the message is larger than its limit")
	ErrMalformed = errors.New("the message is not msgpack")
)

// Reader picks values out of a msgpack stream and skips the rest in constant memory, however large or deeply nested.
// The library's decoder cannot serve: it buffers what it skips. After the first error every call does nothing.
type Reader struct {
	src  *bufio.Reader
	left int64
	err  error
}

func NewReader(src *bufio.Reader, limit int64) *Reader { return &Reader{src: src, left: limit} }

func FromBytes(b []byte) *Reader {
	return NewReader(bufio.NewReader(bytes.NewReader(b)), int64(len(b)))
}

func (r *Reader) Err() error { return r.err }

// Value reads the next value. Containers, and text longer than maxText, are skipped and come back as Other.
func (r *Reader) Value(maxText int) Value { return r.Either(maxText, func(string) {}) }

// Text reads the next value if it is str or bin of at most maxText bytes. Anything else is skipped and gives "".
func (r *Reader) Text(maxText int) string { return r.Value(maxText).Text }

// Map calls field for each text key of the next value, and reports whether that was a map.
// What field leaves unread is skipped.
func (r *Reader) Map(field func(key string)) bool { return r.Either(0, field).Kind == Map }

// Either is Map for a map and Value for anything else.
func (r *Reader) Either(maxText int, field func(key string)) Value {
	h := r.head()
	switch {
	case h.Kind == Map:
		r.entries(h.items/2, field)
	case h.Kind == Text && h.size <= int64(maxText):
		h.Text = string(r.take(h.size))
	case h.Kind == Text || h.Kind == Other:
		r.skip(h)
		h.Kind = Other
	}
	if r.err != nil {
		return Value{}
	}
	return h.Value
}

// Within hands read the bytes of the next value if it is str or bin, and skips what read leaves.
// Nonsense inside the value does not spoil r.
func (r *Reader) Within(read func(*Reader)) {
	h := r.head()
	if h.Kind != Text {
		r.skip(h)
		return
	}
	if r.spend(h.size) {
		inner := NewReader(r.src, h.size)
		read(inner)
		if inner.err != nil && !errors.Is(inner.err, ErrTooLarge) && !errors.Is(inner.err, ErrMalformed) {
			r.err = inner.err
			return
		}
		r.drop(inner.left)
	}
}

// Until consumes raw bytes up to and including sep, and returns those before it,
// if sep lies within the next window bytes.
func (r *Reader) Until(sep string, window int) (string, bool) {
	// A short read fails again, and is recorded, at the next step.
	ahead, _ := r.src.Peek(int(min(int64(window), r.left)))
	before, _, found := bytes.Cut(ahead, []byte(sep))
	if r.err != nil || !found {
		return "", false
	}
	text := string(before)
	r.take(int64(len(text) + len(sep)))
	return text, r.err == nil
}

// Rest consumes all that is left, unless that is more than most bytes.
func (r *Reader) Rest(most int64) []byte {
	if r.left > most {
		return nil
	}
	return r.take(r.left)
}

func (r *Reader) entries(n int64, field func(key string)) {
	for ; n > 0 && r.err == nil; n-- {
		key := r.head()
		named := key.Kind == Text && key.size <= maxKey
		if named {
			key.Text = string(r.take(key.size))
		} else {
			r.skip(key)
		}
		before := r.left
		if named && r.err == nil {
			field(key.Text)
		}
		if r.left == before {
			r.skip(r.head())
		}
	}
}

// skip passes over the rest of a value. It counts the values still owed instead of recursing.
func (r *Reader) skip(h head) {
	for owed := int64(0); r.spend(h.size); h = r.head() {
		r.drop(h.size)
		if owed += h.items; owed == 0 {
			return
		}
		if owed > r.left {
			r.err = ErrTooLarge
		}
		owed--
	}
}

func (r *Reader) spend(n int64) bool {
	if r.err == nil && n > r.left {
		r.err = ErrTooLarge
	}
	if r.err == nil {
		r.left -= n
	}
	return r.err == nil
}

func (r *Reader) take(n int64) []byte {
	if !r.spend(n) {
		return nil
	}
	b := make([]byte, n)
	_, r.err = io.ReadFull(r.src, b)
	return b
}

func (r *Reader) drop(n int64) {
	for n > 0 && r.err == nil {
		var dropped int
		dropped, r.err = r.src.Discard(int(min(n, math.MaxInt32)))
		n -= int64(dropped)
	}
}

type Kind int

// The kinds. Text is str or bin, since Salt sends binary as either.
const (
	Other Kind = iota
	Nil
	Bool
	Number
	Text
	Map
)

// Value is a scalar, or the kind of something that was not kept.
type Value struct {
	Kind   Kind
	Bool   bool
	Number float64
	Text   string
}

// head is the start of a value: size raw bytes or items further values follow it.
type head struct {
	Value
	size, items int64
}

func (r *Reader) head() head {
	c := byte(r.unsigned(1))
	switch {
	case r.err != nil:
		return head{}
	case msgpcode.IsFixedNum(c):
		return number(float64(int8(c)))
	case msgpcode.IsFixedMap(c):
		return head{Value: Value{Kind: Map}, items: 2 * int64(c&msgpcode.FixedMapMask)}
	case msgpcode.IsFixedArray(c):
		return head{items: int64(c & msgpcode.FixedArrayMask)}
	case msgpcode.IsFixedString(c):
		return text(int64(c & msgpcode.FixedStrMask))
	case msgpcode.IsFixedExt(c):
		return head{size: 1 + 1<<(c-msgpcode.FixExt1)}
	case c >= msgpcode.Float && c <= msgpcode.Int64:
		return number(r.number(c))
	}
	return r.sized(c)
}

// sized reads the heads whose code is followed by a length, and the three constants.
func (r *Reader) sized(c byte) head {
	switch c {
	case msgpcode.Nil:
		return head{Value: Value{Kind: Nil}}
	case msgpcode.False, msgpcode.True:
		return head{Value: Value{Kind: Bool, Bool: c == msgpcode.True}}
	case msgpcode.Bin8, msgpcode.Bin16, msgpcode.Bin32:
		return text(r.length(1 << (c - msgpcode.Bin8)))
	case msgpcode.Str8, msgpcode.Str16, msgpcode.Str32:
		return text(r.length(1 << (c - msgpcode.Str8)))
	case msgpcode.Ext8, msgpcode.Ext16, msgpcode.Ext32:
		return head{size: 1 + r.length(1<<(c-msgpcode.Ext8))}
	case msgpcode.Array16, msgpcode.Array32:
		return head{items: r.length(2 << (c - msgpcode.Array16))}
	case msgpcode.Map16, msgpcode.Map32:
		return head{Value: Value{Kind: Map}, items: 2 * r.length(2<<(c-msgpcode.Map16))}
	}
	r.err = ErrMalformed
	return head{}
}

func (r *Reader) number(c byte) float64 {
	switch {
	case c == msgpcode.Float:
		return float64(math.Float32frombits(uint32(r.unsigned(4))))
	case c == msgpcode.Double:
		return math.Float64frombits(r.unsigned(8))
	case c <= msgpcode.Uint64:
		return float64(r.unsigned(1 << (c - msgpcode.Uint8)))
	}
	width := 1 << (c - msgpcode.Int8)
	unused := 64 - 8*width
	return float64(int64(r.unsigned(width)<<unused) >> unused)
}

func (r *Reader) length(width int) int64 { return int64(r.unsigned(width)) }

func (r *Reader) unsigned(width int) (n uint64) {
	for ; width > 0 && r.spend(1); width-- {
		var b byte
		b, r.err = r.src.ReadByte()
		n = n<<8 | uint64(b)
	}
	return n
}

// number drops NaN and the infinities, which JSON could not carry.
func number(n float64) head {
	if math.IsNaN(n) || math.IsInf(n, 0) {
		return head{}
	}
	return head{Value: Value{Kind: Number, Number: n}}
}

func text(size int64) head { return head{Value: Value{Kind: Text}, size: size} }
