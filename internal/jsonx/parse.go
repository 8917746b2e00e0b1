package jsonx

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/digest"
)

// MaxDepth is the deepest nesting that Parse accepts.
const MaxDepth = 512

// A SyntaxError says where text stops being JSON. Line and Column start at 1,
// and Column counts characters.
type SyntaxError struct {
	Line, Column int
	// Offset counts the bytes before that place.
	Offset  int
	Problem string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("invalid JSON at line %d, column %d: %s", e.Line, e.Column, e.Problem)
}

const trailing = "more text after the value"

// Trailing reports whether a whole value was read before the error.
func (e *SyntaxError) Trailing() bool { return e.Problem == trailing }

// Parse checks that s holds exactly one JSON value, ignoring a byte-order mark.
// Stray bytes and halves of surrogate pairs in its strings are let through:
// see [Repair].
func Parse(s string) (Value, error) {
	v, _, err := Inspect(strings.TrimPrefix(s, "\ufeff"))
	return v, err
}

// ParseObject is like Parse, for a value that must be an object.
func ParseObject(s string) (Value, error) {
	v, err := Parse(s)
	if err == nil && !v.IsObject() {
		return "", &SyntaxError{Line: 1, Column: 1, Problem: "expected an object"}
	}
	return v, err
}

// Inspect is like Parse, but takes no byte-order mark, and also reports whether
// s needs [Repair].
func Inspect(s string) (v Value, broken bool, err error) {
	p := parser{s: s}
	v, _, err = p.document()
	return v, p.broken, err
}

// Digest is like Inspect, and also digests s by its meaning: key order,
// spacing, escapes and the notation of numbers make no difference. Digests are
// stored, so they can never change.
func Digest(s string) (v Value, sum digest.Sum, broken bool, err error) {
	p := parser{s: s, hash: true}
	v, sum, err = p.document()
	return v, sum, p.broken, err
}

// Equal reports whether a and b are valid and have the same meaning.
func Equal(a, b Value) bool {
	_, x, _, errA := Digest(string(a))
	_, y, _, errB := Digest(string(b))
	return errA == nil && errB == nil && x == y
}

type parser struct {
	s       string
	i       int
	problem string
	hash    bool // compute digests
	broken  bool
}

func (p *parser) document() (Value, digest.Sum, error) {
	p.peek()
	start := p.i
	sum := p.value(0)
	end := p.i
	if err := p.finish(); err != nil {
		return "", 0, err
	}
	return Value(p.s[start:end]), sum, nil
}

// finish returns the error of a text whose value has been read, if it has one.
func (p *parser) finish() error {
	if p.problem == "" {
		p.peek()
		if p.i == len(p.s) {
			return nil
		}
		p.fail(trailing)
	}
	return p.syntaxError()
}

func (p *parser) syntaxError() *SyntaxError {
	before := p.s[:p.i]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &SyntaxError{strings.Count(before, "\n") + 1, utf8.RuneCountInString(line) + 1, p.i, p.problem}
}

// peek skips space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.i < len(p.s); p.i++ {
		if c := p.s[p.i]; !isSpace(c) {
			return c
		}
	}
	return 0
}

func (p *parser) fail(problem string) digest.Sum {
	if p.problem == "" {
		p.problem = problem
		if p.i >= len(p.s) {
			p.problem = "the text ends too soon"
		}
	}
	return 0
}

func (p *parser) value(depth int) digest.Sum {
	switch c := p.peek(); {
	case c == '"':
		return p.string()
	case c == '{' || c == '[':
		return p.container(c, depth+1)
	case c == '-' || '0' <= c && c <= '9':
		return p.number()
	}
	for _, literal := range [...]string{"true", "false", "null"} {
		if strings.HasPrefix(p.s[p.i:], literal) {
			p.i += len(literal)
			return digest.Sum('l').Text(literal)
		}
	}
	return p.fail("expected a value")
}

func (p *parser) container(open byte, depth int) digest.Sum {
	if depth > MaxDepth {
		return p.fail("nested more than " + strconv.Itoa(MaxDepth) + " deep")
	}
	p.i++
	sum, closer := digest.Sum(open), open+2
	if p.peek() == closer {
		p.i++
		return sum
	}
	for more := true; more; more = p.more(closer) {
		if open == '[' {
			sum = sum.Sum(p.value(depth))
		} else {
			sum += p.member(depth) // addition commutes, so key order is lost
		}
	}
	if p.problem != "" {
		return 0
	}
	p.i++
	return sum.Int(int(open))
}

// more reads the comma after an element or member, and reports whether there was one.
func (p *parser) more(closer byte) bool {
	if p.problem != "" {
		return false
	}
	c := p.peek()
	if c == ',' {
		p.i++
	} else if c != closer {
		p.fail("expected a comma or " + string(rune(closer)))
	}
	return c == ','
}

func (p *parser) member(depth int) digest.Sum {
	key := p.key()
	if p.colon(); p.problem != "" {
		return 0
	}
	return key.Sum(p.value(depth))
}

func (p *parser) key() digest.Sum {
	if p.peek() != '"' {
		return p.fail("expected a quoted key")
	}
	return p.string()
}

func (p *parser) colon() {
	if p.problem != "" || p.peek() != ':' {
		p.fail("expected a colon")
		return
	}
	p.i++
}

func (p *parser) number() digest.Sum {
	start := p.i
	p.accept("-")
	ok := p.accept("0") || p.digits()
	if ok && p.accept(".") {
		ok = p.digits()
	}
	if ok && p.accept("eE") {
		p.accept("+-")
		ok = p.digits()
	}
	if !ok {
		return p.fail("expected a digit")
	}
	if !p.hash {
		return 0
	}
	// Hosts round-trip numbers through float64, so that is their meaning.
	f, _ := strconv.ParseFloat(p.s[start:p.i], 64)
	return digest.Sum('n').Sum(digest.Sum(math.Float64bits(f)))
}

func (p *parser) accept(oneOf string) bool {
	if p.i < len(p.s) && strings.IndexByte(oneOf, p.s[p.i]) >= 0 {
		p.i++
		return true
	}
	return false
}

func (p *parser) digits() bool {
	start := p.i
	for p.i < len(p.s) && '0' <= p.s[p.i] && p.s[p.i] <= '9' {
		p.i++
	}
	return p.i > start
}
