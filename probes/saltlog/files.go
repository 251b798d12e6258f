package saltlog

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

// Input is a saved log.
type Input struct {
	Name   string
	Reader io.Reader
	// Size is 0 where it is not known.
	Size int64
}

// ErrNotSalt means that an input has no line from Salt's log.
var ErrNotSalt = errors.New("it has no Salt log lines, in UTF-8 or in UTF-16 with a byte order mark")

// ErrSomeUnread means that an input could not be opened, and that the others were read.
var ErrSomeUnread = errors.New("the other logs were read")

var errOverlong = fmt.Errorf("of each line over %d KB, only the beginning was read", blockSize>>10)

// Read streams saved logs, packed or not, oldest first where all have times.
// It calls begin before each. The notes name those that could be read only in part, or hold nothing of Salt's;
// it is an error if that goes for all.
func Read(ctx context.Context, inputs []Input, o Options, begin func(), emit func(Entry)) (notes []string, err error) {
	s := newScanner(o)
	s.pasted = true
	files, unread := openInputs(ctx, s, inputs)
	var problems []error
	usable := false
	for _, file := range files {
		begin()
		err := s.readFile(ctx, file, func(e Entry) {
			e.Input = file.name
			emit(e)
		})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if usable = usable || s.salt; err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", file.name, err))
			notes = append(notes, problems[len(problems)-1].Error())
		}
	}
	switch {
	case !usable:
		return nil, errors.Join(unread, errors.Join(problems...))
	case unread != nil:
		return notes, fmt.Errorf("%w; %w", unread, ErrSomeUnread)
	}
	return notes, nil
}

func (s *scanner) readFile(ctx context.Context, file openInput, emit func(Entry)) error {
	s.salt, s.headed, s.overlong = false, false, false
	if latest := file.first.Add(time.Hour); latest.Before(s.clock.last) {
		s.clock.last = latest
	}
	_, err := s.scan(ctx, file.text, blockSize, true, emit)
	switch {
	case err != nil:
		emit(Entry{Kind: BrokeOff, OfMaster: s.onMaster})
		return err
	case !s.salt:
		return ErrNotSalt
	case s.overlong:
		return errOverlong
	}
	return nil
}

type openInput struct {
	name  string
	text  *bufio.Reader
	first time.Time
}

func openInputs(ctx context.Context, s *scanner, inputs []Input) (files []openInput, unread error) {
	for _, input := range inputs {
		meterOf(ctx).total.Add(input.Size)
		text, err := decode(metered(ctx, input.Reader))
		if err != nil {
			unread = errors.Join(unread, fmt.Errorf("%s: %w", input.Name, err))
			continue
		}
		head, _ := text.Peek(peekSize)
		files = append(files, openInput{input.Name, text, s.firstTime(head)})
	}
	// Inputs with no times come first, in the order given.
	slices.SortStableFunc(files, func(a, b openInput) int { return a.first.Compare(b.first) })
	return files, unread
}

// InputOf makes an input of an open file, which may be a pipe or a terminal.
func InputOf(name string, file *os.File) Input {
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return Input{Name: name, Reader: file, Size: info.Size()}
	}
	return Input{Name: name, Reader: file}
}
