package remote

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"
)

// provide makes sure that the cache there holds the right build, and tells whether it did before.
func (l *launch) provide(far shell) (reused bool, err error) {
	b, err := l.buildFor(l.system)
	if err != nil {
		return false, err
	}
	if !l.damaged {
		if there, err := far.cached(b); there || err != nil {
			return there, err
		}
	}
	return false, l.upload(far, b)
}

func (l *launch) upload(far shell, b build) error {
	sum, err := b.sum()
	if err != nil {
		return err
	}
	leave, err := l.uploads.enter(l.life)
	if err != nil {
		return err
	}
	defer leave()
	file, err := os.Open(b.path)
	if err != nil {
		return err
	}
	defer file.Close()
	content := &meter{source: io.LimitReader(file, b.size), size: b.size, tell: l.progress}
	if err := far.upload(b, sum, content); err != nil {
		return fmt.Errorf("cannot upload saltlink: %w", err)
	}
	l.progress("uploaded saltlink, and verified its checksum")
	if there, err := far.cached(b); there || err != nil {
		return err
	}
	return lasting{
		l.conn.said.after(fmt.Errorf("%s was uploaded, and does not run there or does not speak %s", b.path, Protocol)),
	}
}

var errChecksum = lasting{errors.New("it arrived with another checksum, and was removed")}

type meter struct {
	source     io.Reader
	size, done int64
	told       time.Time
	tell       func(string)
}

func (m *meter) Read(buffer []byte) (int, error) {
	if m.done < m.size && time.Since(m.told) >= time.Second {
		m.told = time.Now()
		m.tell(fmt.Sprintf("uploading %d%% of %.0f MB", 100*m.done/m.size, float64(m.size)/1e6))
	}
	n, err := m.source.Read(buffer)
	m.done += int64(n)
	return n, err
}

// steady copies to or from a connection, and cuts it when one piece takes longer than the limit.
func (c *conn) steady(to io.Writer, from io.Reader, limit time.Duration) error {
	const piece = 256 << 10
	for {
		stop := c.within(limit, "the transfer made no headway")
		_, err := io.CopyN(to, from, piece)
		if stop(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
