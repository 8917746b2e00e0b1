package digest

import (
	"strings"
	"testing"
)

func TestMatchesPublishedWyhashVectors(t *testing.T) {
	for seed, c := range []struct {
		in   string
		want uint64
	}{
		{"", 0x93228a4de0eec5a2},
		{"a", 0xc5bac3db178713c4},
		{"abc", 0xa97f2f7b1d9b3314},
		{"message digest", 0x786d1f1df3801df4},
		{"abcdefghijklmnopqrstuvwxyz", 0xdca5a8138ad37c87},
		{"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", 0xb9e734f117cfaf70},
		{strings.Repeat("1234567890", 8), 0x6cc5eab49a92d617},
	} {
		if got := wyhash(c.in, uint64(seed)); got != c.want {
			t.Errorf("wyhash(%q, %d) = %x, want %x", c.in, seed, got, c.want)
		}
	}
}

func TestOrderAndBoundariesCount(t *testing.T) {
	seen := map[Sum]int{}
	for i, d := range []Sum{Of(), Of(""), Of("", ""), Of("ab", "c"), Of("a", "bc"), Of("c", "ab"), Of("abc"), Of().Int(0), Of().Int(1).Int(0), Of().Int(0).Int(1)} {
		if other, ok := seen[d]; ok {
			t.Errorf("chains %d and %d have one digest", other, i)
		}
		seen[d] = i
	}
}
