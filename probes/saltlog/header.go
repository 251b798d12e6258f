package saltlog

import (
	"bytes"
	"regexp"
	"sync"
)

type header struct {
	stamp stamp
	level string
	pid   int
	// levels counts level names; a second one belongs to a log line that is quoted in a message.
	levels int
	// words counts what looks like text rather than a field, after the level or else after the time.
	words int
}

// maxWords allows for fields that a format leaves bare, such as the name of the process.
const maxWords = 2

// isFields tells whether the header is a log record's own and not, say, the start of a job's output.
func (h header) isFields() bool {
	return h.levels <= 1 && h.words <= maxWords && (h.levels == 1 || h.stamp.end > 0)
}

// isVerbose tells the levels at which none of the messages is logged, and job data is.
func (h header) isVerbose() bool {
	return h.level == "DEBUG" || h.level == "TRACE" || h.level == "GARBAGE" || h.level == "PROFILE"
}

var colours = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\x1b\[[0-9;]*m`) })

// readHeader makes out the fields of any usual shape: Salt's own, the console's, syslog's, the journal's and Docker's.
func readHeader(text []byte) header {
	if bytes.IndexByte(text, 0x1b) >= 0 {
		text = colours().ReplaceAll(text, nil)
	}
	h := header{stamp: findStamp(text)}
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '[' || c == '(':
			depth++
			if pid, ok := bracketedNumber(text[i+1:]); ok {
				h.pid = pid
			}
		case c == ']' || c == ')':
			depth = max(0, depth-1)
		case isLetter(c):
			end := i + wordLength(text[i:], "._-")
			h.readWord(text[i:end], text[end:], depth == 0 && (h.levels > 0 && i < h.stamp.start || i >= h.stamp.end))
			i = end - 1
		case (c == '\'' || c == '{') && depth == 0 && h.levels > 0:
			h.words += maxWords + 1
		}
	}
	return h
}

func (h *header) readWord(word, rest []byte, bare bool) {
	if level := levelName(word); level != "" {
		h.levels++
		h.level, h.words = level, 0
		return
	}
	isKey := bytes.HasPrefix(rest, []byte(`":`)) || bytes.HasPrefix(rest, []byte("="))
	switch {
	case !bare || isKey || bytes.HasPrefix(word, []byte("salt.")):
	case string(word) == "stdout" || string(word) == "stderr" || string(word) == "output":
		h.words += maxWords + 1
	default:
		h.words++
	}
}

func levelName(word []byte) string {
	if word[0] > 'Z' {
		return ""
	}
	for _, level := range [...]string{"INFO", "WARNING", "ERROR", "CRITICAL", "DEBUG", "TRACE", "GARBAGE", "PROFILE"} {
		if string(word) == level {
			return level
		}
	}
	return ""
}

func bracketedNumber(text []byte) (int, bool) {
	text = bytes.TrimLeft(text, " ")
	value, length := number(text)
	rest := bytes.TrimLeft(text[length:], " ")
	return value, length > 0 && length <= 9 && len(rest) > 0 && (rest[0] == ']' || rest[0] == ')')
}

func number(text []byte) (value, length int) {
	for length < len(text) && isDigit(text[length]) {
		value = value*10 + int(text[length]-'0')
		length++
	}
	return value, length
}

func isSaltLine(line []byte) bool {
	for _, sign := range [...]string{
		"[salt.", " salt.", `"salt.`, "salt-minion[", "salt-master[", "[INFO    ]", "[WARNING ]", "[ERROR   ]",
		"[DEBUG   ]", "[INFO ]", "[ERROR ]", "[DEBUG ]",
	} {
		if bytes.Contains(line, []byte(sign)) {
			return sign[0] != ' ' && sign[0] != '"' || readHeader(line).levels > 0
		}
	}
	for _, level := range [...]string{"[INFO]", "[WARNING]", "[ERROR]", "[CRITICAL]"} {
		if _, message, found := bytes.Cut(line, []byte(level)); found {
			message = bytes.ToLower(message)
			return bytes.Contains(message, []byte("minion")) || bytes.Contains(message, []byte("salt")) ||
				bytes.Contains(message, []byte("master"))
		}
	}
	return false
}
