package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"saltlink/backend/link"
	"saltlink/internal/list"
)

const (
	// lingering is how long ssh gets to end by itself, and its children to let go of its streams.
	lingering = 500 * time.Millisecond
	// sshFailed is the exit code that ssh keeps for its own errors.
	sshFailed = 255
)

// conn is one run of ssh, or of saltlink in a container.
type conn struct {
	*reader
	in, out *os.File
	said    *transcript
	// life ends, with the reason, when this side cuts the connection.
	life context.Context
	cut  context.CancelCauseFunc

	ended    chan struct{}
	exitCode int
}

// startSSH runs the command line, until ctx ends. With an operator, ssh may use the terminal.
func startSSH(ctx context.Context, argv []string, operator Operator) (*conn, error) {
	if _, err := exec.LookPath(argv[0]); err != nil {
		return nil, lasting{fmt.Errorf("cannot run ssh: %w", err)}
	}
	return startConn(ctx, argv, operator, func(cmd *exec.Cmd) error {
		if operator == nil {
			// BatchMode does not reach the ssh that goes to a jump host, which would open a window to ask.
			cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
		}
		if err := cmd.Start(); err != nil {
			return fmt.Errorf("cannot run ssh: %w", err)
		}
		return nil
	})
}

func startConn(ctx context.Context, argv []string, operator Operator, start func(*exec.Cmd) error) (*conn, error) {
	farIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer farIn.Close()
	out, farOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer farOut.Close()

	c := &conn{in: in, out: out, said: &transcript{operator: operator}, ended: make(chan struct{})}
	c.reader = newReader(out, c.said.note)
	c.life, c.cut = context.WithCancelCause(ctx)
	context.AfterFunc(c.life, func() { _, _ = in.Close(), out.Close() })
	cmd := sshCommand(c.life, argv, operator != nil)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = farIn, farOut, c.said, lingering
	if err := start(cmd); err != nil {
		c.cut(err)
		return nil, err
	}
	go func() {
		defer close(c.ended)
		_ = cmd.Wait() // the exit code and the transcript say more
		c.exitCode = cmd.ProcessState.ExitCode()
	}()
	return c, nil
}

// within cuts the connection unless stop is called in time.
func (c *conn) within(limit time.Duration, what string) (stop func() bool) {
	return time.AfterFunc(limit, func() { c.cut(fmt.Errorf("%s within %s", what, link.Span(limit))) }).Stop
}

// exchange sends a line to the far shell, and waits for a marked line with one of the words.
func (c *conn) exchange(line string, limit time.Duration, words ...string) (word, rest string, err error) {
	defer c.within(limit, "no answer came")()
	// A write fails when ssh has ended, which the read finds out too.
	_, _ = io.WriteString(c.in, line)
	for {
		word, rest, err := c.next()
		if err != nil {
			return "", "", c.fail(err)
		}
		if slices.Contains(words, word) {
			return word, link.Clean(string(rest)), nil
		}
	}
}

// fail ends the connection after an error on its streams, and says what lay behind it.
func (c *conn) fail(err error) error {
	if errors.Is(err, errFrameSize) || errors.Is(err, errGarbled) {
		c.cut(err)
	}
	cause := context.Cause(c.life)
	c.close()
	if cause != nil {
		return c.said.after(cause)
	}
	return c.said.explain(c.exitCode)
}

// close ends the far side's input, on which it exits, and makes sure that ssh does.
func (c *conn) close() {
	_ = c.in.Close()
	select {
	case <-c.ended:
	case <-time.After(lingering):
	}
	c.cut(errClosed)
	<-c.ended
}

var errClosed = errors.New("the connection was closed")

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
