package prices

import (
	"slices"
	"strings"
	"testing"
)

func TestTableIsSortedAndLacksTheNewerModels(t *testing.T) {
	if !slices.IsSortedFunc(table[:], func(a, b row) int { return strings.Compare(a.key, b.key) }) {
		t.Error("the table is not sorted")
	}
	for _, byHand := range newer {
		if slices.ContainsFunc(table[:], func(r row) bool { return r.key == byHand.key }) {
			t.Errorf("the data sets have %s, so delete its row in newer", byHand.key)
		}
	}
}
