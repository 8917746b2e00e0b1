package cache

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A difference is the first and innermost place where two blocks differ.
type difference struct {
	path     string // from the later block's own
	from, to jsonx.Value
	// before and after are the same two values as text.
	before, after string
	// reencoded says that the values mean the same, and shuffled that they are
	// arrays of the same elements.
	reencoded, shuffled bool
}

// differ compares the two blocks of a change.
func (c *change) differ() difference {
	if c.inner == nil {
		d := differ(c.blocks())
		c.inner = &d
	}
	return *c.inner
}

func differ(a, b *block) difference {
	d := difference{from: a.vocabulary.Canonical(a.json), to: b.vocabulary.Canonical(b.json)}
	same := !d.to.IsString() && jsonx.Equal(d.from, d.to)
	raw := b.json // followed alongside, so that the path has the body's own keys
	for d.descend(&raw) {
	}
	d.before = textOf(d.from)
	d.after = textOf(d.to)
	if d.to.IsString() {
		if raw.IsArray() {
			d.path += "[0]"
			raw = raw.Index(0)
		}
		for key, member := range raw.Members() {
			if member.IsString() && member.Str() == d.after {
				d.path += selector(key)
				break
			}
		}
	}
	holdsJSON := d.from.IsString() && d.to.IsString() && strings.ContainsAny(clip.Bytes(strings.TrimSpace(d.before), 1), "{[")
	d.reencoded = same || holdsJSON && jsonx.Equal(jsonx.Value(d.before), jsonx.Value(d.after))
	return d
}

// descend moves to the first member or element that differs, if that says more.
func (d *difference) descend(raw *jsonx.Value) bool {
	if d.from == "" || d.to == "" || d.from[0] != d.to[0] || !d.to.IsObject() && !d.to.IsArray() {
		return false
	}
	fromKeys, from := children(d.from)
	toKeys, to := children(d.to)
	if d.to.IsArray() && samePieces(from, to) {
		d.shuffled = true
		return false
	}
	if !slices.Equal(fromKeys, toKeys) {
		return false
	}
	for i := range min(len(from), len(to)) {
		if from[i] == to[i] {
			continue
		}
		d.from = from[i]
		d.to = to[i]
		if toKeys == nil {
			d.path = codec.Index(d.path, i)
			*raw = raw.Index(i)
			return true
		}
		key := toKeys[i]
		for written := range raw.Members() {
			if strings.EqualFold(strings.ReplaceAll(written, "_", ""), strings.ReplaceAll(toKeys[i], "_", "")) {
				key = written
			}
		}
		d.path += selector(key)
		*raw = raw.Get(key)
		return true
	}
	return false
}

func children(v jsonx.Value) (keys []string, values []jsonx.Value) {
	for key, member := range v.Members() {
		keys = append(keys, key)
		values = append(values, member)
	}
	for _, item := range v.Items() {
		values = append(values, item)
	}
	return keys, values
}

// samePieces reports whether a and b hold the same things, in any order.
func samePieces[T ~string](a, b []T) bool {
	return len(a) == len(b) && slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

var plainKey = regexp.MustCompile(`^[\w$-]{1,64}$`)

func selector(key string) string {
	if plainKey.MatchString(key) {
		return "." + key
	}
	return "[" + quote(key) + "]"
}

// quote makes a name from a prompt short and safe to print.
func quote(name string) string { return strconv.Quote(clip.Ellipsis(name, 64)) }

func textOf(v jsonx.Value) string {
	if v.IsString() {
		return v.Str()
	}
	return string(v)
}

// readable undoes the escapes that compact JSON has for the sake of HTML.
var readable = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

// text returns a text block's words, or else the block's JSON.
func (b *block) text() string {
	if b.kind == history.KindText || b.json.IsString() {
		return b.vocabulary.Weigh(b.json).Text
	}
	return readable.Replace(jsonx.Compact(b.json))
}

// show returns the path and excerpts of a change: of the place inside the two
// blocks if one is a version of the other, and else of their beginnings, or of
// the two lists of tool names.
func (c *change) show(inside bool) (path, before, after string) {
	a, b := c.blocks()
	if a != nil && a.kind == cacheread.KindSettings {
		pair := c.setting()
		before, after = excerpts(textOf(jsonx.Value(pair[0].Value)), textOf(jsonx.Value(pair[1].Value)))
		return pair[0].Path, before, after
	}
	if c.section() == wire.SectionTools && !inside {
		before, after = excerpts(strings.Join(toolNames(c.prev), ", "), strings.Join(toolNames(c.next), ", "))
		return cmp.Or(b, a).path(), before, after
	}
	switch {
	case b == nil:
		before, after = excerpts(a.text(), "")
		return a.path(), before, after
	case a == nil:
		before, after = excerpts("", b.text())
	case inside:
		d := c.differ()
		before, after = excerpts(d.before, d.after)
		return b.path() + d.path, before, after
	case a.digest == b.digest:
		before, after = excerpts(a.speaker()+a.text(), b.speaker()+b.text())
	default:
		before, after = excerpts(a.text(), b.text())
	}
	return b.path(), before, after
}

// speaker tells apart two blocks with the same content.
func (b *block) speaker() string {
	who := strings.TrimSpace(string(b.role) + " " + b.label)
	if b.opens {
		return "(new " + who + " message) "
	}
	return "(" + who + ") "
}

// excerpts returns the stretch of a and b around their first difference.
func excerpts(a, b string) (before, after string) {
	const lead, size = 48, 160
	start := max(commonPrefix(a, b)-lead, 0)
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	cut := func(s string) string {
		s = strings.ToValidUTF8(clip.Ellipsis(s[start:], size), "\ufffd")
		if start > 0 {
			return "…" + s
		}
		return s
	}
	return cut(a), cut(b)
}

func commonPrefix(a, b string) int {
	const stride = 64
	n := 0
	for n+stride <= min(len(a), len(b)) && a[n:n+stride] == b[n:n+stride] {
		n += stride
	}
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
