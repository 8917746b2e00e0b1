package escape

import (
	"slices"
	"strings"
)

// A tagSet holds the folded names of reserved tags.
type tagSet struct {
	names []string
	// prefixes has a bit for the hash of each prefix of each name. Code is full of
	// brackets, and this dismisses nearly all of them within a letter or two.
	prefixes [4096 / 64]uint64
}

var reservedSet = newTagSet(reserved)

func newTagSet(tags []Tag) *tagSet {
	set := &tagSet{names: make([]string, 0, len(tags))}
	for _, tag := range tags {
		var (
			buf    [maxTagBytes]byte
			name   = buf[:0]
			prefix uint32
		)
		for _, r := range string(tag) {
			if c := fold(r); c != filler {
				name, prefix = append(name, c), extend(prefix, c)
				set.prefixes[prefix/64] |= 1 << (prefix % 64)
			}
		}
		if len(name) > 0 {
			set.names = append(set.names, string(name))
		}
	}
	return set
}

func extend(prefix uint32, c byte) uint32 { return (prefix*131 + uint32(c)) % 4096 }

func (s *tagSet) mayBegin(prefix uint32) bool { return s.prefixes[prefix/64]&(1<<(prefix%64)) != 0 }

func (s *tagSet) has(name []byte) bool {
	return slices.Contains(s.names, string(name))
}

func (s *tagSet) begins(name []byte) bool {
	return slices.ContainsFunc(s.names, func(tag string) bool { return strings.HasPrefix(tag, string(name)) })
}
