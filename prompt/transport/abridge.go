package transport

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
)

// An abridgement is a body with a digest in place of each long text. Outlining and
// checking a body pass over it many times, and need little but its structure.
type abridgement struct {
	whole jsonx.Span
	short jsonx.Span
	// ends has the offset in short of the end of each digest.
	ends []int
	// saved[i] is the number of bytes that the first i digests save.
	saved []int
}

// proseKeys are the members whose text no rule of a provider's reads, but for white space and size.
var proseKeys = []jsonx.Value{`"text"`, `"content"`, `"output"`, `"result"`, `"system"`, `"instructions"`}

func abridge(body jsonx.Span) abridgement {
	const long = 128
	a := abridgement{whole: body, saved: []int{0}}
	var edits []jsonx.Edit
	var key jsonx.Span
	for s := range body.Strings() {
		isProse := len(s.Value) > long && slices.Contains(proseKeys, key.Value) &&
			strings.TrimSpace(string(body.Value[key.At+len(key.Value):s.At])) == ":"
		// A format may read a header line at the start of a text, such as a billing line.
		if isProse && !cacheread.IsBlank(s.Value) && !strings.HasPrefix(string(s.Value), `"x-`) {
			edit := jsonx.Edit{Old: s, New: placeholder(string(s.Value))}
			saved := a.saved[len(edits)] + len(s.Value) - len(edit.New)
			edits = append(edits, edit)
			a.saved = append(a.saved, saved)
			a.ends = append(a.ends, s.At+len(s.Value)-saved)
		}
		key = s
	}
	a.short.Value = jsonx.Value(jsonx.Apply(body.Value, edits))
	return a
}

// placeholder returns the digest of a string as a string, which ends in white
// space if the original does.
func placeholder(literal string) string {
	sum := digest.Of(literal).Hex()
	for _, space := range []string{` "`, `\n"`, `\r"`, `\t"`} {
		if strings.HasSuffix(literal, space) {
			return `"` + sum + ` "`
		}
	}
	return `"` + sum + `"`
}

// expand returns the span of the whole body that a span of the short one stands for.
func (a *abridgement) expand(s jsonx.Span) jsonx.Span {
	offset := func(at int) int {
		digestsBefore, _ := slices.BinarySearch(a.ends, at+1)
		return at + a.saved[digestsBefore]
	}
	start, end := offset(s.At), offset(s.At+len(s.Value))
	return jsonx.Span{Value: a.whole.Value[start:end], At: a.whole.At + start}
}
