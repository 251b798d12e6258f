//go:build linux

package lab

import (
	_ "embed"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

//go:embed client.py
var clientScript string

// client is the lab's one lasting Python process, which publishes jobs on any of its masters.
type client struct {
	socket string
}

type request struct {
	ConfigDir string   `json:"config_dir"`
	Minion    string   `json:"minion"`
	Function  string   `json:"function"`
	Args      []string `json:"args"`
	Timeout   float64  `json:"timeout"`
	NoWait    bool     `json:"no_wait"`
}

func (l *Lab) startClient() *client {
	script := filepath.Join(l.Dir, "client.py")
	l.write(script, clientScript, 0o644)
	output, err := os.Create(filepath.Join(l.Dir, "client.log"))
	l.must(err)
	defer output.Close()

	c := &client{socket: filepath.Join(l.Dir, "client.sock")}
	cmd := l.MasterHost.Command(l.Python(), script, c.socket)
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	l.must(cmd.Start())
	go func() { _ = cmd.Wait() }() // The reaper kills it.
	return c
}

func (c *client) call(master *Master, r request) (string, error) {
	conn, err := net.Dial("unix", c.socket)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	// The timeout applies once to publishing and once to the return.
	if err := conn.SetDeadline(time.Now().Add(time.Duration(2*r.Timeout+10) * time.Second)); err != nil {
		return "", err
	}
	r.ConfigDir = master.ConfigDir
	if err := json.NewEncoder(conn).Encode(r); err != nil {
		return "", err
	}
	var answer struct {
		Result json.RawMessage
		Error  string
	}
	if err := json.NewDecoder(conn).Decode(&answer); err != nil {
		return "", err
	}
	if answer.Error != "" {
		return "", errors.New(answer.Error)
	}
	return string(answer.Result), nil
}
