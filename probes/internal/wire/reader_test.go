package wire

import (
	"bytes"
	"errors"
	"testing"

	"github.com/vmihailenco/msgpack/v5"
	"pgregory.net/rapid"
)

func anyValue(depth int) *rapid.Generator[any] {
	kinds := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.Int64().AsAny(), rapid.Uint16().AsAny(),
		rapid.Float32().AsAny(),
		rapid.Float64().AsAny(), rapid.StringN(0, 300, -1).AsAny(), rapid.SliceOf(rapid.Byte()).AsAny(),
	}
	if depth > 0 {
		kinds = append(kinds, rapid.SliceOfN(anyValue(depth-1), 0, 20).AsAny(),
			rapid.MapOfN(rapid.String(), anyValue(depth-1), 0, 20).AsAny())
	}
	return rapid.OneOf(kinds...)
}

func TestSkipsWhateverTheLibraryWrites(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var b bytes.Buffer
		enc := msgpack.NewEncoder(&b)
		enc.UseCompactInts(true)
		n := rapid.Int32().Draw(t, "n")
		if err := enc.EncodeMulti(anyValue(2).Draw(t, "skipped"), n); err != nil {
			t.Fatal(err)
		}
		r := FromBytes(b.Bytes())
		r.Value(0)
		if got := r.Value(0); got.Number != float64(n) || r.Err() != nil {
			t.Fatalf("read %+v, %v after the skipped value", got, r.Err())
		}
	})
}

func TestSkipsExtensionsAndDeepNesting(t *testing.T) {
	for _, skipped := range []string{
		"\xd4\x01a", "\xd8\x010123456789abcdef", "\xc7\x03\x4eabc", string(bytes.Repeat([]byte{0x91}, 1<<20)) + "\xc0",
	} {
		r := FromBytes([]byte(skipped + "\xa2ok"))
		if r.Value(99); r.Text(2) != "ok" {
			t.Errorf("after %.8q: %v", skipped, r.Err())
		}
	}
}

func TestRefusesWhatCannotFit(t *testing.T) {
	for input, want := range map[string]error{
		"\xc6\xff\xff\xff\xff": ErrTooLarge, "\xdd\xff\xff\xff\xff": ErrTooLarge, "\xdf\xff\xff\xff\xff": ErrTooLarge,
		"\xc1": ErrMalformed,
	} {
		r := FromBytes([]byte(input))
		if r.Value(1 << 30); !errors.Is(r.Err(), want) {
			t.Errorf("%q: %v, want %v", input, r.Err(), want)
		}
	}
}

// The library is the judge of where a value ends.
func FuzzReader(f *testing.F) {
	f.Add(Pack(Fields{"head": Fields{"mid": 1}, "body": []byte("text"), "when": -1.5}))
	f.Add([]byte("\x93\xd4\x01a\xc7\x03\x4eabc\xdc\x00\x01\xc0"))
	f.Add([]byte("\xdf\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, data []byte) {
		r := FromBytes(data)
		if r.Map(func(string) { r.Value(8) }); r.Err() != nil {
			return
		}
		source := bytes.NewReader(data)
		if err := msgpack.NewDecoder(source).Skip(); err != nil || int64(source.Len()) != r.left {
			t.Errorf("%d bytes are left; the library leaves %d, with %v", r.left, source.Len(), err)
		}
	})
}
