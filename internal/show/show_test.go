package show

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

type text string

func (t text) String() string { return string(t) }

func grow(s string) text { return text(strings.ReplaceAll(s, "<", "&lt;")) }

func TestFit(t *testing.T) {
	for _, tc := range []struct {
		in   string
		n    int
		want text
	}{
		{"a<b", 6, "a&lt;b"},
		{"a<b", 5, "a…"},
		{"<<<<", 11, "&lt;&lt;…"},
		{"ééééé", 8, "éé…"},
		{"abc", 2, "ab"},
		{"abc", 0, ""},
	} {
		if got := Fit(tc.in, tc.n, grow); got != tc.want {
			t.Errorf("Fit(%q, %d) = %q, want %q", tc.in, tc.n, got, tc.want)
		}
	}
}

func TestCutKeepsAsMuchAsFits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		var s string
		for range rng.IntN(20) {
			s += []string{"a", "<", "é", "😀"}[rng.IntN(4)]
		}
		n := rng.IntN(40)
		got := Cut(s, "", n, grow)
		_, next := utf8.DecodeRuneInString(s[len(got):])
		if !utf8.ValidString(got) || len(grow(got)) > n || next > 0 && len(grow(s[:len(got)+next])) <= n {
			t.Fatalf("Cut(%q, %d) = %q", s, n, got)
		}
	}
}

func TestJSONLeavesURLsReadable(t *testing.T) {
	if got, want := JSON([]string{"a?b&c"}, " "), "[\n \"a?b&c\"\n]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
