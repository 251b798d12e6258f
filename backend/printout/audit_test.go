package printout

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"saltlink/backend/link"
)

func TestCSVHasARowForEachMinionAndNoFormula(t *testing.T) {
	var out strings.Builder
	CSV(&out, []link.Snapshot{
		{ID: "=cmd|'/c calc'!A0", Host: "@h", Summary: `a, "b"; +1`, Masters: []link.Master{{Name: "m1"}}},
		{ID: "web-01"},
	})
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	want := []string{"'=cmd|'/c calc'!A0", "'@h", "", `a, "b";' +1`, "", "", "m1", "m1"}
	if err != nil || len(rows) != 3 || !slices.Equal(rows[1][:len(want)], want) || rows[2][0] != "web-01" {
		t.Errorf("%v: %q", err, rows)
	}
}
