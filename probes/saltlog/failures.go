package saltlog

import (
	"bytes"
	"regexp"
	"sync"
)

// errorTexts holds how the errors of a request read. Each release has its own sentences around them,
// so they count anywhere in a warning or an error.
var errorTexts = []string{
	"message authentication failed", "did not return a session key", "Key verification failed",
	". Message timed out", "Request timed out while", "Request timed out in main", "SaltReqTimeoutError",
	"Pillar timed out after",
}

// readErrorHeader reads what precedes an error's text, and tells whether Salt itself reports that error.
func readErrorHeader(text []byte) (header, bool) {
	h := readHeader(text)
	quoted := bytes.Contains(text, []byte("std")) || bytes.Contains(text, []byte("output:"))
	return h, h.levels == 1 && h.level != "INFO" && !quoted
}

// systemError matches an error of the operating system, without the file that it names.
var systemError = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\w+Error: \[(?:Errno|WinError) \d+\][\w /-]*`)
})

// withCause adds to a crashed job the error of the system that ended it. Any other is that one job's own affair.
func withCause(crash Entry, below frames) (Entry, bool) {
	cause := systemError().FindString(below.exception)
	crash.Message += ": " + cause
	return crash, cause != ""
}
