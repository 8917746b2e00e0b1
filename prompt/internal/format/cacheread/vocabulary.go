package cacheread

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A Vocabulary says what the members of a format's blocks mean.
type Vocabulary struct {
	// Kinds maps a block's type, or its key in a format without types, to its kind.
	Kinds map[string]history.Kind
	// Keys gives the use of each member that is more than text.
	Keys map[string]Use
	// CanonicalKey returns the canonical form of a key that has several forms. It may
	// be nil.
	CanonicalKey func(key string) string
	// Implied reports whether a member of an object only states a default. It may
	// be nil.
	Implied func(key string, object jsonx.Node) bool
	// Loads returns the name of the deferred tool that an object loads, if any. It may be nil.
	Loads func(object jsonx.Node) string
	// TTL is the lifetime of a marker that names none, or 0 if the body decides.
	TTL time.Duration

	// verbatim says that nothing is known of the members, so all of them count as written.
	verbatim bool
}

// A Use is what a member of a block is for.
type Use uint8

// The uses.
const (
	Verbatim  Use = iota + 1 // JSON that the model reads as written, key order and digits included
	Unread                   // an id or a signature, which costs no tokens
	Encrypted                // data that the provider turns back into tokens
	Source                   // the data or address of media
	Marker                   // a cache marker
	Content                  // a list of blocks, for which a string may stand
)

func (v *Vocabulary) key(key string) string {
	if v.CanonicalKey == nil {
		return key
	}
	return v.CanonicalKey(key)
}

func (v *Vocabulary) use(key string) Use {
	if v.verbatim {
		return Verbatim
	}
	return v.Keys[key]
}

// IsUnset reports whether a value means the same as leaving its member out.
func IsUnset(v jsonx.Value) bool {
	return v == "" || v == "null" || v == "false" || v == "[]" || v == `""`
}

// kindOf returns the kind that an object's type stands for.
func (v *Vocabulary) kindOf(object jsonx.Node) history.Kind { return v.Kinds[object.Get("type").Str()] }

// reads reports whether the provider reads a member of an object of the given kind.
func (v *Vocabulary) reads(object jsonx.Node, kind history.Kind, key string, member jsonx.Value) bool {
	return !IsUnset(member) && (kind != history.KindText || key != "type") && (v.Implied == nil || !v.Implied(key, object))
}

var emptyText, _ = jsonx.ParseTree(`""`)

// sum digests a value so that it is equal for values with one canonical form, and
// reports whether that form is a string. It runs on every request in transit, so it
// builds no text. It notes on block the markers and loads that it meets.
func (b *Builder) sum(block *Block, n jsonx.Node, use Use) (sum digest.Sum, isText bool) {
	v := b.Vocabulary
	if use == Verbatim || v.verbatim || !n.IsObject() && !n.IsArray() {
		return n.Sum, n.IsString()
	}
	var last digest.Sum
	count := 0
	if n.IsArray() {
		for _, item := range n.Items() {
			last, isText = b.sum(block, item, 0)
			sum = sum.Sum(last)
			count++
		}
		if use == Content && count == 1 && isText {
			return last, true
		}
		return sum.Int('['), false
	}

	if v.Loads != nil {
		if name := v.Loads(n); name != "" {
			block.loads = append(block.loads, name)
		}
	}
	kind, lastKey := v.kindOf(n), ""
	for key, member := range n.Members() {
		key = v.key(key)
		switch use := v.Keys[key]; {
		case !v.reads(n, kind, key, member.Value):
		case use == Marker:
			b.mark(block, key, member.Value)
		default:
			last, isText = b.sum(block, member, use)
			lastKey = key
			sum += digest.Of(key).Sum(last) // in any order
			count++
		}
	}
	switch {
	case count == 0 && kind == history.KindText:
		return emptyText.Sum, true
	case count == 1 && lastKey == "text":
		return last, isText
	}
	return sum, false
}

// A Weight is what a block costs in tokens.
type Weight struct {
	// Text is what the model reads.
	Text string
	// Media has the data or address of each image and document.
	Media []string
	// Encrypted counts the bytes of data that the provider turns back into tokens.
	Encrypted int

	texts []string
}

// Weigh returns the weight of a [Block].Read.
func (v *Vocabulary) Weigh(block jsonx.Value) Weight {
	var w Weight
	v.weigh(&w, TreeOf(block), "", false)
	w.Text = strings.Join(w.texts, "\n")
	return w
}

