package saltlog

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A record is an error of a saved log: its first line, the message in that, and any traceback below.
type record struct {
	line, message string
	frames
}

// A sign tells a kind of error by a part of its text. Where calls are given, the traceback must have one of them.
type sign struct {
	kind         Kind
	texts, calls []string
}

var badKeyTexts = []string{
	"Unable to load PEM", "Could not deserialize key", "key format is not supported", "Not a valid PEM",
	"no start line", "InvalidKeyError", "bad RSA private key", "Invalid RSA",
}

// signs lists causes before their symptoms, since one error often quotes another.
var signs = []sign{
	{kind: Harmless, texts: []string{
		"Task was destroyed but it is pending", "Skipping req for other master", "tcp stream to ",
		"but 'retry_dns' is not 0", "Got new master aes key",
	}},
	{kind: OutOfFiles, texts: []string{"Too many open files", "filedescriptor out of range"}},
	{kind: DiskFull, texts: []string{
		"No space left on device", "Disk quota exceeded", "Read-only file system", "not enough space on the disk",
	}},
	{kind: ConfigBroken, texts: []string{"Error parsing configuration file", "for variable 'master_type'"}},
	{kind: MasterKeyChanged, texts: badKeyTexts, calls: []string{"in verify_master", "in handle_signin_response"}},
	{kind: KeyUnreadable, texts: badKeyTexts},
	{kind: KeyUnreadable, texts: []string{"minion.pem'", "Corrupt public key", "Corrupt or missing public key"}},
	{kind: ProtocolRefused, texts: []string{"KeyError: 'session'", "KeyError: 'nonce'"}, calls: []string{"crypt.py"}},
	{kind: ProtocolRefused, texts: []string{"Sign-in attempt failed: {'"}},
	{kind: SigningMismatch, texts: []string{
		"algorithm that is not supported by", "Verification public key ", "The payload signature did not validate",
		"payload signature failed to validate", "while verifying the masters public-key signature",
	}},
	{kind: MasterKeyChanged, texts: []string{"Invalid master key", "failed to decrypt the random minion token"}},
	{kind: DNSFailure, texts: []string{
		"' could not be resolved", "No master could be resolved", "Attempt to resolve address",
	}},
	{kind: SignInTimedOut, texts: []string{"Attempt to authenticate with the salt master failed"}},
	{kind: RequestFailed, texts: slices.Concat(errorTexts, []string{
		"once verification", "The payload nonce did not validate", "Timeout encountered while sending",
		"Bad load from minion", "Message timed out", ", trying another...",
	})},
	{kind: NoLink, texts: []string{
		"Minion unable to successfully connect", "No connection to master found", "on any masters",
		"Master Ping failed", "responding? The error message was",
	}},
	// Older releases give no reason, and most often it is a timeout.
	{kind: SignInTimedOut, texts: []string{"Error while bringing up minion", "Error while bringing up syndic"}},
}

// What a job's command prints, and what its own code raises, is that job's affair.
var (
	outputBeginnings = []string{"stdout:", "stderr:", "retcode:", "output:", "Output:", "Command '", "{'"}
	jobLoggers       = []string{"salt.loaded.int.module", "salt.loaded.int.states", "salt.loaded.ext", "salt.state"}
	jobCalls         = []string{"/modules/", "/states/", "/extmods/"}
)

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func (r record) kind() Kind {
	if slices.ContainsFunc(outputBeginnings, func(word string) bool { return strings.HasPrefix(r.message, word) }) {
		return Harmless
	}
	text := r.message + "\n" + r.exceptions
	ofJob := containsAny(strings.TrimSuffix(r.line, r.message), jobLoggers) || containsAny(r.calls, jobCalls)
	for _, s := range signs {
		if !containsAny(text, s.texts) || s.calls != nil && !containsAny(r.calls, s.calls) {
			continue
		}
		// A job has the daemon's cache and its way to the master, and its own files and keys.
		if !ofJob || s.kind == RequestFailed || s.kind == SignInTimedOut || strings.Contains(text, "cache/salt/") {
			return s.kind
		}
	}
	if ofJob {
		return Harmless
	}
	return OtherError
}

// particulars matches what may differ between two errors of one kind, or be a secret. An errno is neither.
var particulars = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\[(?:Errno|WinError) -?\d+\]|\B'[^']*'?|"[^"]*"?|[({<].*|\S*[^\sA-Za-z_.,:;'!?*-]\S*`)
})

// isSign tells a quoted word that is part of a sign.
func isSign(word string) bool {
	return word[0] == '\'' && slices.ContainsFunc(signs, func(s sign) bool {
		return slices.ContainsFunc(s.texts, func(text string) bool { return strings.Contains(text, word) })
	})
}

// shape gives the fixed words of the error.
func (r record) shape(kind Kind) string {
	const longest = 200
	mask := func(text string, clauses int) string {
		parts := strings.SplitAfterN(text, ": ", clauses+1)
		text = strings.Join(parts[:min(len(parts), clauses)], "")
		text = particulars().ReplaceAllStringFunc(text, func(found string) string {
			if strings.HasPrefix(found, "[Errno ") || strings.HasPrefix(found, "[WinError ") || isSign(found) {
				return found
			}
			return "..."
		})
		text = strings.TrimRight(strings.Join(strings.Fields(text), " "), ":")
		return text[:min(len(text), longest)]
	}
	if r.exception != "" {
		return mask(r.exception, 2)
	}
	if kind == OtherError {
		return mask(r.message, 1)
	}
	return mask(r.message, 3)
}
