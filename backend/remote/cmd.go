package remote

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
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
	program string
}

func openCmd(l *launch) (shell, error) {
	machine, err := l.open("cmd /d /q", "echo "+cmdMarker+"host %PROCESSOR_ARCHITECTURE%\r\n")
	if err == nil {
		l.windows, l.system = true, platformOf("windows", machine)
	}
	return &cmd{launch: l}, err
}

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
func (c *cmd) run() (string, error) {
	line := fmt.Sprintf("\"%s\" %s 2>&1 & exit\r\n", c.program, FarCommand)
	_, protocol, err := c.conn.exchange(line, c.Timeout, wordHello)
	return protocol, err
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
	err = store(client, b.name, sum, func(file io.Writer) error { return files.steady(file, content, c.Timeout) })
	if errors.Is(err, sftp.ErrSSHFxConnectionLost) || files.life.Err() != nil {
		return files.fail(err)
	}
	return err
}

// store reads the file back, so that nothing runs there before it is verified.
func store(far *sftp.Client, name, sum string, fill func(io.Writer) error) error {
	if err := far.MkdirAll(windowsCache); err != nil {
		return fmt.Errorf("%s: %w", windowsCache, err)
	}
	if info, err := far.Lstat(windowsCache); err != nil || info.Mode().Type() != fs.ModeDir {
		return lasting{fmt.Errorf("%s is a link, or cannot be read", windowsCache)}
	}
	name, part := windowsCache+"/"+name+".exe", windowsCache+"/part-"+rand.Text()
	defer func() { _ = far.Remove(part) }()
	file, err := far.OpenFile(part, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return fmt.Errorf("%s: %w", windowsCache, err)
	}
	if err := errors.Join(fill(file), file.Close()); err != nil {
		return err
	}
	if arrived, _, err := sumFile(far.Open, part, sha256.New()); err != nil || arrived != sum {
		return cmp.Or[error](err, errChecksum)
	}
	_ = far.Remove(name) // one that is there does not run
	return far.Rename(part, name)
}
