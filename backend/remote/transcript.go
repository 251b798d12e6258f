package remote

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	keptLines   = 40
	longestLine = 300
)

// lasting is a failure that trying again soon will not cure, and that may count against the account.
type lasting struct{ error }

func (l lasting) Unwrap() error { return l.error }

// ended is a far command that ended by itself, although ssh did its part.
type ended struct{ error }

// transcript keeps the last lines of ssh's standard error and of the far side's noise, to explain a failure.
type transcript struct {
	mu       sync.Mutex
	operator Operator
	lines    []string
	partial  []byte
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for piece := range bytes.Lines(data) {
		t.partial = append(t.partial, piece[:min(len(piece), longestLine-len(t.partial))]...)
		if bytes.HasSuffix(piece, []byte("\n")) {
			if line := t.keep(string(t.partial)); t.operator != nil && line != "" {
				t.operator.Tell(line)
			}
			t.partial = t.partial[:0]
		}
	}
	return len(data), nil
}

func (t *transcript) note(line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keep(line[:min(len(line), longestLine)])
}

func (t *transcript) keep(line string) string {
	if line = strings.TrimSpace(link.Clean(line)); line != "" {
		t.lines = append(list.Last(t.lines, keptLines), strings.Clone(line))
	}
	return line
}

// restart forgets what was said on the way to a step that has worked. From then on the operator is not told.
func (t *transcript) restart() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines, t.operator = nil, nil
}

func (t *transcript) last(count int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keep(string(t.partial))
	t.partial = nil
	return strings.TrimSuffix(strings.Join(list.Last(t.lines, count), " / "), ".")
}

// after adds the last words to the reason for which this side gave up.
func (t *transcript) after(cause error) error {
	if said := t.last(1); said != "" {
		return fmt.Errorf("%w (last heard: %s)", cause, said)
	}
	return cause
}

// causes are lines of ssh and sudo that say more than the ones that follow them. Those with advice need a person.
var causes = []struct{ sign, advice string }{
	{"has changed and you have requested strict checking", "find out why before you trust the new key"},
	{"Host key verification failed",
		"to be asked about its key, connect once with ssh, or name this host alone on a terminal"},
	{"Too many authentication failures", "name the right key in ssh's config"},
	{"Permission denied (",
		"a password or passphrase is asked for only at the start, for one host, on a terminal; " +
			"otherwise use a key and an agent"},
	{"a password is required",
		"it is asked for only at the start, for one host, on a terminal; otherwise allow saltlink with NOPASSWD"},
	{"must have a tty", "turn off requiretty for this user"},
	{"is not in the sudoers file", "log in as root, or leave out --sudo"},
	{"is not allowed to execute", "install saltlink there, and allow it in sudoers"},
	{"open failed: ", ""},
	{"ssh: ", ""},
	{"panic: ", ""},
}

func (t *transcript) explain(exitCode int) error {
	said := t.last(2)
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, cause := range causes {
		line, found := list.Find(t.lines, func(line string) bool { return strings.Contains(line, cause.sign) })
		if found && cause.advice != "" {
			return lasting{fmt.Errorf("%s; %s", strings.TrimSuffix(line, "."), cause.advice)}
		} else if found && (exitCode == sshFailed || cause.sign == "panic: ") {
			return errors.New(line)
		}
	}
	switch lost := exitCode == sshFailed || exitCode < 0; {
	case lost && said == "":
		return errors.New("the connection dropped")
	case lost:
		return errors.New(said)
	case said == "":
		return ended{fmt.Errorf("the command there ended with exit code %d", exitCode)}
	default:
		return ended{fmt.Errorf("the command there ended with exit code %d: %s", exitCode, said)}
	}
}
