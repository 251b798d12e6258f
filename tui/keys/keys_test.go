package keys

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the manual's tables of keys")

func TestNoKeyHasTwoMeanings(t *testing.T) {
	meanings := map[string]string{}
	for _, group := range Groups() {
		for _, binding := range group.Bindings {
			for _, name := range binding.Names() {
				if other, taken := meanings[name]; taken && binding.Does != Yes.Does { // A question has no copy.
					t.Errorf("%s means both %q and %q", name, other, binding.Does)
				}
				meanings[name] = binding.Does
			}
		}
	}
}

func TestTheManualListsTheKeys(t *testing.T) {
	const path, begin, end = "../../docs/console.md", "<!-- keys: go test ./tui/keys -update -->\n", "<!-- /keys -->"
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	page, tables := strings.ReplaceAll(string(data), "\r\n", "\n"), begin+Markdown()+end
	if *update {
		page = regexp.MustCompile("(?s)"+begin+".*"+end).ReplaceAllLiteralString(page, tables)
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if !strings.Contains(page, tables) {
		t.Error("docs/console.md is stale; run go test ./tui/keys -update")
	}
}
