package remote

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"saltlink/backend/link"
)

type entry struct {
	host, user, port, priv, sudo string
	options                      []string
}

func (r *roster) target(id string, fields map[string]yaml.Node) (Target, error) {
	e, err := decodeEntry(fields)
	if err != nil {
		return Target{}, err
	}
	target, err := ParseTarget(cmp.Or(e.host, id))
	if err != nil {
		return Target{}, err
	}
	if name := link.Clean(id); name != link.LocalHost && name != "" {
		target.Name = name
	}
	if e.user != "" {
		err = target.setUser(e.user)
	}
	if e.port != "" {
		err = errors.Join(err, target.setPort(e.port))
	}
	target.Sudo = slices.Contains([]string{"true", "yes", "on", "1"}, e.sudo)
	if !target.Sudo && !slices.Contains([]string{"", "false", "no", "off", "0"}, e.sudo) {
		err = errors.Join(err, fmt.Errorf("sudo is true or false, not %.20q", e.sudo))
	}
	if e.priv != "" && e.priv != "agent-forwarding" {
		e.options = append(e.options, `IdentityFile="`+e.priv+`"`)
	}
	for _, option := range e.options {
		err = errors.Join(err, r.addOption(&target, option))
	}
	return target, err
}

func decodeEntry(fields map[string]yaml.Node) (e entry, err error) {
	for key, value := range map[string]*string{
		"host": &e.host, "user": &e.user, "port": &e.port, "priv": &e.priv, "sudo": &e.sudo,
	} {
		if node, given := fields[key]; given && node.Decode(value) != nil {
			return e, fmt.Errorf("%s must be one word", key)
		}
		*value = strings.TrimSpace(*value)
	}
	e.sudo = strings.ToLower(e.sudo)
	if node, given := fields["ssh_options"]; given && node.Kind == yaml.ScalarNode && node.Tag == "!!str" {
		e.options = []string{node.Value}
	} else if given && node.Decode(&e.options) != nil {
		return e, errors.New("ssh_options must be a list of Name=value")
	}
	return e, nil
}

// passedOptions say where a host is and who asks. Others could run a command or weaken a check,
// which a file of names must not.
var passedOptions = []string{
	"addressfamily", "certificatefile", "connecttimeout", "identitiesonly", "identityfile", "port", "proxyjump", "user",
}

var (
	sshOption  = regexp.MustCompile(`^\s*(\w+)\s*[=\s]\s*(.*?)\s*$`)
	plainValue = regexp.MustCompile(`^([^" [:cntrl:]]+|"[^"[:cntrl:]]+")$`)
)

func (r *roster) addOption(target *Target, option string) error {
	parts := sshOption.FindStringSubmatch(option)
	if parts == nil {
		return fmt.Errorf("%.80q is not an option of ssh", option)
	}
	name, value := strings.ToLower(parts[1]), parts[2]
	if !slices.Contains(passedOptions, name) {
		r.note("the ssh option %.40s is not passed on; set it in ssh's own config", parts[1])
		return nil
	}
	if name == "proxyjump" || name == "user" {
		value = strings.Trim(value, `"'`)
		for hop := range strings.SplitSeq(value, ",") {
			if _, err := ParseTarget(hop); err != nil {
				return fmt.Errorf("%s: %w", parts[1], err)
			}
		}
	}
	if !plainValue.MatchString(value) {
		return fmt.Errorf("%.80q is not a value of %s", value, parts[1])
	}
	target.Options = append(target.Options, parts[1]+"="+value)
	return nil
}
