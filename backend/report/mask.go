package report

import (
	"bytes"
	"encoding/json"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"

	"saltlink/backend/link"
)

// mask works on the JSON text, so that no field, whatever its type, can be forgotten.
func mask(d document) (document, error) {
	d.Masked = true
	data, err := json.Marshal(d)
	if err != nil {
		return d, err
	}
	m := newMasker(data)
	for _, e := range d.Minions {
		m.learnEntry(e)
	}
	m.learnFromText(data)
	m.learnParts()
	var masked document
	err = json.Unmarshal(m.rewrite(data), &masked)
	return masked, err
}

func (m *masker) learnEntry(e entry) {
	for _, master := range e.Snapshot.Masters {
		m.learn("master", hostOf(master.Name))
	}
	m.learn("minion", e.Snapshot.ID)
	m.learnHost(e.Snapshot.Host)
	for _, job := range e.Snapshot.Jobs {
		m.learn("master", hostOf(job.Master))
	}
	for _, option := range e.Snapshot.Options {
		m.learnOption(option)
	}
	for _, period := range e.History.Periods {
		m.learn("master", hostOf(period.Master))
	}
	for _, event := range e.History.Events {
		m.learn("master", hostOf(event.From))
		m.learn("master", hostOf(event.To))
		if record := event.Record; record != nil {
			m.learn("minion", record.Plan.ID)
			m.learnHost(record.Plan.Host)
			m.learn("master", hostOf(record.Plan.Request.To))
			m.learn("master", hostOf(record.Plan.Request.From))
			for _, word := range strings.FieldsFunc(record.Who, isSeparator) {
				m.learn("user", word)
			}
		}
	}
}

// learnOption covers values that name something but are no valid entry, such as two masters in one string.
func (m *masker) learnOption(option link.Option) {
	kind := map[string]string{
		"master": "master", "id": "minion", "user": "user", "source_address": "host", "append_domain": "domain",
	}[option.Name]
	if kind != "" {
		for _, word := range strings.FieldsFunc(option.Value, isSeparator) {
			m.learn(kind, word)
		}
	}
}

func isSeparator(r rune) bool { return strings.ContainsRune(` ,;:()[]{}"'@\/=`, r) }

// learnHost takes a host in any form that ssh does.
func (m *masker) learnHost(text string) {
	text = strings.TrimPrefix(text, "ssh://")
	if user, host, found := strings.Cut(text, "@"); found {
		m.learn("user", user)
		text = host
	}
	m.learn("host", hostOf(text))
}

// learnFromText finds names by the words round them, in log lines and paths.
func (m *masker) learnFromText(data []byte) {
	const name = `([\w.-]*\w)`
	for _, rule := range [][2]string{
		{"master", `Master ` + name + ` could not be reached`},
		{"master", `(?:check of '|hostname: '|__master_alive_|__master_(?:disconnected|connected|failback) |` +
			`for new master |public-key from master )` + name},
		{"master", `Connection to master ` + name + ` (?:lost|re-established)`},
		{"user", `(?:/home/|/Users/|\\\\Users\\\\)` + name},
		// The bus's sockets are named after a hash of the id.
		{"hash", `minion_event_([0-9a-f]{10})`},
	} {
		for _, match := range regexp.MustCompile(rule[1]).FindAllSubmatch(data, -1) {
			m.learn(rule[0], string(match[1]))
		}
	}
}

func hostOf(entry string) string {
	if host, _, err := net.SplitHostPort(entry); err == nil {
		return host
	}
	return strings.Trim(entry, "[]")
}

// keywordFields hold saltlink's own words, which a name can equal: a master may be called standby, and a user operator.
var keywordFields = []string{
	"action", "cause", "code", "depth", "failure", "installed_check", "kind", "method", "mode", "outcome", "severity",
	"state", "status", "trust",
}

// rewrite passes each string of a compact JSON text through the masker, but for the names of fields,
// keywords and times.
func (m *masker) rewrite(data []byte) []byte {
	var out bytes.Buffer
	fieldName := regexp.MustCompile(`^"[a-z0-9_]+":`)
	for field := ""; ; {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out.Bytes(), data...)
		}
		end := stringEnd(data, start)
		quoted := data[start:end]
		isKeyword := string(data[:start]) == ":" && slices.Contains(keywordFields, field)
		var text string
		if field = ""; fieldName.Match(data[start:min(len(data), end+1)]) {
			field = string(quoted[1 : len(quoted)-1])
		} else if !isKeyword && json.Unmarshal(quoted, &text) == nil {
			if _, err := time.Parse(time.RFC3339, text); err != nil {
				quoted, _ = json.Marshal(m.text(text)) // A string always marshals.
			}
		}
		out.Write(data[:start])
		out.Write(quoted)
		data = data[end:]
	}
}
