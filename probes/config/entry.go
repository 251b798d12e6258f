package config

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

var hostPattern = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

// parseEntry splits an entry as the daemon does, which also shortens an IPv6 address.
func parseEntry(v Value) Master {
	if v.Kind != String || v.Text == "" {
		return Master{Entry: v.String(), Host: v.String(), Invalid: whyNotText(v)}
	}
	m := Master{Entry: v.Text, Host: v.Text}
	host, port, hasPort := v.Text, "", false
	if inner, ok := strings.CutPrefix(host, "["); ok {
		host, port, hasPort = strings.Cut(inner, "]:")
		if !hasPort {
			m.Invalid = "Salt takes brackets only with a port: write the address bare, or as '[ADDRESS]:4506'"
			return m
		}
	} else if strings.Count(host, ":") == 1 {
		host, port, hasPort = strings.Cut(host, ":")
	}
	if address, err := netip.ParseAddr(host); err == nil {
		host = address.String()
	} else if len(host) > 255 || !hostPattern.MatchString(host) || v.Text[0] == '[' {
		m.Invalid = whyNoHost(v.Text)
		return m
	}
	m.Host = host
	if hasPort {
		n, _ := strconv.Atoi(strings.TrimSpace(port))
		if m.Port = validPort(n); m.Port == 0 {
			m.Invalid = "what follows the colon is not a port"
		}
	}
	return m
}

func whyNotText(v Value) string {
	switch v.Kind {
	case Null, String:
		return "it is empty"
	case List:
		return "YAML reads brackets as a list: put the entry in quotes"
	case Map:
		return "YAML reads a colon and a space as a mapping: write HOST:PORT with no space"
	default:
		return "YAML reads it as a number or a truth value: put the entry in quotes"
	}
}

func whyNoHost(entry string) string {
	switch {
	case strings.ContainsAny(entry, ",;"):
		return "Salt takes the whole text for one name: write a list, with `- NAME` on a line for each master"
	case strings.ContainsAny(entry, " \t\n"):
		return "Salt takes the whole text for one name: start each master's line with a dash and a space"
	}
	return "it is neither a host name nor an address"
}
