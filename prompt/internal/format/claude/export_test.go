package claude

import (
	"maps"
	"testing"
)

// AlterTable gives every row the opposite of each feature in f, until the test ends.
func AlterTable(t *testing.T, f Feature) {
	before := maps.Clone(table)
	t.Cleanup(func() { table = before })
	for key, r := range table {
		r.features ^= f
		table[key] = r
	}
}
