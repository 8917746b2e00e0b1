package main

import (
	"log/slog"
	"strings"
	"testing"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out, slog.New(slog.NewTextHandler(&out, nil))); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{
		"[deprecated]":                   1,
		"Read-only mode is on.":          1,
		"no longer holds":                1,
		"Deploys are frozen on Fridays.": 1,
		"Answer briefly.":                3,
		"source=weather":                 3,
	} {
		if got := strings.Count(out.String(), text); got != want {
			t.Errorf("%q appears %d times, want %d:\n%s", text, got, want, &out)
		}
	}
}
