// Package digest is a chained 64-bit hash.
//
// It detects edits and damage, not adversaries. Its values are stored, so the
// algorithm can never change.
package digest

import (
	"math/bits"

	"github.com/stet/stet/internal/le64"
)

// A Sum is the digest of everything added so far. The zero Sum is the empty chain.
type Sum uint64

// Of returns the digest of the parts, in order.
func Of(parts ...string) Sum {
	var d Sum
	for _, p := range parts {
		d = d.Text(p)
	}
	return d
}

// Text extends the chain with s. Each text is hashed alone, with its length, so
// "ab","c" and "a","bc" differ.
func (d Sum) Text(s string) Sum { return d.Sum(Sum(wyhash(s, 0))) }

// Sum extends the chain with another digest. Given either, this is one-to-one
// in the other, so nothing that is added can hide a change before it.
func (d Sum) Sum(other Sum) Sum {
	d = (d*secret0 + secret1) ^ other
	d = (d ^ d>>32) * secret2
	return d ^ d>>29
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

const (
	secret0 = 0x2d358dccaa6c78a5
	secret1 = 0x8bb84b93962eacc9
	secret2 = 0x4b33a62ed433d4a3
	secret3 = 0x4d5a2da51de1aa47
)

// wyhash is Wang Yi's public-domain hash, final version 4.2. Every compile
// hashes the whole history, and hash/maphash differs between processes.
func wyhash(s string, seed uint64) uint64 {
	seed ^= mix(seed^secret0, secret1)
	var a, b uint64
	switch n := len(s); {
	case n > 16:
		rest := s
		if n >= 48 {
			second, third := seed, seed
			for ; len(rest) >= 48; rest = rest[48:] {
				seed = mix(le64.Load(rest)^secret1, le64.Load(rest[8:16])^seed)
				second = mix(le64.Load(rest[16:24])^secret2, le64.Load(rest[24:32])^second)
				third = mix(le64.Load(rest[32:40])^secret3, le64.Load(rest[40:48])^third)
			}
			seed ^= second ^ third
		}
		for ; len(rest) > 16; rest = rest[16:] {
			seed = mix(le64.Load(rest)^secret1, le64.Load(rest[8:16])^seed)
		}
		a = le64.Load(s[n-16:])
		b = le64.Load(s[n-8:])
	case n >= 4:
		step := n >> 3 << 2
		a = half(s)<<32 | half(s[step:])
		b = half(s[n-4:])<<32 | half(s[n-4-step:])
	case n > 0:
		a = uint64(s[0])<<16 | uint64(s[n>>1])<<8 | uint64(s[n-1])
	}
	high, low := bits.Mul64(a^secret1, b^seed)
	return mix(low^secret0^uint64(len(s)), high^secret1)
}

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func half(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}
