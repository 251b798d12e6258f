package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxHostFile = 8 << 20

// HostFile is what a list of hosts or a salt-ssh roster says.
type HostFile struct {
	Targets []Target
	// Notes name what the file asks for and saltlink does not do.
	Notes []string
}

// ReadHosts reads a list of hosts, salt-key's list or a salt-ssh roster, in UTF-8 or UTF-16.
func ReadHosts(file io.Reader) (HostFile, error) {
	text, err := decodeText(file)
	if err != nil {
		return HostFile{}, err
	}
	read := readList
	text = acceptedKeys(text)
	if first := firstEntry(text); strings.HasPrefix(first, "{%") || strings.HasPrefix(first, "{#") {
		return HostFile{}, errTemplate
	} else if startsYAML.MatchString(first) {
		read = readRoster
	}
	hosts, err := read(text)
	if err == nil && len(hosts.Targets) == 0 {
		err = errors.New("it names no host")
	}
	return hosts, err
}

var (
	// startsYAML matches a key, an item of a list, a flow collection or a document's start,
	// and no address such as [::1]:22 or fe80::.
	startsYAML     = regexp.MustCompile(`^(---|- |\{|\[\s*(["']|$)|.*[^:]:(\s|$))`)
	trailingBlanks = regexp.MustCompile(`(?m)[ \t]+$`)
	comment        = regexp.MustCompile(`(^|\s)#.*`)
)

var (
	colour = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	// keyHeading is one of those under which salt-key prints ids.
	keyHeading = regexp.MustCompile(`(?m)^(Accepted|Denied|Unaccepted|Rejected|Local) Keys:$`)
)

// acceptedKeys turns what salt-key prints, in any of its forms, into a list of the accepted ids.
// Any other text stays as it is.
func acceptedKeys(text string) string {
	plain := colour.ReplaceAllString(text, "")
	if keyHeading.MatchString(firstEntry(plain)) {
		_, accepted, _ := strings.Cut(plain, "Accepted Keys:")
		return keyHeading.Split(accepted, 2)[0]
	}
	// A roster's entry is never a list.
	var keys map[string][]string
	if yaml.Unmarshal([]byte(plain), &keys) == nil && keys["minions"] != nil {
		return strings.Join(keys["minions"], "\n")
	}
	return text
}

func firstEntry(text string) string {
	for line := range strings.Lines(text) {
		if entry := uncommented(line); entry != "" {
			return entry
		}
	}
	return ""
}

func uncommented(line string) string { return strings.TrimSpace(comment.ReplaceAllString(line, "")) }

func decodeText(file io.Reader) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(file, maxHostFile+1))
	if err != nil {
		return "", err
	}
	if len(raw) > maxHostFile {
		return "", fmt.Errorf("it is larger than the limit of %d MB", maxHostFile>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return "", errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark")
	}
	// Marks in the middle come from files that were joined, and the odd blanks from web pages.
	tidy := strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ",
		"\x1a", "").Replace(string(text))
	return trailingBlanks.ReplaceAllString(tidy, ""), nil
}

// readList reads one host a line. Several words are refused, since they may be a table's columns and not hosts.
func readList(text string) (HostFile, error) {
	var hosts HostFile
	for i, line := range strings.Split(text, "\n") {
		entry := strings.TrimRight(uncommented(line), ",; \t")
		if len(entry) > 1 && (entry[0] == '"' || entry[0] == '\'') && entry[len(entry)-1] == entry[0] {
			entry = strings.TrimSpace(entry[1 : len(entry)-1])
		}
		if entry == "" {
			continue
		}
		target, err := ParseTarget(entry)
		if strings.ContainsAny(entry, ", \t") || (strings.HasPrefix(entry, "[") && !strings.Contains(entry, ":")) {
			err = fmt.Errorf("%.80q is not one host; a list has one on each line, and no headings", entry)
		}
		if err != nil {
			return HostFile{}, fmt.Errorf("line %d: %w", i+1, err)
		}
		hosts.Targets = append(hosts.Targets, target)
	}
	return hosts, nil
}
