package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/prompttest"
)

func TestRun(t *testing.T) {
	var out strings.Builder
	requests, err := run(t.Context(), &out, slog.New(slog.NewTextHandler(&out, nil)))
	if err != nil {
		t.Fatal(err)
	}
	prompttest.Conversation(t, "testdata/modules.golden", requests...)
	prompttest.Extends(t, requests...)
	for text, want := range map[string]int{"[deprecated]": 1, "source=weather": 3, "Read-only mode is on.": 1} {
		if got := strings.Count(out.String(), text); got != want {
			t.Errorf("%q appears %d times, want %d:\n%s", text, got, want, &out)
		}
	}
}
