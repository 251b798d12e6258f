package config

import (
	"github.com/hbollon/go-edlib"
	"slices"
	"strings"
)

const maxOtherKeys = 100

// neighbours are real options of Salt that are spelt almost like a link option.
var neighbours = []string{
	"master_id", "master_ip", "master_list", "master_roots", "master_stats", "master_tops", "master_uri",
	"auth_retries", "fileclient", "mine_interval",
}

// aliases are names that people give to link options and that no count of typos would find.
var aliases = map[string]string{
	"minion_id":              "id",
	"master_failover":        "master_type",
	"master_fallback":        "master_failback",
	"failback":               "master_failback",
	"alive_interval":         "master_alive_interval",
	"master_fingerprint":     "master_finger",
	"master_random":          "random_master",
	"tcp_keepalive_count":    "tcp_keepalive_cnt",
	"tcp_keepalive_interval": "tcp_keepalive_intvl",
}

// strayKeys gives the keys of a top-level pair that look meant for the link but that Salt does not read as such.
func strayKeys(file string, p pair) (keys []Key) {
	name := p.key.Text
	if meant := resembles(name); meant != "" {
		keys = append(keys, Key{Name: name, Source: Source{file, p.line}, Resembles: meant})
	}
	if p.value.Kind != Map {
		return keys
	}
	for nodes := range slices.Chunk(p.node.Content, 2) {
		if inner := nodes[0].Value; isOption(inner) {
			source := Source{file, lineOf(nodes[0])}
			keys = append(keys, Key{Name: inner, Source: source, Parent: name, Resembles: inner})
		}
	}
	return keys
}

func resembles(name string) (meant string) {
	if len(name) > 40 || isRead(name) || slices.Contains(neighbours, name) {
		return ""
	}
	name = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(name))
	if meant, ok := aliases[name]; ok {
		return meant
	}
	best := len(name)
	for _, o := range options {
		// The shorter a name, the likelier that a word one typo away is another word.
		allowed := min(len(o.name)/6, 2)
		if gap := len(name) - len(o.name); gap > allowed || -gap > allowed {
			continue
		}
		if d := edlib.OSADamerauLevenshteinDistance(name, o.name); d <= allowed && d < best {
			meant, best = o.name, d
		}
	}
	return meant
}
