package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"saltlink/backend/link"
)

// output is standard output. It keeps the first error, so that no command has to check its writes.
type output struct {
	to  io.Writer
	err atomic.Pointer[error]
}

func (o *output) Write(data []byte) (int, error) {
	n, err := o.to.Write(data)
	if err != nil {
		o.err.CompareAndSwap(nil, new(err))
	}
	return n, err
}

func (a *app) afterLostOutput(err, cause error) error {
	if errors.Is(err, cause) {
		err = nil
	}
	if isClosedPipe(cause) {
		return err
	}
	a.warn("cannot write the output: %v", cause)
	switch {
	case err == nil:
		return exit(exitTrouble)
	case errors.Is(err, exit(0)): // A verdict or an outcome, where 2 would say critical or failed.
		return exit(exitUnknown)
	default:
		return err
	}
}

// isClosedPipe tells that the reader of the output has had enough, which is no failure.
func isClosedPipe(err error) bool {
	const brokenPipe, pipeClosing = syscall.Errno(109), syscall.Errno(232)
	return errors.Is(err, syscall.EPIPE) ||
		runtime.GOOS == "windows" && (errors.Is(err, brokenPipe) || errors.Is(err, pipeClosing))
}

func (a *app) printJSON(document any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.stderr, "saltlink:", link.Clean(fmt.Sprintf(format, args...)))
}

func isTerminal(stream any) bool {
	if out, ok := stream.(*output); ok {
		stream = out.to
	}
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
