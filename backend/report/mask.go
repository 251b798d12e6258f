package report

import (
	"bytes"
	"encoding/json"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"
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
	m.learnFromText()
	m.learnParts()
	var masked document
	err = json.Unmarshal(m.rewrite(data), &masked)
	return masked, err
}

func (m *masker) learnEntry(e entry) {
	for _, master := range e.Snapshot.Masters {
		m.learnMasters(master.Name)
	}
	m.learn("minion", e.Snapshot.ID)
	m.learnHost(e.Snapshot.Host)
	for _, job := range e.Snapshot.Jobs {
		m.learnMasters(job.Master)
	}
	for _, option := range e.Snapshot.Options {
		if kind := namingOptions[option.Name]; kind != "" {
			m.learnWords(kind, option.Value)
		}
	}
	for _, period := range e.History.Periods {
		m.learnMasters(period.Master)
	}
	for _, event := range e.History.Events {
		m.learnMasters(event.From, event.To)
		if record := event.Record; record != nil {
			m.learn("minion", record.Plan.ID)
			m.learnHost(record.Plan.Host)
			m.learnMasters(record.Plan.Request.To, record.Plan.Request.From)
			m.learnWords("user", record.Who)
		}
	}
}

// namingOptions may name something without being a valid entry, such as two masters in one string.
var namingOptions = map[string]string{
	"master": "master", "id": "minion", "user": "user", "source_address": "host", "append_domain": "domain",
}

func (m *masker) learnWords(kind, text string) {
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		m.learn(kind, word)
	}
}

func isSeparator(r rune) bool { return strings.ContainsRune(` ,;:()[]{}"'@\/=`, r) }

func (m *masker) learnMasters(entries ...string) {
	for _, entry := range entries {
		m.learn("master", hostOf(entry))
	}
}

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
func (m *masker) learnFromText() {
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
		for _, match := range regexp.MustCompile(rule[1]).FindAllSubmatch(m.original, -1) {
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
