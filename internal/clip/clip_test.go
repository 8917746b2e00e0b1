package clip

import "testing"

func TestClip(t *testing.T) {
	for _, c := range []struct {
		in              string
		n               int
		bytes, ellipsis string
	}{
		{"abc", 3, "abc", "abc"},
		{"abcdef", 5, "abcde", "ab…"},
		{"a😀b", 4, "a", "a…"},
		{"😀", 2, "", ""},
		{"abc", -1, "", ""},
	} {
		if got := Bytes(c.in, c.n); got != c.bytes {
			t.Errorf("Bytes(%q, %d) = %q, want %q", c.in, c.n, got, c.bytes)
		}
		if got := Ellipsis(c.in, c.n); got != c.ellipsis {
			t.Errorf("Ellipsis(%q, %d) = %q, want %q", c.in, c.n, got, c.ellipsis)
		}
	}
}
