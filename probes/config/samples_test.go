package config

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// answer is what Salt's own loader made of a sample.
type answer struct {
	Options map[string]Value
	Differs map[string]map[string]Value
	Error   bool
	File    string
}

// loadAlone keeps a minion_id of the host that runs the tests out of the result.
func loadAlone(dir, version string) Config {
	return LoadWith(dir, Installation{SaltVersion: version, OS: "linux"},
		map[string][]byte{filepath.Join(DefaultDirs()[0], idFile): nil})
}

func samples(t testing.TB) []string {
	dirs, _ := filepath.Glob("testdata/samples/*")
	if len(dirs) == 0 {
		t.Fatal("no samples")
	}
	return dirs
}

func TestSamplesGiveSaltsAnswer(t *testing.T) {
	for _, dir := range samples(t) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			if runtime.GOOS == "windows" &&
				(strings.Contains(dir, "root-dir") || strings.Contains(dir, "ignored-names")) {
				t.Skip("the answer holds for Unix paths")
			}
			var want answer
			data, _ := os.ReadFile(filepath.Join(dir, "expected.json"))
			if err := json.Unmarshal(data, &want); err != nil {
				t.Fatal(err)
			}
			for _, version := range []string{"3006.9", "3006.29", "3007.16", "3008.4"} {
				compare(t, version, loadAlone(dir, version), want)
			}
		})
	}
}

func compare(t *testing.T, version string, got Config, want answer) {
	t.Helper()
	if (got.Problem != nil) != want.Error || want.Error && got.Problem.File != want.File {
		t.Fatalf("%s: problem %v, want one in %q", version, got.Problem, want.File)
	}
	options := maps.Clone(want.Options)
	maps.Copy(options, want.Differs[version])
	for name, value := range options {
		if diff := cmp.Diff(value, got.Values[name]); diff != "" {
			t.Errorf("%s: %s: %s", version, name, diff)
		}
	}
}

func TestConfigSurvivesJSON(t *testing.T) {
	for _, dir := range samples(t) {
		before := loadAlone(dir, "3006.9")
		var after Config
		data, err := json.Marshal(before)
		if err == nil {
			err = json.Unmarshal(data, &after)
		}
		if diff := cmp.Diff(before, after); err != nil || diff != "" {
			t.Errorf("%s: %v %s", dir, err, diff)
		}
	}
}
