package list

import (
	"slices"
	"strconv"
	"testing"
)

func TestEachLeavesItsArgumentAlone(t *testing.T) {
	numbers, odd := []int{2, 3, 4, 5}, func(n int) bool { return n%2 == 1 }
	if got := Where(numbers, odd); !slices.Equal(got, []int{3, 5}) {
		t.Error("Where:", got)
	}
	if got := Map(numbers, strconv.Itoa); !slices.Equal(got, []string{"2", "3", "4", "5"}) || Map(nil, odd) == nil {
		t.Error("Map:", got)
	}
	if got := MapAtOnce(2, numbers, strconv.Itoa); !slices.Equal(got, []string{"2", "3", "4", "5"}) {
		t.Error("MapAtOnce:", got)
	}
	first, found := Find(numbers, odd)
	if _, foundInNone := Find(numbers[:1], odd); first != 3 || !found || foundInNone {
		t.Error("Find:", first, found, foundInNone)
	}
	if !slices.Equal(Last(numbers, 1), []int{5}) || !slices.Equal(Last(numbers, 9), []int{2, 3, 4, 5}) {
		t.Error("Last:", Last(numbers, 1), Last(numbers, 9))
	}
}
