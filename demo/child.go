package demo

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"saltlink/demo/internal/standin"
	"saltlink/probes/role"
	"saltlink/probes/saltcmd"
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

// Start starts the minion, or starts it anew. It returns when the bus is open, which is before the minion is attached.
func (m *Minion) Start() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.end()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	child := &exec.Cmd{
		Path: self, Args: []string{minionRole.Name, filepath.Join(m.root, "bin", "salt-minion"), "-c", m.ConfigDir},
		Env: append(os.Environ(), minionRole.Env("minion")...),
	}
	saltcmd.Detach(child)
	if m.orders, err = child.StdinPipe(); err != nil {
		return err
	}
	output, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return err
	}
	m.child, m.replies = child, bufio.NewReader(output)
	if err := m.reply(); err != nil {
		m.end()
		return fmt.Errorf("the demo's minion did not start: %w", err)
	}
	return nil
}

// Kill ends the minion's process, which leaves its pid file and sockets behind.
func (m *Minion) Kill() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.end()
}

func (m *Minion) end() {
	if m.child != nil {
		_ = m.orders.Close()
		_ = m.child.Wait() // It may have ended by itself, over a rejected key.
		m.child = nil
	}
}

// Freeze makes the minion deaf on its bus and to jobs, as SIGSTOP would.
func (m *Minion) Freeze() error { return m.order("freeze") }

// Thaw ends a Freeze.
func (m *Minion) Thaw() error { return m.order("thaw") }

func (m *Minion) order(word string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.child == nil {
		return fmt.Errorf("%s is not running", m.ID)
	}
	if _, err := fmt.Fprintln(m.orders, word); err != nil {
		return err
	}
	return m.reply()
}

func (m *Minion) reply() error {
	process := m.child.Process
	defer time.AfterFunc(childTimeout, func() { _ = process.Kill() }).Stop()
	line, err := m.replies.ReadString('\n')
	if reply := strings.TrimSuffix(line, "\n"); err == nil && reply != okReply {
		return errors.New(reply)
	}
	return err
}
