package fix

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
)

// A file that is taken for saltlink's own is rewritten,
// so it must hold nothing that could be lost or that sets another option.
func FuzzDropIn(f *testing.F) {
	own := dropIn{true, []part{{link.CodeExitsOnMasterLoss, []setting{{"master_tries", "-1"}}}}}.bytes()
	f.Add(own)
	f.Add(bytes.ReplaceAll(own, []byte("\n"), []byte("\r\n")))
	f.Add(append(own[:len(own):len(own)], "master: m9\n"...))
	f.Add(bytes.ReplaceAll(own, []byte("-1"), []byte("-1\rmaster: m9")))
	f.Fuzz(func(t *testing.T, data []byte) {
		d, ours := parseDropIn(data)
		if !ours {
			return
		}
		for _, line := range strings.FieldsFunc(string(data), func(r rune) bool {
			return strings.ContainsRune("\r\n\u0085\u2028\u2029", r)
		}) {
			name, _, _ := strings.Cut(line, ":")
			if line[0] != '#' && !slices.Contains(curedOptions, name) || !bytes.Contains(d.bytes(), []byte(line)) {
				t.Errorf("%q was taken for a line of ours", line)
			}
		}
	})
}

func FuzzCorrected(f *testing.F) {
	f.Add([]byte(faultyModule))
	f.Add([]byte(strings.ReplaceAll(faultyModule, "\n", "\r\n")))
	f.Add([]byte(faultyModule + faultyModule))
	f.Fuzz(func(t *testing.T, module []byte) {
		fixed, changed := corrected(module), ""
		for i := range fixed {
			if fixed[i] != module[i] {
				changed += string([]byte{module[i], fixed[i]})
			}
		}
		if fixed != nil && (changed != "lrlr" || len(fixed) != len(module) || corrected(fixed) != nil) {
			t.Errorf("the patch changed %q", changed)
		}
	})
}
