//go:build linux

package lab

import (
	_ "embed"
	"encoding/json"
	"errors"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

//go:embed client.py
var clientScript string

// client is a lasting Python process, which publishes jobs on any master of its release.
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

// client returns the one of the master's release, which it starts when it is first needed.
func (m *Master) client() *client {
	start, _ := m.lab.clients.LoadOrStore(m.venv, sync.OnceValue(func() *client { return m.lab.startClient(m.venv) }))
	return start.(func() *client)()
}

func (l *Lab) startClient(venv string) *client {
	stem := filepath.Join(l.Dir, "client-"+filepath.Base(venv))
	l.write(stem+".py", clientScript, 0o644)
	output, err := os.Create(stem + ".log")
	l.must(err)
	defer output.Close()

	c := &client{socket: stem + ".sock"}
	cmd := l.MasterHost.Command(filepath.Join(venv, "bin/python3"), stem+".py", c.socket)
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
