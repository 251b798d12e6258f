package remote

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"strings"
)

//go:embed far.sh
var farScript string

// sh is a Unix host's shell, running far.sh.
type sh struct{ *launch }

func openSh(l *launch) (shell, error) {
	facts, err := l.open("sh", farScript)
	system, machine, _ := strings.Cut(facts, " ")
	l.system = platformOf(system, machine)
	return &sh{l}, err
}

func (s *sh) installed() (bool, error) { return s.whether("installed " + Protocol) }

func (s *sh) cached(b build) (bool, error) {
	return s.whether(fmt.Sprint("cached ", b.name, " ", b.size))
}

func (s *sh) whether(question string) (bool, error) {
	word, _, err := s.conn.exchange(question+"\n", s.Timeout, "yes", "no")
	return word == "yes", err
}

func (s *sh) upload(b build, sum string, content io.Reader) error {
	word, why, err := s.conn.exchange(fmt.Sprintf("put %s %d %s\n", b.name, b.size, sum), s.Timeout, "ready", "failed")
	if word == "ready" {
		if err := s.conn.steady(s.conn.in, content, s.Timeout); err != nil {
			_, _, err = s.conn.exchange("", s.Timeout) // reads to the end, for the reason
			return err
		}
		// Some megabytes may still be on their way.
		word, why, err = s.conn.exchange("", 8*s.Timeout, "stored", "garbled", "failed")
	}
	switch word {
	case "failed":
		return lasting{errors.New(why)}
	case "garbled":
		return errChecksum
	default:
		return err
	}
}

// run answers sudo's questions. A password that worked is kept for the next connection,
// and one that did not is never sent again.
func (s *sh) run() (string, error) {
	line, password := "run\n", s.sudoPassword
	if s.asRoot() {
		line = "run -n\n"
		if s.operator != nil || password != nil {
			line = "run -S\n"
		}
	}
	for asked := 0; ; asked++ {
		word, rest, err := s.conn.exchange(line, s.Timeout, wordHello, "password")
		switch {
		case err != nil:
			return "", err
		case word == wordHello:
			s.sudoPassword = password
			return rest, nil
		case !s.asRoot():
			return "", errors.New("the host asks for a password although sudo was not run")
		case asked > 0 || password == nil:
			if password, err = s.askPassword(rest, asked); err != nil {
				return "", err
			}
		}
		line = *password + "\n"
	}
}

// sudoTries is how often the operator is asked. It is sudo's own default.
const sudoTries = 3

func (s *sh) askPassword(user string, asked int) (*string, error) {
	if s.sudoPassword = nil; s.operator == nil || asked >= sudoTries {
		return nil, lasting{errors.New("sudo does not accept the password")}
	}
	if asked > 0 {
		s.operator.Tell("Sorry, try again.")
	}
	password, err := s.operator.Secret(s.life, fmt.Sprintf("[sudo] password for %.64s on %s: ", user, s.target.Name))
	if err != nil {
		return nil, lasting{fmt.Errorf("no password for sudo: %w", err)}
	}
	return &password, nil
}
