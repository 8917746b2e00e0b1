package jsonx

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/stet/stet/internal/digest"
)

// maxNodes bounds the memory of a tree, which takes 32 bytes for each value.
const maxNodes = 1 << 23

// A Node is a value in a tree. Reading a [Value] scans its text once for each
// level of nesting, and reading a Node scans none of it. The zero Node stands
// for a value that is absent.
type Node struct {
	Span
	// Sum digests the value as it is written, but for spacing and escapes.
	Sum digest.Sum
	// inner has all that the value holds, at any depth, in the order of the text.
	inner []entry
}

// An entry is a Node without pointers. Its numbers are offsets in the text.
type entry struct {
	sum              digest.Sum
	keyStart, keyEnd int32
	start, end       int32
	// inner counts the entries after this one that it holds.
	inner int32
}

// ParseTree is like [Parse], and locates and digests every value in the same pass.
func ParseTree(s string) (Node, error) {
	if len(s) > math.MaxInt32 {
		return Node{}, errors.New("the JSON is larger than the limit of 2 GiB")
	}
	const usualBytesPerValue = 32
	p := treeParser{parser{s: s, hash: true}, make([]entry, 0, min(1+len(s)/usualBytesPerValue, 1<<14))}
	p.i = len(s) - len(strings.TrimPrefix(s, "\ufeff"))
	p.node(0, entry{})
	if err := p.finish(); err != nil {
		return Node{}, err
	}
	return Node{Span: Span{Value: Value(s)}, inner: p.entries}.child(0), nil
}

// ParseFirst is like ParseTree, for the value at the very start of s. Anything may
// follow it. The text has to be shorter than 2 GiB.
func ParseFirst(s string) (Node, *SyntaxError) {
	p := treeParser{parser{s: s, hash: true}, make([]entry, 0, 256)}
	if p.node(0, entry{}); p.problem != "" {
		return Node{}, p.syntaxError()
	}
	return Node{Span: Span{Value: Value(s)}, inner: p.entries}.child(0), nil
}

type treeParser struct {
	parser
	entries []entry
}

// node reads one value into e, which has the place of its key.
func (p *treeParser) node(depth int, e entry) digest.Sum {
	at := len(p.entries)
	if at == maxNodes {
		return p.fail(fmt.Sprintf("more than the limit of %d values", maxNodes))
	}
	p.entries = append(p.entries, e)
	c := p.peek()
	e.start = int32(p.i)
	switch {
	case c == '"':
		e.sum = p.string()
	case (c == '{' || c == '[') && depth < MaxDepth:
		e.sum = p.children(c, depth+1)
	default:
		p.value(depth)
		e.sum = digest.Of(p.s[e.start:p.i])
	}
	e.end = int32(p.i)
	e.inner = int32(len(p.entries) - at - 1)
	p.entries[at] = e
	return e.sum
}

func (p *treeParser) children(open byte, depth int) digest.Sum {
	sum, closer := digest.Sum(open), open+2
	p.i++
	for more := p.peek() != closer; more; more = p.more(closer) {
		var e entry
		if open == '{' {
			p.peek()
			e.keyStart = int32(p.i)
			sum = sum.Sum(p.key())
			e.keyEnd = int32(p.i)
			p.colon()
		}
		if p.problem == "" {
			sum = sum.Sum(p.node(depth, e))
		}
	}
	if p.problem == "" {
		p.i++
	}
	return sum.Int(int(closer))
}

func (n Node) text(start, end int32) Value { return n.Value[int(start)-n.At : int(end)-n.At] }

func (n Node) child(i int) Node {
	e := &n.inner[i]
	return Node{Span{n.text(e.start, e.end), int(e.start)}, e.sum, n.inner[i+1 : i+1+int(e.inner)]}
}

func (n Node) key(i int) string { return n.text(n.inner[i].keyStart, n.inner[i].keyEnd).Str() }

// Members yields an object's members in order.
func (n Node) Members() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		for i := 0; n.IsObject() && i < len(n.inner); i += 1 + int(n.inner[i].inner) {
			if !yield(n.key(i), n.child(i)) {
				return
			}
		}
	}
}

// Items yields an array's elements in order.
func (n Node) Items() iter.Seq2[int, Node] {
	return func(yield func(int, Node) bool) {
		index := 0
		for i := 0; n.IsArray() && i < len(n.inner); i += 1 + int(n.inner[i].inner) {
			if !yield(index, n.child(i)) {
				return
			}
			index++
		}
	}
}

// Get returns an object's member.
func (n Node) Get(key string) Node {
	for i := 0; n.IsObject() && i < len(n.inner); i += 1 + int(n.inner[i].inner) {
		// A key that is written with escapes is longer, and so a shorter key needs no look.
		if e := &n.inner[i]; int(e.keyEnd-e.keyStart) >= len(key)+len(`""`) && n.key(i) == key {
			return n.child(i)
		}
	}
	return Node{}
}

// Find follows a path of keys that are joined by dots.
func (n Node) Find(path string) Node {
	for key := range strings.SplitSeq(path, ".") {
		n = n.Get(key)
	}
	return n
}

// Is reports whether n is the string s.
func (n Node) Is(s string) bool { return n.IsString() && n.Str() == s }
