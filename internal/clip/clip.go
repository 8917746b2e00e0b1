// Package clip keeps text whole: it shortens text without splitting a
// character, and repairs characters that others have split.
package clip

import "unicode/utf8"

// Bytes returns the longest prefix of s that has at most n bytes and ends on a
// character boundary.
func Bytes(s string, n int) string {
	if len(s) <= n {
		return s
	}
	n = max(n, 0)
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// Ellipsis is like Bytes, but a shortened result ends in "…", which counts
// toward n.
func Ellipsis(s string, n int) string {
	const mark = "…"
	if len(s) <= n || n < len(mark) {
		return Bytes(s, n)
	}
	return Bytes(s, n-len(mark)) + mark
}

// Mend replaces each stray byte with U+FFFD. encoding/json does the same, so
// text gives one result before and after it is stored.
func Mend(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}
