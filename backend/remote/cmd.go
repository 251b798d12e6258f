package remote

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/pkg/sftp"
)

// windowsCache is below the user's profile, which is private, and where sftp starts.
const windowsCache = "AppData/Local/saltlink"

// cmdMarker is the marker as cmd must be told it. If cmd echoes the command, that is not taken for the answer.
var cmdMarker = strings.Replace(marker, "link", "^link", 1)

// cmd is a Windows host's cmd.exe, which is given one line at a time.
type cmd struct {
	*launch
	system  platform
	program string
}

func openCmd(l *launch) (shell, error) {
	c, patience, err := l.ssh("cmd /d /q")
	if err != nil {
		return nil, err
	}
	l.conn = c
	_, machine, err := c.exchange("echo "+cmdMarker+"host %PROCESSOR_ARCHITECTURE%\r\n", patience, "host")
	if err != nil {
		return nil, err
	}
	c.said.restart()
	l.windows = true
	return &cmd{launch: l, system: platformOf("windows", machine)}, nil
}

func (c *cmd) platform() platform { return c.system }

func (c *cmd) installed() (bool, error) {
	if fits, err := c.fits("saltlink.exe"); fits || err != nil {
		return fits, err
	}
	return c.fits(`%ProgramFiles%\saltlink\saltlink.exe`)
}

func (c *cmd) cached(b build) (bool, error) {
	return c.fits(`%USERPROFILE%\` + strings.ReplaceAll(windowsCache, "/", `\`) + `\` + b.name + ".exe")
}

func (c *cmd) fits(program string) (bool, error) {
	c.conn.said.restart()
	_, _, err := c.conn.exchange(fmt.Sprintf("\"%s\" %s --protocol <nul 2>&1 & echo %sdone\r\n",
		program, FarCommand, cmdMarker), c.Timeout, "done")
	c.program = program
	return strings.HasSuffix(c.conn.said.last(1), Protocol), err
}

// run ends cmd on the same line, so that it never reads a frame as a command.
func (c *cmd) run() error {
	_, protocol, err := c.conn.exchange(fmt.Sprintf("\"%s\" %s 2>&1 & exit\r\n", c.program, FarCommand), c.Timeout,
		wordHello)
	if err != nil {
		return err
	}
	return greeted(protocol)
}

// upload goes by sftp, on a second connection: neither cmd nor every PowerShell passes a binary on.
func (c *cmd) upload(b build, sum string, content io.Reader) error {
	files, patience, err := c.ssh("sftp", "-s")
	if err != nil {
		return err
	}
	defer files.close()
	stop := files.within(patience, "sftp did not answer")
	client, err := sftp.NewClientPipe(files.out, files.in, sftp.UseConcurrentWrites(true))
	if stop(); err != nil {
		return fmt.Errorf("sftp: %w", files.fail(err))
	}
	files.said.restart()
	defer files.within(longestCall, "sftp did not finish")()
	err = (&transfer{client, files, c}).store(b.name, sum, content)
	if errors.Is(err, sftp.ErrSSHFxConnectionLost) || files.life.Err() != nil {
		return files.fail(err)
	}
	return err
}

// transfer is one upload by sftp.
type transfer struct {
	*sftp.Client
	files *conn
	shell *cmd
}

func (t *transfer) store(name, sum string, content io.Reader) error {
	if err := t.MkdirAll(windowsCache); err != nil {
		return fmt.Errorf("%s: %w", windowsCache, err)
	}
	if info, err := t.Lstat(windowsCache); err != nil || info.Mode().Type() != fs.ModeDir {
		return lasting{fmt.Errorf("%s is a link, or cannot be read", windowsCache)}
	}
	name, part := windowsCache+"/"+name+".exe", windowsCache+"/part-"+rand.Text()
	defer func() { _ = t.Remove(part) }()
	if err := t.write(part, content); err != nil {
		return err
	}
	if arrived, err := t.sum(part); err != nil {
		return err
	} else if arrived != sum {
		return errChecksum
	}
	_ = t.Remove(name) // one that is there does not run
	return t.Rename(part, name)
}

func (t *transfer) write(path string, content io.Reader) error {
	file, err := t.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return fmt.Errorf("%s: %w", windowsCache, err)
	}
	return errors.Join(t.files.steady(file, content, t.shell.Timeout), file.Close())
}

// sum reads the file back, so that nothing runs there before it is verified.
func (t *transfer) sum(path string) (string, error) {
	file, err := t.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = file.WriteTo(hash)
	return hex.EncodeToString(hash.Sum(nil)), err
}
