package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"saltlink/backend/link"
)

const (
	// lingering is how long ssh gets to end by itself, and its children to let go of its streams.
	lingering = 500 * time.Millisecond
	// sshFailed is the exit code that ssh keeps for its own errors.
	sshFailed = 255
)

// conn is one run of ssh.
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
	if operator == nil {
		// BatchMode does not reach the ssh that goes to a jump host, which would open a window to ask.
		cmd.Env = append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	}
	if err := cmd.Start(); err != nil {
		c.cut(err)
		return nil, fmt.Errorf("cannot run ssh: %w", err)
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
