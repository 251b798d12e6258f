package config

import (
	"bytes"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Salt's parser takes two things that the YAML library refuses: \/ in double quotes, and a ? within a word in brackets.
// Private-use characters stand in for them while the library parses.
const (
	slashStandIn    = "\uf8f0"
	questionStandIn = "\uf8f1"
)

var innerQuestion = regexp.MustCompile(`[^\s\[{,?:-] *\?+`)

func disguise(data []byte) []byte {
	data = []byte(strings.NewReplacer(`\\`, `\\`, `\/`, slashStandIn).Replace(string(data)))
	if !bytes.Contains(data, []byte("?")) {
		return data
	}
	return innerQuestion.ReplaceAllFunc(data, func(match []byte) []byte {
		return bytes.ReplaceAll(match, []byte("?"), []byte(questionStandIn))
	})
}

func reveal(node *yaml.Node) {
	slash := `\/`
	if node.Style&yaml.DoubleQuotedStyle != 0 {
		slash = "/"
	}
	node.Value = strings.ReplaceAll(strings.ReplaceAll(node.Value, slashStandIn, slash), questionStandIn, "?")
	for _, child := range node.Content {
		reveal(child)
	}
}

// indentMarks makes a space of a byte order mark that starts a later line, as it is to Salt's parser.
func indentMarks(data []byte) []byte {
	return bytes.ReplaceAll(data, []byte("\n"+byteOrderMark), []byte("\n "))
}
