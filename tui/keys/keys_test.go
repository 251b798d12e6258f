package keys

import (
	"flag"
	"os"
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
	const path = "../../docs/keys.md"
	page := "<!-- Made by `make docs` from tui/keys. -->\n# Keys\n\n" +
		"In the console, `?` lists the keys of the current screen.\n\n" + Markdown()
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if data, err := os.ReadFile(path); err != nil || strings.ReplaceAll(string(data), "\r\n", "\n") != page {
		t.Errorf("docs/keys.md is stale; run make docs (%v)", err)
	}
}
