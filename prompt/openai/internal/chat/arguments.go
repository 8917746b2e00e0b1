package chat

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/openai/internal/shared"
)

// arguments collects the arguments of one streamed call. Most servers send each
// piece once. Some send everything so far in each piece, and some send the whole
// again at the end. A piece that begins like the text before it may be either, so
// both readings are kept until one of them is JSON.
//
// Text is kept as the contents of a JSON string, since a piece may end inside a surrogate pair.
type arguments struct {
	joined  strings.Builder // all pieces
	nesting nesting         // of joined
	// resent is the other reading, or "" if there is none: the last piece that
	// repeated the text before it, and the pieces since.
	resent        strings.Builder
	resentNesting nesting

	last string
	// stutters says that a piece came twice in a row.
	stutters bool
	// pieces counts the pieces, and pairs those in second place that equal the one before.
	pieces, pairs int
}

func (a *arguments) add(piece string) {
	if piece == "" {
		return
	}
	if a.repeats(piece) {
		a.resent.Reset()
		a.resentNesting = nesting{}
		a.resent.WriteString(piece)
		a.resentNesting.read(piece)
	} else if a.resent.Len() > 0 {
		a.resent.WriteString(piece)
		a.resentNesting.read(piece)
	}
	a.joined.WriteString(piece)
	a.nesting.read(piece)
	a.stutters = a.stutters || piece == a.last
	a.pieces++
	if a.pieces%2 == 0 && piece == a.last {
		a.pairs++
	}
	a.last = piece
}

// repeats reports whether piece begins with all the text so far, in either reading.
func (a *arguments) repeats(piece string) bool {
	return a.joined.Len() > 0 && strings.HasPrefix(piece, a.joined.String()) ||
		a.resent.Len() > 0 && strings.HasPrefix(piece, a.resent.String())
}

func (a *arguments) empty() bool { return a.joined.Len() == 0 }

// closed reports whether the arguments have ended, in either reading.
func (a *arguments) closed() bool {
	return a.resentNesting.closed() || a.nesting.closed() && (!a.doubtful() || isObject(unescape(a.joined.String())))
}

// echoed reports whether every piece came twice.
func (a *arguments) echoed() bool { return a.pairs > 0 && a.pieces == 2*a.pairs }

// doubtful reports whether there are two readings.
func (a *arguments) doubtful() bool { return a.resent.Len() > 0 }

// escaped returns the arguments as the contents of a JSON string.
func (a *arguments) escaped() string {
	if a.doubtful() && !isObject(unescape(a.joined.String())) {
		return a.resent.String()
	}
	return a.joined.String()
}

func (a *arguments) text() string { return unescape(a.escaped()) }

func unescape(contents string) string { return jsonx.Value(`"` + contents + `"`).Str() }

// contents returns a string as it stands between its quotes. Any other value counts as its JSON text.
func contents(v jsonx.Value) string {
	if !v.IsString() {
		v = jsonx.Quote(shared.TextOf(v))
	}
	return string(v[1 : len(v)-1])
}

func isObject(text string) bool {
	_, err := jsonx.ParseObject(text)
	return err == nil
}

// A nesting follows the brackets of JSON text that comes in pieces.
type nesting struct {
	depth    int
	opened   bool
	inString bool
	escaping bool
}

func (n *nesting) read(piece string) {
	for _, c := range []byte(unescape(piece)) {
		switch {
		case n.escaping:
			n.escaping = false
		case n.inString:
			n.escaping = c == '\\'
			n.inString = c != '"'
		case c == '"':
			n.inString = true
		case c == '{' || c == '[':
			n.opened = true
			n.depth++
		case c == '}' || c == ']':
			n.depth--
		}
	}
}

func (n *nesting) closed() bool { return n.opened && n.depth == 0 && !n.inString }
