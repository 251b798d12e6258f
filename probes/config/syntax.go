package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

// checkEncoding refuses what Python cannot read as UTF-8.
func checkEncoding(data []byte) *fault {
	const save = "Salt reads only UTF-8: save it as UTF-8 (in PowerShell, Set-Content -Encoding ASCII or utf8NoBOM)"
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return &fault{fatal, 1, "the file is UTF-16, and " + save}
	}
	if utf8.Valid(data) {
		return nil
	}
	line := 1
	for content := range bytes.Lines(data) {
		if !utf8.Valid(content) {
			break
		}
		line++
	}
	return &fault{fatal, line, "this line is not valid UTF-8, and Salt reads nothing else: save the file as UTF-8"}
}

// parseYAML gives the root of the one document in data, or nil when there is none.
// Its lines are one too high: the library leaves line 1 out of its errors, so a blank line goes first.
func (b *builder) parseYAML(data []byte) (*yaml.Node, *fault) {
	for _, mark := range []byte(marks) {
		b.marks -= bytes.Count(data, []byte{mark})
	}
	if b.marks < 0 {
		return nil, beyond(0, "the config has more than %d of the characters that can start a value (%s)",
			maxMarks, marks)
	}
	data = append([]byte("\n"), bytes.TrimPrefix(data, []byte(byteOrderMark))...)
	first, second, err := documents(data)
	reveal(first)
	switch {
	case err != nil:
		return nil, b.syntaxFault(data, err)
	case second.Kind != 0:
		return nil, &fault{
			badYAML, lineOf(second), "a second YAML document starts here, and Salt takes only one: remove the ---",
		}
	case len(first.Content) == 0:
		return nil, nil
	}
	return first.Content[0], nil
}

func lineOf(node *yaml.Node) int { return max(node.Line-1, 1) }

func documents(data []byte) (first, second *yaml.Node, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the YAML parser gave up")
		}
	}()
	first, second = new(yaml.Node), new(yaml.Node)
	decoder := yaml.NewDecoder(bytes.NewReader(disguise(indentMarks(data))))
	if err = decoder.Decode(first); err == nil {
		err = decoder.Decode(second)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return first, second, err
}

var errorPattern = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)

func (b *builder) syntaxFault(data []byte, err error) *fault {
	parts := errorPattern.FindStringSubmatch(err.Error())
	reported, _ := strconv.Atoi(parts[1])
	line, cause := max(reported-1, 0), parts[2]
	if strings.HasPrefix(cause, "exceeded max depth") {
		return tooDeep(line)
	}
	if len(data) <= b.searched {
		b.searched -= len(data)
		line = firstBadLine(data, err)
	}
	return &fault{badYAML, line, "YAML syntax error: " + plainCause(data, line, cause)}
}

// slips are the usual ways to break a file, by what the bad line starts with.
var slips = []struct{ start, cause string }{
	{"\t", "a tab is used to indent: use spaces"},
	{byteOrderMark, "a byte order mark starts this line, as when files are joined: remove it"},
	{"```", "a Markdown fence was pasted with the text: remove it"},
	{"{%", "a template tag was never filled in"},
}

func plainCause(data []byte, line int, complaint string) string {
	lines := strings.SplitN(string(data), "\n", line+2)
	line = min(max(line, 1), len(lines)-1)
	for _, slip := range slips {
		if strings.HasPrefix(strings.TrimLeft(lines[line], " "), slip.start) {
			return slip.cause
		}
	}
	switch {
	case strings.HasPrefix(complaint, "unknown anchor"):
		// The library quotes the name, which may be a password that starts with a star.
		return "a value starts with * but names no anchor: put it in quotes"
	case looksUTF16(data[1:]):
		return "the file looks like UTF-16: save it as UTF-8"
	case strings.Contains(lines[line-1]+lines[line], "\u00a0"):
		return "this line or the one above has a no-break space, as text copied from a web page does: " +
			"type a plain space"
	case strings.Contains(complaint, "escape character"), strings.Contains(complaint, "hexdecimal"):
		return "a backslash in double quotes starts an escape: put a Windows path in single quotes"
	}
	return complaint
}

// firstBadLine finds the shortest start of the file that fails in the same way.
// The library's own line is that of the enclosing block, which may be far above.
func firstBadLine(data []byte, failure error) int {
	var ends []int
	end := 0
	for line := range bytes.Lines(data) {
		end += len(line)
		ends = append(ends, end)
	}
	return sort.Search(len(ends)-1, func(i int) bool {
		_, _, err := documents(data[:ends[i]])
		return err != nil && err.Error() == failure.Error()
	})
}

func looksUTF16(data []byte) bool {
	return len(data) >= 4 && (data[0] == 0) != (data[1] == 0) && (data[2] == 0) != (data[3] == 0)
}

// toUTF8 gives the text that the file's author saw, whatever it was saved as.
func toUTF8(data []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return decoded
}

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
