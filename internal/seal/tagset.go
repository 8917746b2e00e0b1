package seal

import (
	"slices"
	"strings"
)

// MaxTagBytes is the length of the longest tag.
const MaxTagBytes = 64

// A name is a tag's name as it could be read.
type name struct {
	letters [MaxTagBytes]byte // folded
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

func newTagSet[T ~string](tags []T) *tagSet {
	set := &tagSet{names: make([]name, len(tags))}
	for i, tag := range tags {
		n := &set.names[i]
		for _, r := range string(tag) {
			if c := fold(r); c == filler {
				n.gap()
			} else if n.size < MaxTagBytes {
				n.add(c)
				set.prefixes[n.hash/64] |= 1 << (n.hash % 64)
			}
		}
	}
	return set
}

func (set *tagSet) mayBegin(n *name) bool { return set.prefixes[n.hash/64]&(1<<(n.hash%64)) != 0 }

// find returns the tag that n is, or nil.
func (set *tagSet) find(n *name) *name {
	for i := range set.names {
		if tag := &set.names[i]; tag.size == n.size && n.size > 0 && n.begins(tag) {
			return tag
		}
	}
	return nil
}

func (set *tagSet) begins(n *name) bool {
	return slices.ContainsFunc(set.names, func(tag name) bool { return n.begins(&tag) })
}

// read examines the text after an opening bracket. If the text ends while it
// could still become a reserved tag, open is what was read, in plain ASCII.
func (set *tagSet) read(s string) (isTag bool, open string) {
	var (
		n      name
		lead   = "<"
		judged int // the size of the name when it was last looked up
	)
	for i, r := range s {
		switch c := fold(r); {
		case c == '/' && n.size == 0:
			lead = "</"
		case n.size == 0 && strings.HasPrefix(s[i:], `\/`): // JSON may escape a slash
		case c == filler && !isSpace(r):
			n.gap()
		case c == filler && n.size == 0:
			if lead == "<" {
				lead = "< "
			}
		case c == filler || c == '/' || c == '>' || c == other:
			if judged != n.size && (c != other || lead == "</") {
				if tag := set.find(&n); tag != nil && endsTag(lead, tag, s[i:]) {
					return true, ""
				}
			}
			if c != filler {
				return false, ""
			}
			n.gap()
			judged = n.size
		case n.size == MaxTagBytes:
			return false, ""
		default:
			n.add(c)
			if !set.mayBegin(&n) {
				return false, ""
			}
		}
	}
	switch {
	case set.find(&n) != nil:
		return true, ""
	case !set.begins(&n):
		return false, ""
	}
	return false, lead + n.String()
}

// endsTag reports whether a reserved name between lead and rest reads as a tag,
// and not as a comparison such as `x < space && y` or `n<space/2`.
func endsTag(lead string, tag *name, rest string) bool {
	if lead == "</" {
		return true
	}
	// A name of one word may well be a variable, and so may any after a space.
	doubtful := tag.gaps == 0 || lead == "< "
	slash := false
	for i, r := range rest {
		switch c := fold(r); {
		case c == '>' || !doubtful:
			return true
		case c == filler:
		case slash:
			return false
		case c == '/':
			slash = true
		case c == other:
			return isQuote(r) || r == '=' && !strings.HasPrefix(rest[i:], "==")
		}
	}
	return true
}
