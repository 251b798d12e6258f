//go:build linux

package lab

import (
	"bufio"
	"bytes"
	"net"
	"strings"
	"sync"
	"time"
)

// eventLog remembers the tags on a master's bus. It shares no code with the product, whose work it judges:
// in every framing a tag is the text before a blank line.
type eventLog struct {
	mu     sync.Mutex
	events []event
}

type event struct {
	at time.Time
	// endsInTag is the last bytes before a blank line.
	endsInTag string
}

const longestTag = 100

// follow subscribes until the master ends.
func (e *eventLog) follow(socket string) error {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return err
	}
	go func() {
		defer conn.Close()
		scanner := bufio.NewScanner(conn)
		scanner.Buffer(nil, 64<<20)
		scanner.Split(splitAtBlankLine)
		for scanner.Scan() {
			e.mu.Lock()
			e.events = append(e.events, event{time.Now(), scanner.Text()})
			e.mu.Unlock()
		}
	}()
	return nil
}

func splitAtBlankLine(data []byte, _ bool) (int, []byte, error) {
	end := bytes.Index(data, []byte("\n\n"))
	if end < 0 {
		return 0, nil, nil
	}
	return end + 2, data[max(0, end-longestTag):end], nil
}

func (e *eventLog) times(tag string) []time.Time {
	e.mu.Lock()
	defer e.mu.Unlock()
	var times []time.Time
	for _, event := range e.events {
		if strings.HasSuffix(event.endsInTag, tag) {
			times = append(times, event.at)
		}
	}
	return times
}

func (e *eventLog) count(tag string) int {
	return len(e.times(tag))
}

func (e *eventLog) last(tag string) time.Time {
	times := e.times(tag)
	if len(times) == 0 {
		return time.Time{}
	}
	return times[len(times)-1]
}
