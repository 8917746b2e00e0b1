// Package fallback supplies the default for a setting that a host left unset.
package fallback

// Limit returns n, or the default if n is not positive.
func Limit(n, byDefault int) int {
	if n > 0 {
		return n
	}
	return byDefault
}

// Wording returns text, or the default if text is empty.
func Wording[T interface{ IsZero() bool }](text, byDefault T) T {
	if text.IsZero() {
		return byDefault
	}
	return text
}
