package cli

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"saltlink/backend/history"
	"saltlink/backend/link"
)

// schema is docs/json.md read as one: for each heading, the type of each field.
type schema map[string]map[string]string

func readSchema(t *testing.T) schema {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "json.md"))
	if err != nil {
		t.Fatal(err)
	}
	s, heading := schema{}, ""
	for line := range strings.Lines(string(page)) {
		if strings.HasPrefix(line, "##") {
			heading = strings.TrimSpace(strings.TrimLeft(line, "#"))
			s[heading] = map[string]string{}
		} else if strings.HasPrefix(line, "| `") {
			cells := strings.Split(strings.TrimRight(line, " |\r\n"), " | ")
			for name := range strings.SplitSeq(cells[0], ",") {
				s[heading][strings.Trim(name, "|` ")] = regexp.MustCompile(`\[|\]\(.*?\)`).
					ReplaceAllString(cells[1], "")
			}
		}
	}
	return s
}

// want walks a decoded value, which may be any JSON at all, beside its documented type.
func (s schema) want(t *testing.T, path, kind string, value any) {
	t.Helper()
	kind = strings.TrimSuffix(kind, ", optional")
	kind, nullable := strings.CutSuffix(kind, " or null")
	fits := false
	switch value := value.(type) {
	case nil:
		fits = nullable
	case bool:
		fits = kind == "boolean"
	case float64:
		fits = kind == "number"
	case string:
		_, notTime := time.Parse(time.RFC3339, value)
		fits = kind == "string" || (kind == "time" && notTime == nil)
	case []any:
		var itemKind string
		itemKind, fits = strings.CutPrefix(kind, "list of ")
		for _, item := range value {
			s.want(t, path+"[]", strings.Trim(itemKind, "()"), item)
		}
	case map[string]any:
		fits = s.wantObject(t, path, kind, value)
	}
	if !fits && kind != "any" {
		t.Errorf("docs/json.md says that %s is %s, and it is %#v", path, kind, value)
	}
}

func (s schema) wantObject(t *testing.T, path, kind string, object map[string]any) bool {
	t.Helper()
	itemKind, isMap := strings.CutPrefix(kind, "map of ")
	if !isMap && s[kind] == nil {
		return false
	}
	for name, value := range object {
		switch {
		case isMap:
			s.want(t, path+"."+name, itemKind, value)
		case s[kind][name] == "":
			t.Errorf("docs/json.md lacks %s.%s", path, name)
		default:
			s.want(t, path+"."+name, s[kind][name], value)
		}
	}
	for name, fieldKind := range s[kind] {
		if _, there := object[name]; !there && !strings.HasSuffix(fieldKind, ", optional") {
			t.Errorf("docs/json.md promises %s.%s, which is missing", path, name)
		}
	}
	return true
}

func TestRealOutputIsAsTheJSONPageSays(t *testing.T) {
	s := readSchema(t)
	want := func(document string, r ran) {
		t.Helper()
		var value any
		if err := json.Unmarshal([]byte(r.stdout), &value); err != nil {
			t.Fatalf("%s: %v\n%s%s", document, err, r.stdout, r.stderr)
		}
		s.want(t, document, document, value)
	}
	d, run := onStandIn(t, "healthy")
	want("check", run("check", "--deep", "--json"))
	want("Actions", run("failback", "--dry-run", "--json"))
	want("Actions", run("fix", "keepalive-default", "--dry-run", "--json"))
	want("Actions", run("failover", "--yes", "--json"))
	want("history", run("history", "--json"))
	want("config", run("config", "--json"))
	want("report", run("report", "--json", "-o", filepath.Join(d.Dir, "report.zip")))
	d.Masters[0].Kill()
	want("check", run("check", "--json"))
	d.Minions[0].Kill()
	want("check", run("check", "--json"))
	want("check", runLine(t, "check", "--json", "-c", d.StateDir))
	want("Actions", runLine(t, "failover", "--dry-run", "--json", "-c", d.StateDir))
	want("config", runLine(t, "config", "--json", "-c",
		filepath.Join("..", "..", "probes", "config", "testdata", "samples", "drop-in-broken")))
}

// Real output shows only some of the optional fields. The types have them all.
func TestTheJSONPageHasEveryField(t *testing.T) {
	s := readSchema(t)
	var compare func(heading string, goType reflect.Type)
	compare = func(heading string, goType reflect.Type) {
		for slices.Contains([]reflect.Kind{reflect.Pointer, reflect.Slice}, goType.Kind()) {
			goType = goType.Elem()
		}
		var names []string
		for _, field := range reflect.VisibleFields(goType) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "" || name == "-" {
				continue
			}
			names = append(names, name)
			inner := regexp.MustCompile(`^list of | or null|, optional`).ReplaceAllString(s[heading][name], "")
			if s[inner] != nil {
				compare(inner, field.Type)
			}
		}
		documented := slices.Sorted(maps.Keys(s[heading]))
		if !slices.Equal(documented, slices.Sorted(slices.Values(names))) {
			t.Errorf("docs/json.md gives a %s the fields %v, and %v has %v", heading, documented, goType, names)
		}
	}
	compare("minion", reflect.TypeFor[link.Snapshot]())
	compare("event", reflect.TypeFor[link.Event]())
	compare("period", reflect.TypeFor[link.Period]())
	compare("total", reflect.TypeFor[history.Totals]())
}
