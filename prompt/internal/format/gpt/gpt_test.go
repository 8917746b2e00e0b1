package gpt

import (
	"testing"
)

func TestLookup(t *testing.T) {
	for id, want := range map[string]struct {
		version int
		guessed bool
		input   float64
	}{
		"gpt-6-sol":                {600, false, 2},
		"us.openai.gpt-6-sol":      {600, false, 2},
		"openai/gpt-5.6-luna":      {506, false, 0.2},
		"gpt-5.4-mini-2026-03-17":  {504, false, 0.75},
		"gpt-5.2-pro":              {502, false, 21},
		"ft:gpt-4o:org::x":         {400, false, 0},
		"gpt-6.4-sol":              {603, true, 0},
		"gpt-7":                    {603, true, 0},
		"gpt-5.7":                  {506, true, 0},
		"gpt-daybreak-blue-latest": {506, true, 0},
		"openai/gpt-oss-120b":      {},
		"gpt-35-turbo":             {},
	} {
		if m := Lookup(id); m.Version != want.version || m.Guessed != want.guessed || m.Price.Input != want.input {
			t.Errorf("%s: got %+v, want %+v", id, m, want)
		}
	}
}

func TestPriceStep(t *testing.T) {
	if got := Lookup("gpt-6.2-astra").Price; got.Step != 272_000 || got.StepInput != 16 || got.StepOutput != 60 {
		t.Errorf("got %+v", got)
	}
	if got := Lookup("gpt-5").Price; got.Step != 0 {
		t.Errorf("a model whose window ends at the step has the price %+v", got)
	}
}

func TestNearestEffort(t *testing.T) {
	for _, c := range [][3]string{
		{"gpt-6-astra", "none", "low"},
		{"gpt-6-sol", "none", "none"},
		{"gpt-6-sol", "minimal", "low"},
		{"gpt-5.4-pro", "low", "medium"},
		{"gpt-5.1", "max", "high"},
		{"gpt-5.1", "ultra", "ultra"},
		{"gpt-4o", "high", ""},
	} {
		if got := Lookup(c[0]).Efforts.Nearest(c[1]); got != c[2] {
			t.Errorf("%s asked for %s: got %q, want %q", c[0], c[1], got, c[2])
		}
	}
}
