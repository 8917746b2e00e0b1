// Package digest is a chained 64-bit hash (XXH64, seeded with the running value).
//
// It detects edits and damage, not adversaries. Its values are stored, so the
// algorithm can never change.
package digest

import "math/bits"

// A Sum is the digest of everything added so far. The zero Sum is the empty chain.
type Sum uint64

const (
	prime1 uint64 = 0x9E3779B185EBCA87
	prime2 uint64 = 0xC2B2AE3D27D4EB4F
	prime3 uint64 = 0x165667B19E3779F9
	prime4 uint64 = 0x85EBCA77C2B2AE63
	prime5 uint64 = 0x27D4EB2F165667C5
)

// Of returns the digest of the parts, in order.
func Of(parts ...string) Sum {
	var d Sum
	for _, p := range parts {
		d = d.Text(p)
	}
	return d
}

// Text extends the chain with s. The length is part of the hash, so "ab","c"
// and "a","bc" differ.
func (d Sum) Text(s string) Sum {
	seed, size := uint64(d), uint64(len(s))
	h := seed + prime5
	if len(s) >= 32 {
		a, b, c, e := seed+prime1+prime2, seed+prime2, seed, seed-prime1
		for ; len(s) >= 32; s = s[32:] {
			a = round(a, word(s[0:8]))
			b = round(b, word(s[8:16]))
			c = round(c, word(s[16:24]))
			e = round(e, word(s[24:32]))
		}
		h = bits.RotateLeft64(a, 1) + bits.RotateLeft64(b, 7) + bits.RotateLeft64(c, 12) + bits.RotateLeft64(e, 18)
		h = merge(merge(merge(merge(h, a), b), c), e)
	}
	h += size
	for ; len(s) >= 8; s = s[8:] {
		h = absorb(h, word(s))
	}
	if len(s) >= 4 {
		half := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24
		h = bits.RotateLeft64(h^half*prime1, 23)*prime2 + prime3
		s = s[4:]
	}
	for i := range len(s) {
		h = bits.RotateLeft64(h^uint64(s[i])*prime5, 11) * prime1
	}
	return avalanche(h)
}

// Sum extends the chain with another digest.
func (d Sum) Sum(other Sum) Sum {
	return avalanche(absorb(uint64(d)+prime5+8, uint64(other)))
}

// Int extends the chain with n.
func (d Sum) Int(n int) Sum { return d.Sum(Sum(n)) }

// Bool extends the chain with b.
func (d Sum) Bool(b bool) Sum {
	if b {
		return d.Sum(1)
	}
	return d.Sum(0)
}

// Hex returns the digest as 16 hexadecimal digits.
func (d Sum) Hex() string {
	var out [16]byte
	for i := range out {
		out[i] = "0123456789abcdef"[d>>(60-4*i)&15]
	}
	return string(out[:])
}

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func round(acc, in uint64) uint64 { return bits.RotateLeft64(acc+in*prime2, 31) * prime1 }
func merge(h, acc uint64) uint64  { return (h^round(0, acc))*prime1 + prime4 }
func absorb(h, in uint64) uint64  { return bits.RotateLeft64(h^round(0, in), 27)*prime1 + prime4 }

func avalanche(h uint64) Sum {
	h = (h ^ h>>33) * prime2
	h = (h ^ h>>29) * prime3
	return Sum(h ^ h>>32)
}
