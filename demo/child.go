package demo

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"saltlink/demo/internal/standin"
)

const (
	roleVariable = "SALTLINK_DEMO_ROLE"
	roleJanitor  = "janitor"
	roleMinion   = "minion"

	okPrefix     = "ok "
	childTimeout = 2 * time.Minute
)

// A child is this very program, started again. It takes over here, so that any program or test that imports the demo can be one.
func init() {
	var err error
	switch os.Getenv(roleVariable) {
	case roleJanitor:
		err = runJanitor()
	case roleMinion:
		err = runMinion(os.Args[1:])
	default:
		return
	}
	if err != nil {
		fmt.Println(strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
	os.Exit(0)
}

// runMinion takes the arguments of salt-minion, and lives until its input ends.
func runMinion(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: ROOT/bin/salt-minion -c DIR")
	}
	minion, err := standin.StartMinion(args[2], filepath.Dir(filepath.Dir(args[0])))
	if err != nil {
		return err
	}
	fmt.Println(okPrefix)
	for orders, frozen := bufio.NewScanner(os.Stdin), false; orders.Scan(); fmt.Println(okPrefix) {
		switch freeze := orders.Text() == "freeze"; {
		case freeze && !frozen:
			minion.Freeze()
		case !freeze && frozen:
			minion.Thaw()
		}
		frozen = orders.Text() == "freeze"
	}
	return nil
}

// child is the parent's handle on a child.
type child struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	replies *bufio.Reader
}

// spawn starts a child, and returns its first reply.
func spawn(role string, args ...string) (*child, string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, "", err
	}
	c := &child{cmd: exec.Command(self, args...)}
	c.cmd.Env = append(os.Environ(), roleVariable+"="+role, "GOMAXPROCS=1")
	c.cmd.SysProcAttr = detached()
	if c.orders, err = c.cmd.StdinPipe(); err != nil {
		return nil, "", err
	}
	output, err := c.cmd.StdoutPipe()
	if err == nil {
		c.replies, err = bufio.NewReader(output), c.cmd.Start()
	}
	if err != nil {
		return nil, "", err
	}
	reply, err := c.reply()
	if err != nil {
		_ = c.end()
		return nil, "", fmt.Errorf("the demo's %s did not start: %w", role, err)
	}
	return c, reply, nil
}

func (c *child) reply() (string, error) {
	defer time.AfterFunc(childTimeout, func() { _ = c.cmd.Process.Kill() }).Stop()
	line, err := c.replies.ReadString('\n')
	reply, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), okPrefix)
	if err == nil && !ok {
		err = errors.New(reply)
	}
	return reply, err
}

func (c *child) order(word string) error {
	_, err := fmt.Fprintln(c.orders, word)
	if err == nil {
		_, err = c.reply()
	}
	return err
}

func (c *child) end() error {
	_ = c.orders.Close()
	return c.cmd.Wait()
}