func (v *Vocabulary) weigh(w *Weight, n jsonx.Node, key string, inMedia bool) {
	switch use := v.use(key); {
	case use == Unread, use == Marker:
	case !n.IsString() && use == Verbatim:
		w.texts = append(w.texts, string(asWritten(n.Value)))
	case n.IsObject():
		kind := v.kindOf(n)
		inMedia = kind != history.KindText && (inMedia || kind == history.KindMedia || v.Kinds[key] == history.KindMedia)
		for key, member := range n.Members() {
			if key = v.key(key); v.reads(n, kind, key, member.Value) {
				v.weigh(w, member, key, inMedia)
			}
		}
	case n.IsArray():
		for _, item := range n.Items() {
			v.weigh(w, item, "", inMedia)
		}
	case !n.IsString(), key == "type", key == "role", key == "id":
	case use == Encrypted:
		w.Encrypted += len(n.Value)
	case use == Source && inMedia:
		w.Media = append(w.Media, n.Str())
	default:
		w.texts = append(w.texts, n.Str())
	}
}

// TreeOf parses JSON that is known to be valid.
func TreeOf(v jsonx.Value) jsonx.Node {
	if !v.IsObject() && !v.IsArray() {
		return jsonx.Node{Span: jsonx.Span{Value: v}}
	}
	n, _ := jsonx.ParseTree(string(v))
	return n
}

// Settings collects those of a body's settings that are part of a cache key.
type Settings struct {
	Vocabulary *Vocabulary
	Body       jsonx.Node
	List       []wire.CacheSetting
}

// Add lists the setting at a path, unless it is absent or has one of the canonical values in defaults.
func (s *Settings) Add(from wire.Section, path string, defaults ...jsonx.Value) {
	s.AddValue(from, path, s.Body.Find(path).Value, defaults...)
}

// AddValue is like Add, for a setting whose value is not simply what stands at its path.
func (s *Settings) AddValue(from wire.Section, path string, value jsonx.Value, defaults ...jsonx.Value) {
	if !value.Exists() || slices.Contains(defaults, value) {
		return
	}
	form := s.Vocabulary.canonical(TreeOf(value), path)
	if form != "{}" && form != "[]" && !slices.Contains(defaults, form) {
		s.List = append(s.List, wire.CacheSetting{Path: path, Value: string(form), From: from})
	}
}

// Canonical returns JSON that is equal for all blocks with one [Block].Content.
func (v *Vocabulary) Canonical(block jsonx.Value) jsonx.Value { return v.canonical(TreeOf(block), "") }

// canonical returns the one form of all that the provider reads as n. Markers
// and defaults go, plain text becomes a string, and keys are sorted unless they
// are verbatim. Receipts digest the forms of settings, so these never change.
func (v *Vocabulary) canonical(n jsonx.Node, key string) jsonx.Value {
	use := v.use(key)
	switch {
	case use == Verbatim, !n.IsObject() && !n.IsArray():
		return asWritten(n.Value)
	case n.IsObject():
		return v.canonicalObject(n)
	}
	var items []string
	for _, item := range n.Items() {
		items = append(items, string(v.canonical(item, "")))
	}
	if use == Content && len(items) == 1 && items[0][0] == '"' {
		return jsonx.Value(items[0])
	}
	return jsonx.Value("[" + strings.Join(items, ",") + "]")
}

func (v *Vocabulary) canonicalObject(n jsonx.Node) jsonx.Value {
	kind := v.kindOf(n)
	shown := map[string]jsonx.Value{}
	for key, member := range n.Members() {
		if key = v.key(key); v.reads(n, kind, key, member.Value) && v.use(key) != Marker {
			shown[key] = v.canonical(member, key)
		}
	}
	switch {
	case len(shown) == 0 && kind == history.KindText:
		return `""`
	case len(shown) == 1 && shown["text"] != "":
		return shown["text"]
	}
	var w jsonx.Writer
	w.Open("{")
	for _, key := range slices.Sorted(maps.Keys(shown)) {
		w.Key(key).Lit(string(shown[key]))
	}
	return w.Lit("}").Value()
}

// asWritten returns v with its order and digits, but in one spacing and escaping.
func asWritten(v jsonx.Value) jsonx.Value {
	var edits []jsonx.Edit
	for literal := range v.Strings() {
		if strings.Contains(string(literal.Value), `\`) {
			edits = append(edits, jsonx.Edit{Old: literal, New: string(jsonx.Quote(literal.Str()))})
		}
	}
	return jsonx.Value(jsonx.Compact(jsonx.Value(jsonx.Apply(v, edits))))
}
