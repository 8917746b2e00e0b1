package escape

import "slices"

// A name is a tag's name as it could be read.
type name struct {
	letters [maxTagBytes]byte // folded
	size    int
	// gaps has bit n set if a filler stands before letter n. A tag's own gaps are
	// required, so that a type such as ToolOutput does not read as tool_output.
	gaps uint64
	hash uint32 // of the letters
}

func (n *name) add(c byte) {
	n.letters[n.size] = c
	n.size++
	n.hash = (n.hash*131 + uint32(c)) % prefixBits
}

func (n *name) gap() {
	if n.size > 0 {
		n.gaps |= 1 << n.size
	}
}

// begins reports whether n could go on to be tag.
func (n *name) begins(tag *name) bool {
	return n.size <= tag.size && string(n.letters[:n.size]) == string(tag.letters[:n.size]) && tag.gaps&(1<<n.size-1)&^n.gaps == 0
}

func (n *name) String() string {
	var out []byte
	for i, c := range n.letters[:n.size] {
		out = append(out, c)
		if n.gaps>>(i+1)&1 != 0 {
			out = append(out, '_')
		}
	}
	return string(out)
}

const prefixBits = 4096

// A tagSet holds the names of reserved tags.
type tagSet struct {
	names []name
	// prefixes has a bit for the hash of each prefix of each name. Code is full of
	// brackets, and this dismisses nearly all of them within a letter or two.
	prefixes [prefixBits / 64]uint64
}

var reservedSet = newTagSet(reserved)

func newTagSet(tags []Tag) *tagSet {
	set := &tagSet{names: make([]name, len(tags))}
	for i, tag := range tags {
		n := &set.names[i]
		for _, r := range string(tag) {
			if c := fold(r); c == filler {
				n.gap()
			} else if n.size < maxTagBytes {
				n.add(c)
				set.prefixes[n.hash/64] |= 1 << (n.hash % 64)
			}
		}
	}
	return set
}

func (s *tagSet) mayBegin(n *name) bool { return s.prefixes[n.hash/64]&(1<<(n.hash%64)) != 0 }

// find returns the tag that n is, or nil.
func (s *tagSet) find(n *name) *name {
	for i := range s.names {
		if tag := &s.names[i]; tag.size == n.size && n.size > 0 && n.begins(tag) {
			return tag
		}
	}
	return nil
}

func (s *tagSet) begins(n *name) bool {
	return slices.ContainsFunc(s.names, func(tag name) bool { return n.begins(&tag) })
}
