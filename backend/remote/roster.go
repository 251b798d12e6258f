package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"saltlink/backend/link"
)

var errTemplate = errors.New("it is a Jinja template, which saltlink does not run; " +
	"render it first, with `salt-call --local slsutil.renderer FILE --out=yaml`")

// rosterKeys are those that salt-ssh knows. saltlink uses the first six.
var rosterKeys = strings.Fields(`host user port sudo priv ssh_options passwd priv_passwd sudo_user tty timeout
	minion_opts thin_dir cmd_umask ssh_pre_flight ssh_pre_flight_args ssh_pre_hook set_path winrm grains
	identities_only remote_port_forwards keepalive keepalive_interval keepalive_count_max relenv`)

func readRoster(text string) (HostFile, error) {
	root, err := parseYAML(text)
	if err != nil || root == nil {
		return HostFile{}, err
	}
	r := &roster{ids: map[string]bool{}, noted: map[string]bool{}}
	for i := 0; i < len(root.Content); i++ {
		id, body := root.Content[i], root.Content[i]
		if root.Kind == yaml.MappingNode {
			i++
			body = root.Content[i]
		}
		if err := r.add(id, body); err != nil {
			return HostFile{}, fmt.Errorf("line %d: %w", id.Line, err)
		}
	}
	return r.HostFile, nil
}

func parseYAML(text string) (*yaml.Node, error) {
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	err := decoder.Decode(&document)
	for err == nil {
		if err = decoder.Decode(&second); err == nil && second.Content[0].Tag != "!!null" {
			return nil, fmt.Errorf("line %d: a roster is one YAML document", second.Line)
		}
	}
	switch {
	case jinja.MatchString(comment.ReplaceAllString(text, "$1")):
		return nil, errTemplate
	case !errors.Is(err, io.EOF) && tabIndent.MatchString(text):
		return nil, fmt.Errorf("%w; YAML is indented with blanks, and this file has a tab", err)
	case !errors.Is(err, io.EOF):
		return nil, err
	case len(document.Content) == 0:
		return nil, nil
	case document.Content[0].Kind == yaml.ScalarNode && document.Content[0].Tag != "!!null":
		return nil, errors.New("it starts as YAML, and is neither a map nor a list of hosts")
	default:
		return document.Content[0], nil
	}
}

var (
	jinja     = regexp.MustCompile(`\{%.*%\}|\{\{.*\}\}`)
	tabIndent = regexp.MustCompile(`(?m)^ *\t`)
)

type roster struct {
	HostFile
	ids, noted map[string]bool
}

func (r *roster) note(format string, args ...any) {
	if note := link.Clean(fmt.Sprintf(format, args...)); !r.noted[note] {
		r.noted[note], r.Notes = true, append(r.Notes, note)
	}
}

func (r *roster) add(id, body *yaml.Node) error {
	if id.Kind != yaml.ScalarNode {
		return errors.New("a roster maps each id to its host, and a list holds plain hosts")
	}
	if r.ids[id.Value] && id != body {
		return fmt.Errorf("%.80q is there twice", id.Value)
	}
	r.ids[id.Value] = true
	fields, err := r.fields(body)
	if err != nil {
		return fmt.Errorf("%.80q: %w", id.Value, err)
	}
	host, named := fields["host"]
	switch {
	case id == body:
	case slices.Contains(rosterKeys, strings.ToLower(id.Value)) && (!named || body.Kind != yaml.MappingNode):
		return fmt.Errorf("%q must be indented below an id", id.Value)
	case named && slices.Contains([]string{"!!bool", "!!int", "!!float"}, host.ShortTag()):
		// Such are a port after a blank, and the output of test.ping. ssh would take a number for an address.
		return fmt.Errorf("%.80q: %.80q is not a host; if it is an alias from ssh's config, put it in quotes",
			id.Value, host.Value)
	}
	target, err := r.target(id.Value, fields)
	if err != nil {
		return fmt.Errorf("%.80q: %w", id.Value, err)
	}
	r.Targets = append(r.Targets, target)
	return nil
}

// fields reads an entry, with its merge keys. An entry that is one word is its host.
func (r *roster) fields(body *yaml.Node) (map[string]yaml.Node, error) {
	if body.Kind == yaml.AliasNode {
		body = body.Alias
	}
	fields := map[string]yaml.Node{}
	if body.Kind == yaml.ScalarNode {
		fields["host"] = *body
		return fields, nil
	}
	var written map[string]yaml.Node
	if body.Kind != yaml.MappingNode {
		return nil, errors.New("an entry is a host, or a map with the key host")
	} else if err := body.Decode(&written); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(written)) {
		known := strings.ToLower(key)
		if !slices.Contains(rosterKeys, known) {
			r.note("the key %.40q is not one of a roster's, and is ignored", key)
		} else if fields[known] = written[key]; known == "passwd" || known == "priv_passwd" {
			r.note("%s is not used: ssh asks for it, for one host at a time", known)
		}
	}
	if len(fields) == 0 && len(written) > 0 {
		return nil, errors.New("it has no host, and none of a roster's keys")
	}
	return fields, nil
}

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
