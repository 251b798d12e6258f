package remote

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
)

// answering is how long an operator may take over ssh's questions. An sshd waits no longer by default.
const answering = 2 * time.Minute

// shell is the far shell, before saltlink runs there.
type shell interface {
	// installed and cached tell whether such a saltlink is there and speaks the protocol.
	// It is then the one that run starts.
	installed() (bool, error)
	cached(b build) (bool, error)
	// upload puts the build in the cache, unless it arrives with another checksum.
	upload(b build, sum string, content io.Reader) error
	// run returns once saltlink has greeted.
	run() (protocol string, err error)
}

// habits are what one connection to a host teaches the next.
type habits struct {
	dirs    []string
	windows bool
	// remoteCommand tells that ssh's config has a RemoteCommand.
	// Older releases do not know the option, so it is turned off only then.
	remoteCommand bool
	// replaced tells that a cached copy did not start and was uploaded again, which is tried once.
	replaced     bool
	sudoPassword *string
}

// launch is the way from nothing to a running saltlink on one host.
type launch struct {
	*host
	// operator is nil when nobody may be asked.
	operator Operator
	progress func(string)

	// damaged tells that the cached copy is not to be used.
	damaged bool
	conn    *conn
	system  platform
	// root is where this host sees the files of a container.
	root string
}

// start leaves l.conn with a saltlink that has greeted.
func (l *launch) start() (err error) {
	defer func() {
		if err != nil && l.conn != nil {
			l.conn.close()
		}
	}()
	go func() { _, _ = l.buildFor(ownPlatform) }() // most likely the one, and summed while ssh connects
	far, err := l.login()
	if err != nil {
		return err
	}
	fits, err := far.installed()
	var reused bool
	if err == nil && !fits {
		reused, err = l.provide(far)
	}
	if err != nil {
		return err
	}
	l.conn.said.restart()
	protocol, err := far.run()
	switch {
	case reused && !l.replaced && errors.As(err, new(ended)):
		l.damaged, l.replaced = true, true
		return l.start()
	case err == nil && protocol != Protocol:
		return lasting{fmt.Errorf("the saltlink there speaks %.40q, and this one %s", protocol, Protocol)}
	}
	return err
}

// login opens sh there, or cmd where there is none. Either command means the same to every login shell.
func (l *launch) login() (shell, error) {
	leave, err := l.logins.enter(l.life)
	if err != nil {
		return nil, err
	}
	defer leave()
	if l.windows {
		return openCmd(l)
	}
	far, err := openSh(l)
	if err != nil && !l.remoteCommand && strings.Contains(err.Error(), "command-line and remote command") {
		l.remoteCommand = true
		far, err = openSh(l)
	}
	switch {
	case err == nil && l.system.os != "windows":
		return far, nil
	case err == nil:
		l.conn.close()
		return openCmd(l)
	case !errors.As(err, new(ended)):
		return nil, err
	}
	windows, second := openCmd(l)
	if errors.As(second, new(ended)) {
		return nil, lasting{fmt.Errorf("neither sh nor cmd can be started: %w", err)}
	}
	return windows, second
}

// ssh starts a command there, or with -s a subsystem, and says how long the first answer may take.
func (l *launch) ssh(command string, flags ...string) (*conn, time.Duration, error) {
	flags, patience := append(flags, "-T", "-x", "-o", "ClearAllForwardings=yes"), l.Timeout
	if l.remoteCommand {
		flags = append(flags, "-o", "RemoteCommand=none")
	}
	if l.operator == nil {
		flags = append(flags, "-o", "BatchMode=yes")
	} else {
		// The time to connect includes the questions of a jump host.
		flags = append(flags, "-o", fmt.Sprintf("ConnectTimeout=%.0f", max(1, 2*l.Timeout.Seconds())))
		patience = max(patience, answering)
	}
	c, err := startSSH(l.life, slices.Concat(l.SSH, flags, l.target.arguments(), []string{command}), l.operator)
	return c, patience, err
}

// open starts a shell, and returns what the script says of the host.
func (l *launch) open(command, script string) (facts string, err error) {
	c, patience, err := l.ssh(command)
	if err != nil {
		return "", err
	}
	l.conn = c
	if _, facts, err = c.exchange(script, patience, "host"); err == nil {
		c.said.restart()
	}
	return facts, err
}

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
