package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
)

func TestPromptMapHasEveryReservedTag(t *testing.T) {
	page, err := os.ReadFile("../../docs/prompt-map.md")
	if err != nil {
		t.Fatal(err)
	}
	// A mention is not enough: the tag needs a row with its package, position,
	// lifetime and escaping.
	var described string
	for line := range strings.Lines(string(page)) {
		cells := strings.Split(strings.Trim(line, "|\r\n"), "|")
		if len(cells) == 5 && !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) == "" }) {
			described += cells[0]
		}
	}
	for _, tag := range escape.Reserved() {
		if !strings.Contains(described, "`<"+string(tag)+">`") {
			t.Errorf("docs/prompt-map.md has no row for <%s>", tag)
		}
	}
}
