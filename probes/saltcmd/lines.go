package saltcmd

import (
	"bytes"
	"strings"
)

const (
	// maxLine is several times Salt's default limit on an event, which a return has to fit.
	maxLine   = 4 << 20
	maxRemark = 300
)

// lines cuts output into lines. It drops those that are blank or too long,
// so that one minion's flood costs no other its return.
type lines struct {
	each     func([]byte)
	partial  []byte
	overlong bool
}

func (l *lines) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if l.overlong = l.overlong || len(l.partial)+len(piece) > maxLine; !l.overlong {
			l.partial = append(l.partial, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			l.flush()
		}
	}
	return len(data), nil
}

func (l *lines) flush() {
	if line := bytes.TrimSpace(l.partial); len(line) > 0 && !l.overlong {
		l.each(line)
	}
	l.partial, l.overlong = nil, false
}

// remark is the last thing that salt said, which after a traceback is the cause.
type remark string

func (r *remark) note(line []byte) {
	text := strings.Trim(string(line[:min(len(line), maxRemark)]), `"`)
	if text != "{}" && text != "ERROR: No return received" {
		*r = remark(text)
	}
}
