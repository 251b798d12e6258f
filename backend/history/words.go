package history

import (
	"saltlink/backend/link"
	"saltlink/backend/words"
)

// Describe says in a few words what an event was.
//
// Deprecated: Use [words.Event].
func Describe(e link.Event) string { return words.Event(e) }

// Evidence lists the lines that an event came from.
//
// Deprecated: Use [words.Evidence].
func Evidence(e link.Event) []string { return words.Evidence(e) }
