package saltlog

import (
	"bytes"
	"encoding/binary"
	"sync"

	"saltlink/internal/list"
)

// Each pattern has an anchor: a piece of fixed text. However an anchor lies in the log, one of its
// eight-byte grams begins at a multiple of stride, so only those places are looked at and lines need not be split.
const (
	anchorLength = 19
	gramLength   = 8
	stride       = anchorLength - gramLength + 1
	tableBits    = 15
)

type sieve struct {
	// likely rules out nearly all grams without a look at the map.
	likely [1 << tableBits]bool
	grams  map[uint64][]place
}

// A place says that a gram lies at offset in an anchor, which the patterns share.
type place struct {
	offset   int
	anchor   string
	patterns []pattern
}

var theSieve = sync.OnceValue(func() *sieve {
	anchors := map[string][]pattern{}
	for saved, table := range map[bool]map[Kind][]string{false: messages, true: savedMessages} {
		for kind, templates := range table {
			for _, template := range templates {
				p := compile(kind, template)
				p.saved = saved
				fixed, _ := list.Find(p.parts, func(part []byte) bool { return len(part) >= anchorLength })
				anchor := string(fixed[:anchorLength])
				anchors[anchor] = append(anchors[anchor], p)
			}
		}
	}
	s := &sieve{grams: make(map[uint64][]place, len(anchors)*stride)}
	for anchor, patterns := range anchors {
		for offset := range stride {
			gram := binary.LittleEndian.Uint64([]byte(anchor[offset:]))
			s.likely[slot(gram)] = true
			s.grams[gram] = append(s.grams[gram], place{offset, anchor, patterns})
		}
	}
	return s
})

func compile(kind Kind, template string) pattern {
	return pattern{kind: kind, parts: bytes.Split([]byte(template), []byte("{}"))}
}

func slot(gram uint64) uint64 { return gram * 0x9E3779B97F4A7C15 >> (64 - tableBits) }

// next finds the first anchor at or after from, and returns where it ends and its patterns.
// They are nil if there is none.
func (s *sieve) next(text []byte, from int) (int, []pattern) {
	for i := s.skip(text, from); i >= 0; i = s.skip(text, i+stride) {
		for _, p := range s.grams[binary.LittleEndian.Uint64(text[i:])] {
			start, end := i-p.offset, i-p.offset+anchorLength
			if start >= from && end <= len(text) && string(text[start:end]) == p.anchor {
				return end, p.patterns
			}
		}
	}
	return 0, nil
}

// skip is the hot loop. It returns the next place with a likely gram, or -1.
func (s *sieve) skip(text []byte, i int) int {
	for ; i+gramLength <= len(text); i += stride {
		if s.likely[slot(binary.LittleEndian.Uint64(text[i:i+gramLength]))] {
			return i
		}
	}
	return -1
}
