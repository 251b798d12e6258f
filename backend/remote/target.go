package remote

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"saltlink/backend/link"
)

// Target is one host to reach.
type Target struct {
	// Name is the host as the operator named it, or its id in a roster.
	Name string
	// Host is a name, an alias from ssh's config, or an address. User and Port may be left to that config.
	Host, User string
	Port       int
	// Options are more of ssh's options, as Name=value.
	Options []string
	Sudo    bool
}

const longestName = 253

// plain tells that a name starts with a letter, a digit or _, and holds only those and the marks.
// ssh puts names into the shell commands of its own config, such as ProxyCommand, so no other may reach it.
func plain(name, marks string) bool {
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && (i == 0 || !strings.ContainsRune(marks, r)) {
			return false
		}
	}
	return name != "" && len(name) <= longestName
}

func plainHost(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Zone() == "" || plain(address.Zone(), ".-")
	}
	return plain(host, ".+-")
}

// plainUser allows a Windows domain in front.
func plainUser(user string) bool {
	domain, name, qualified := strings.Cut(user, `\`)
	return plain(domain, ".+-@:") && (!qualified || plain(name, ".+-@"))
}

// ParseTarget reads [user@]host[:port] or ssh://[user@]host[:port].
func ParseTarget(text string) (Target, error) {
	text = strings.TrimSpace(text)
	target, rest := Target{Name: text}, text
	if text == link.LocalHost {
		target.Name = "ssh://" + text // that name stands for this machine
	}
	if len(rest) > len("ssh://") && strings.EqualFold(rest[:len("ssh://")], "ssh://") {
		rest = strings.TrimSuffix(rest[len("ssh://"):], "/")
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if err := target.setUser(rest[:at]); err != nil {
			return Target{}, err
		}
		rest = rest[at+1:]
	}
	colon := strings.LastIndex(rest, ":")
	if colon >= 0 && (strings.Count(rest, ":") == 1 || strings.HasSuffix(rest[:colon], "]")) {
		if err := target.setPort(rest[colon+1:]); err != nil {
			return Target{}, fmt.Errorf("%.80q: %w", text, err)
		}
		rest = rest[:colon]
	}
	if strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]") {
		rest = rest[1 : len(rest)-1]
	}
	if !plainHost(rest) {
		return Target{}, fmt.Errorf("%.80q is not a host: "+
			"a name holds only letters, digits and _ . + -, and does not start with - or a dot", text)
	}
	target.Host = rest
	return target, nil
}

func (t *Target) setUser(user string) error {
	if !plainUser(user) {
		return fmt.Errorf("%.80q is not a user: "+
			"a name holds only letters, digits and _ . + - @ : \\, and does not start with -", user)
	}
	t.User = user
	return nil
}

func (t *Target) setPort(text string) error {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return fmt.Errorf("%.20q is not a port", text)
	}
	t.Port = int(port)
	return nil
}

func (t Target) arguments() []string {
	var args []string
	if t.User != "" {
		args = append(args, "-l", t.User)
	}
	if t.Port != 0 {
		args = append(args, "-p", strconv.Itoa(t.Port))
	}
	for _, option := range t.Options {
		args = append(args, "-o", option)
	}
	return append(args, "--", t.Host)
}

// Distinct drops each target that repeats an earlier one, so that no minion is counted or acted on twice.
func Distinct(targets []Target) []Target {
	var kept []Target
	seen := map[string]bool{}
	for _, target := range targets {
		key := fmt.Sprintf("%q %q %d %q", strings.ToLower(target.Host), target.User, target.Port, target.Options)
		if !seen[key] {
			seen[key], kept = true, append(kept, target)
		}
	}
	return kept
}
