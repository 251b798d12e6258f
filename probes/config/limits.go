package config

import "fmt"

// The limits of what is read. They lie far above real configs, and bound the time and memory of a load.
const (
	maxFileSize     = 2 << 20
	maxTotalSize    = 8 << 20
	maxFiles        = 1000
	maxDirEntries   = 100_000
	maxIncludeDepth = 32
	maxNesting      = 100
	// maxMarks counts, in all files, the characters that can start a value. It holds before the parser builds its tree,
	// which takes a hundred times the room of the text.
	maxMarks = 100_000
	marks    = ",:-?[{"
	// maxSearched counts the bytes of broken files that are parsed again and again to find the line of the fault.
	maxSearched = 128 << 10
	// maxValues counts the values of all files, with each alias expanded.
	maxValues = 250_000
	// maxOptionSize counts the bytes of one link option, with each alias expanded.
	maxOptionSize = 64 << 10
)

// A fault is why a file gave no values. Its kind decides what Salt does next.
type fault struct {
	kind    faultKind
	line    int
	message string
}

func beyond(line int, limit string, args ...any) *fault {
	return &fault{overLimit, line, fmt.Sprintf(limit, args...)}
}

type faultKind int

const (
	// badYAML is survived in _schedule.conf and in a nested include.
	badYAML faultKind = iota
	// notMapping is survived in a nested include.
	notMapping
	fatal
	denied
	overLimit
)
