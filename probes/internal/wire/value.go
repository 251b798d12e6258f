package wire

import (
	"math"

	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// Kind is the type of a Value.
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
