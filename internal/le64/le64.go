// Package le64 loads eight bytes of a string as a little-endian integer.
package le64

// Load returns the first eight bytes of s, the first lowest. It compiles to one load.
func Load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}
