package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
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
	var set struct { // The observation has them also when they have ended.
		Hold       link.Hold
		GuardPause link.Term `json:"guard_pause"`
	}
	_ = json.Unmarshal(e.Observation, &set) // This program has just written it.
	m.learnMasters(set.Hold.Master)
	m.learnWords("user", set.Hold.Who+" "+set.GuardPause.Who)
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
		m.learnWords("user", user)
		text = host
	}
	m.learn("host", hostOf(text))
}

// learnFromText finds names by the words round them, in log lines and paths.
func (m *masker) learnFromText() {
	// Advice names the user and the host that a roster has for an id.
	for _, match := range regexp.MustCompile(`saltlink -H '?([^ ']+)`).FindAllSubmatch(m.original, -1) {
		m.learnHost(string(match[1]))
	}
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

// commonWords identify nobody, and replacing them would garble paths and sentences.
var commonWords = strings.Fields(`salt minion master local localhost root system administrator sudo ssh via over through
	from by as on uid user guard saltlink none null true false unknown ok warning critical info single failover failback
	tcp zeromq ws linux windows`)

type masker struct {
	// original is the text to be masked. No stand-in may occur in it.
	original []byte
	standIns map[string]string
	// taken holds, for each way that stand-ins begin, the words of the original that begin so.
	taken     map[string]map[string]bool
	counts    map[string]int
	longest   int
	finger    *regexp.Regexp
	ipv4      *regexp.Regexp
	ipv6      *regexp.Regexp
	longName  *regexp.Regexp
	extension *regexp.Regexp
}

func newMasker(original []byte) *masker {
	return &masker{
		original: original, standIns: map[string]string{}, taken: map[string]map[string]bool{},
		counts:   map[string]int{},
		finger:   regexp.MustCompile(`^[0-9a-f]{2}(?::[0-9a-f]{2}){15,}`),
		ipv4:     regexp.MustCompile(`^\d{1,3}(?:\.\d{1,3}){3}`),
		ipv6:     regexp.MustCompile(`^[0-9a-f]{0,4}(?::[0-9a-f]{0,4}){2,7}`),
		longName: regexp.MustCompile(`^[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)+\.[a-z]{2,}`),
		extension: regexp.MustCompile(
			`\.(?:conf|bak|orig|py|pyc|log|gz|zip|exe|pid|pub|pem|ipc|db|service|rpmnew|ya?ml)$`),
	}
}

// learn gives a name a stand-in such as master-1, unless it has one or needs none.
func (m *masker) learn(kind, name string) {
	name = lower(name)
	_, err := netip.ParseAddr(name)
	if err == nil || name == "" || m.standIns[name] != "" || slices.Contains(commonWords, name) {
		return
	}
	// Ports, uids and the groups of an IPv6 address come up when a value is split into words.
	if kind != "minion" && (strings.Trim(name, "0123456789-") == "" || len(name) <= 4 && m.isInAddress(name)) {
		return
	}
	m.standIns[name] = m.fresh(kind, func(n int) string { return kind + "-" + strconv.Itoa(n) })
	m.longest = max(m.longest, len(name))
}

func (m *masker) isInAddress(group string) bool {
	return strings.Trim(group, "0123456789abcdef") == "" &&
		(bytes.Contains(m.original, []byte(":"+group+":")) || bytes.Contains(m.original, []byte(group+"::")) ||
			bytes.Contains(m.original, []byte("::"+group)))
}

// learnParts covers a full name's first label and its domain, which turn up alone in paths and file names.
func (m *masker) learnParts() {
	for _, name := range slices.Sorted(maps.Keys(m.standIns)) {
		if label, domain, found := strings.Cut(name, "."); found {
			m.learn("name", label)
			if strings.Contains(domain, ".") {
				m.learn("domain", domain)
			}
		}
	}
}

func (m *masker) fresh(kind string, nth func(int) string) string {
	for {
		m.counts[kind]++
		if standIn := nth(m.counts[kind]); !m.isTaken(standIn) {
			return standIn
		}
	}
}

// isTaken searches the original once for each kind of stand-in, since a fleet needs thousands.
func (m *masker) isTaken(standIn string) bool {
	prefix := standIn[:strings.LastIndexAny(standIn, "-.:")+1]
	if m.taken[prefix] == nil {
		m.taken[prefix] = map[string]bool{}
		for _, rest := range bytes.Split(m.original, []byte(prefix))[1:] {
			m.taken[prefix][prefix+string(rest[:len(rest)-len(bytes.TrimLeft(rest, "0123456789abcdef"))])] = true
		}
	}
	return m.taken[prefix][standIn]
}

// text replaces, in one pass, the longest name or address that begins at each word.
func (m *masker) text(text string) string {
	var out strings.Builder
	folded := lower(text)
	for i := 0; i < len(text); {
		if folded[i] != ' ' && (i == 0 || !isAlphanumeric(folded[i-1])) {
			if standIn, length := m.at(folded, i); length > 0 {
				out.WriteString(standIn)
				i += length
				continue
			}
		}
		out.WriteByte(text[i])
		i++
	}
	return out.String()
}

func (m *masker) at(text string, i int) (standIn string, length int) {
	rest := text[i:]
	for length = min(m.longest, len(rest)); length > 0; length-- {
		if (length == len(rest) || !isAlphanumeric(rest[length])) && m.standIns[rest[:length]] != "" &&
			standsAlone(text, i, i+length) {
			break
		}
	}
	// Most words are neither an address nor a long name, and the patterns are slow.
	word := rest[:len(rest)-len(strings.TrimLeft(rest, "abcdefghijklmnopqrstuvwxyz0123456789-.:"))]
	if strings.Count(word, ".") < 2 && strings.Count(word, ":") < 3 && !strings.Contains(word, "::") {
		return m.standIns[rest[:length]], length
	}
	if finger := m.finger.FindString(rest); finger != "" {
		m.learn("key", finger)
		return m.standIns[finger], len(finger)
	}
	if address, size := m.addressAt(rest); size > length {
		return m.address(address), size
	}
	if name := m.longName.FindString(rest); len(name) > length && !m.extension.MatchString(name) &&
		!strings.HasPrefix(name, "salt.modules.") {
		m.learn("name", name)
		length = len(name)
	}
	return m.standIns[rest[:length]], length
}

// standsAlone keeps an id that is a number from being found in every time, version and address.
func standsAlone(text string, start, end int) bool {
	const spaces = ` "'/\`
	return strings.Trim(text[start:end], "0123456789.") != "" ||
		(start == 0 || strings.IndexByte(spaces, text[start-1]) >= 0) &&
			(end == len(text) || strings.IndexByte(spaces, text[end]) >= 0)
}

func (m *masker) addressAt(text string) (netip.Addr, int) {
	candidate := m.ipv4.FindString(text)
	if candidate == "" && !strings.HasPrefix(text, "::ffff:") {
		candidate = m.ipv6.FindString(text)
	}
	for _, written := range [...]string{candidate, strings.TrimSuffix(candidate, ":")} {
		address, err := netip.ParseAddr(written)
		if err == nil && !address.IsUnspecified() && address != netip.IPv6Loopback() {
			return address, len(written)
		}
	}
	return netip.Addr{}, 0
}

// address picks a stand-in of the same family, from a range that no real host has. Loopback stays loopback.
func (m *masker) address(address netip.Addr) string {
	key := address.String()
	if m.standIns[key] == "" {
		m.standIns[key] = m.fresh("address", func(n int) string {
			switch {
			case address.Is6():
				return fmt.Sprintf("2001:db8:5a17::%x", n)
			case address.IsLoopback():
				return fmt.Sprintf("127.18.%d.%d", n>>8&0xff, n&0xff)
			default:
				return fmt.Sprintf("198.%d.%d.%d", 18+n>>16, n>>8&0xff, n&0xff)
			}
		})
	}
	return m.standIns[key]
}

// lower folds ASCII only, so that places in the text stay where they are.
func lower(text string) string {
	folded := []byte(text)
	for i, c := range folded {
		if c >= 'A' && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		}
	}
	return string(folded)
}

func isAlphanumeric(c byte) bool { return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' }
