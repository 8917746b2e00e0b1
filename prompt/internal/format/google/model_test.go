package google

import "testing"

func TestLookup(t *testing.T) {
	for _, c := range []struct {
		id       string
		version  Version
		guessed  bool
		input    float64
		forXHigh string
	}{
		{"gemini-4-hydrogen", V4, false, 1.5, "xhigh"},
		{"google/gemini-4-neon", V4, false, 3, "xhigh"},
		{"gemini-4-argon", V4, false, 4, "high"},
		{"~google/gemini-carbon-latest", V4, false, 4, "high"},
		{"gemini-5-xenon", V4, true, 0, "high"},
		{"models/gemini-flash-lite-latest", 307, false, 0.3, "high"},
		{"gemini-3.1-pro-preview-customtools", 301, false, 2, "high"},
		{"gemini-3.1-flash-lite-preview", V3, false, 0.25, "high"},
		{"gemini-3.1-flash-image", V3, false, 0.5, "high"},
		{"projects/p/locations/l/publishers/google/models/gemini-2.5-pro-preview-03-25", V25, false, 1.25, "high"},
		{"gemini-omni-latest", Unknown, true, 0, "high"},
		{"gemma-4-31b-it", Unknown, true, 0, "high"},
	} {
		m := Lookup(c.id)
		if m.Version != c.version || m.Guessed != c.guessed || m.Price.Input != c.input || m.NearestLevel("xhigh") != c.forXHigh {
			t.Errorf("%s: got %+v", c.id, m)
		}
		if dated := m.Price.Date != ""; dated != (c.input > 0) {
			t.Errorf("%s: the price has the date %q", c.id, m.Price.Date)
		}
	}
}
