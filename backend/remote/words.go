package remote

import (
	"errors"
	"regexp"
	"strings"

	"saltlink/internal/list"
)

var (
	commandWord = regexp.MustCompile(`(?:[^\s"']|"[^"]*"|'[^']*')+`)
	quotedPart  = regexp.MustCompile(`"[^"]*"|'[^']*'`)
)

// SplitCommand splits a command line at blanks outside quotes.
// Nothing is expanded, and a backslash is itself, as in a Windows path.
func SplitCommand(line string) ([]string, error) {
	if strings.TrimSpace(commandWord.ReplaceAllString(line, "")) != "" {
		return nil, errors.New("a quote is not closed")
	}
	words := commandWord.FindAllString(line, -1)
	if len(words) == 0 {
		return nil, errors.New("it names no program")
	}
	unquote := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	return list.Map(words, func(word string) string { return quotedPart.ReplaceAllStringFunc(word, unquote) }), nil
}
