package report

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/diagnose"
	"saltlink/backend/link"
)

func TestMaskLeavesNoNameAndTheSameVerdict(t *testing.T) {
	finger := must(fixture().Observe(t.Context(), link.Quick)).Masters[0].Rehearsal.OwnFinger
	for name, c := range map[string]struct{ replacements, names []string }{
		"as saved": {nil, []string{"web01", "example", "192.0.2.", finger[:11]}},
		"short names": {
			[]string{"m1.example.com", "Zeus", "m2.example.com", "hera_2", "web01", "PAY-DB.corp.acme.io"},
			[]string{"zeus", "hera", "pay-db", "acme"},
		},
		"ipv6": {
			[]string{"192.0.2.11:", "[fd12:3::11]:", "192.0.2.11", "fd12:3::11"}, []string{"fd12"},
		},
		"operator": {
			[]string{`"who":"root"`, `"who":"carol as root over ssh from 10.9.8.7"`, "by root", "by carol"},
			[]string{"carol", "10.9.8.7"},
		},
		"a home":                {[]string{"/opt/salt", "/home/carol/venv"}, []string{"carol"}},
		"an id like a stand-in": {[]string{"web01", "master-1"}, []string{`"master-1"`}},
	} {
		archive := written(Options{Mask: true}, liveWith(c.replacements...), unreachable{})
		for _, file := range []string{summaryName, documentName} {
			text := strings.ToLower(part(archive, file))
			for _, word := range append(c.names, "db7", "deploy") {
				if at := strings.Index(text, word); at >= 0 {
					t.Errorf("%s: %s holds %q", name, file, text[max(0, at-40):min(len(text), at+40)])
				}
			}
		}
		// The facts still fit together only if each name has the same stand-in everywhere.
		minion := hostsOf(must(readText(string(archive))))[0].Minions(t.Context())[0]
		saved := minion.Check(t.Context(), link.Quick)
		replayed := diagnose.Diagnose(must(minion.Observe(t.Context(), link.Quick)))
		want(t, name+": verdict of the masked facts", fmt.Sprint(replayed.Status, replayed.AttachedTo),
			fmt.Sprint(link.StatusOK, saved.AttachedTo))
		move := must(minion.History(t.Context(), link.Query{})).Events[4]
		want(t, name+": move", move.From+" "+move.To, saved.Masters[0].Name+" "+saved.Masters[1].Name)
	}
}

func TestMaskSparesTheWordsThatProgramsRead(t *testing.T) {
	minion := liveWith("m2.example.com", "standby.example.com", "web01", "keepalive", `"who":"root"`,
		`"who":"operator as root over ssh from 10.9.8.7"`)
	masked := part(written(Options{Mask: true}, minion), documentName)
	wantIn(t, masked, `"state": "standby"`, `"code": "keepalive-default"`, `"cause": "operator"`, `"id": "minion-1"`,
		` as root over ssh from 198.18.`)
	for _, name := range []string{"standby.", `: "keepalive"`, "operator as"} {
		want(t, "the report holds "+name, strings.Contains(masked, name), false)
	}
}

// A field of free text with one of those names would go unmasked.
func TestSparedFieldsHoldNoFreeText(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(kind reflect.Type) {
		if seen[kind] {
			return
		}
		seen[kind] = true
		switch kind.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if slices.Contains(keywordFields, name) && field.Type == reflect.TypeFor[string]() &&
					!strings.HasSuffix(kind.Name(), "Socket") {
					t.Errorf("%s.%s is free text", kind, field.Name)
				}
				if field.IsExported() {
					visit(field.Type)
				}
			}
		default:
		}
	}
	visit(reflect.TypeFor[document]())
	visit(reflect.TypeFor[link.Observation]())
}

func TestMaskedText(t *testing.T) {
	m := newMasker(nil)
	m.learn("master", "m1.example.com")
	m.learn("minion", "12")
	m.learnParts()
	for _, c := range [][2]string{
		{"__master_alive_M1.example.com: m1.conf, m10", "__master_alive_master-1: name-1.conf, m10"},
		{"10.0.0.1:4505 to 10.0.0.12, then 10.0.0.1.", "198.18.0.1:4505 to 198.18.0.2, then 198.18.0.1."},
		{"[fe80::1]:4506, ::1 and 0.0.0.0", "[2001:db8:5a17::3]:4506, ::1 and 0.0.0.0"},
		{"minion 12 on Salt 3006.12 at 12:12:12", "minion minion-1 on Salt 3006.12 at 12:12:12"},
		{"lookup old.corp.net in minion.d/link.conf", "lookup name-2 in minion.d/link.conf"},
		{"key " + strings.Repeat("a1:", 31) + "a1.", "key key-1."},
	} {
		want(t, c[0], m.text(c[0]), c[1])
	}
}

// fromRoster is reached by a user and a host that its name does not show.
type fromRoster struct{ live }

func (m fromRoster) Observe(ctx context.Context, depth link.Depth) (link.Observation, error) {
	seen, err := m.live.Observe(ctx, depth)
	return link.Aim(link.Target{Host: "web01", SSH: "carol@zeus:2222"}, seen), err
}

func TestMaskCoversTheWayThatAdviceNames(t *testing.T) {
	wantIn(t, part(written(Options{}, fromRoster{liveWith()}), documentName), "saltlink -H carol@zeus:2222 ")
	wantIn(t, part(written(Options{Mask: true}, fromRoster{liveWith()}), documentName),
		"saltlink -H user-1@host-1:2222 ")
}
