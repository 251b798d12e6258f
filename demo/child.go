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
	"saltlink/probes/role"
)

const (
	okReply      = "ok"
	childTimeout = 2 * time.Minute
)

var minionRole = role.Role{Name: "saltlink-demo-minion", Variable: "SALTLINK_DEMO_ROLE"}

func init() {
	if minionRole.Value() == "" {
		return
	}
	if err := runMinion(os.Args[1:]); err != nil {
		fmt.Println(strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
	os.Exit(0)
}

// runMinion takes the arguments of salt-minion, and lives until its input ends, as it does however the parent dies.
func runMinion(args []string) error {
	if len(args) != 3 {
		return errors.New("usage: ROOT/bin/salt-minion -c DIR")
	}
	minion, err := standin.StartMinion(args[2], filepath.Dir(filepath.Dir(args[0])))
	if err != nil {
		return err
	}
	fmt.Println(okReply)
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); fmt.Println(okReply) {
		if orders.Text() == "freeze" {
			minion.Freeze()
		} else {
			minion.Thaw()
		}
	}
	return nil
}

type child struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	replies *bufio.Reader
}

func spawn(args ...string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.Command(self, args...)}
	c.cmd.Args[0], c.cmd.Env = minionRole.Name, append(os.Environ(), minionRole.Env("minion")...)
	c.cmd.SysProcAttr = detached()
	if c.orders, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	output, err := c.cmd.StdoutPipe()
	if err == nil {
		c.replies, err = bufio.NewReader(output), c.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	if err := c.reply(); err != nil {
		c.end()
		return nil, fmt.Errorf("the demo's minion did not start: %w", err)
	}
	return c, nil
}

func (c *child) reply() error {
	defer time.AfterFunc(childTimeout, func() { _ = c.cmd.Process.Kill() }).Stop()
	line, err := c.replies.ReadString('\n')
	if reply := strings.TrimSuffix(line, "\n"); err == nil && reply != okReply {
		return errors.New(reply)
	}
	return err
}

func (c *child) end() {
	_ = c.orders.Close()
	_ = c.cmd.Wait() // It may have ended by itself, over a rejected key.
}
