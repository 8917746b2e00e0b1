package cacheread

import (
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
	v.weigh(&w, treeOf(block), "", false)
	w.Text = strings.Join(w.texts, "\n")
	return w
}

func (v *Vocabulary) weigh(w *Weight, n jsonx.Node, key string, inMedia bool) {
	switch use := v.Keys[key]; {
	case use == Unread, use == Marker:
	case !n.IsString() && (use == Verbatim || v.verbatim):
		w.texts = append(w.texts, string(asWritten(n)))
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

// treeOf parses a part of a valid body.
func treeOf(v jsonx.Value) jsonx.Node {
	if !v.IsObject() && !v.IsArray() {
		return jsonx.Node{Span: jsonx.Span{Value: v}}
	}
	n, _ := jsonx.ParseTree(string(v))
	return n
}

// Settings collects the settings that are part of a cache key.
type Settings struct {
	Vocabulary *Vocabulary
	List       []wire.CacheSetting
}

// Add lists a setting, unless it is absent or has one of the canonical values in defaults.
func (s *Settings) Add(from wire.Section, path string, value jsonx.Value, defaults ...jsonx.Value) {
	if !value.Exists() || slices.Contains(defaults, value) {
		return
	}
	form := s.Vocabulary.canonical(treeOf(value), path)
	if form != "{}" && form != "[]" && !slices.Contains(defaults, form) {
		s.List = append(s.List, wire.CacheSetting{Path: path, Value: string(form), From: from})
	}
}

// A Member is one member of an object.
type Member struct {
	Key   string
	Value jsonx.Value
}

// An Object holds an object's members, so that looking up several scans its text once.
type Object []Member

// ObjectOf returns the members of v, which may lack its end.
func ObjectOf(v jsonx.Value) Object {
	object := make(Object, 0, 8)
	for key, value := range v.Members() {
		object = append(object, Member{key, value})
	}
	return object
}

// MembersOf is like ObjectOf, and scans nothing.
func MembersOf(n jsonx.Node) Object {
	object := make(Object, 0, 8)
	for key, member := range n.Members() {
		object = append(object, Member{key, member.Value})
	}
	return object
}

// Get returns the named member.
func (o Object) Get(key string) jsonx.Value {
	for _, m := range o {
		if m.Key == key {
			return m.Value
		}
	}
	return ""
}

// Canonical returns JSON that is equal for all blocks with one [Block].Content.
func (v *Vocabulary) Canonical(block jsonx.Value) jsonx.Value { return v.canonical(treeOf(block), "") }

// canonical returns the one form of all that the provider reads as n. Markers
// and defaults go, plain text becomes a string, and keys are sorted unless they
// are verbatim. Receipts digest the forms of settings, so these never change.
func (v *Vocabulary) canonical(n jsonx.Node, key string) jsonx.Value {
	use := v.Keys[key]
	if n.IsObject() && use != Verbatim && !v.verbatim {
		return v.canonicalObject(n)
	}
	if !n.IsArray() || use == Verbatim || v.verbatim {
		return asWritten(n)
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
	var shown Object
	for key, member := range n.Members() {
		if key = v.key(key); v.reads(n, kind, key, member.Value) && v.Keys[key] != Marker {
			shown = append(shown, Member{key, v.canonical(member, key)})
		}
	}
	switch {
	case len(shown) == 0 && kind == history.KindText:
		return `""`
	case len(shown) == 1 && shown[0].Key == "text":
		return shown[0].Value
	}
	slices.SortStableFunc(shown, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
	var w jsonx.Writer
	w.Open("{")
	for _, m := range shown {
		w.Key(m.Key).Lit(string(m.Value))
	}
	return w.Lit("}").Value()
}

// asWritten returns n with its order and digits, but in one spacing and escaping.
func asWritten(n jsonx.Node) jsonx.Value {
	var w jsonx.Writer
	reencode(&w, n)
	return w.Value()
}

func reencode(w *jsonx.Writer, v jsonx.Node) {
	switch {
	case v.IsString():
		w.Str(v.Str())
	case v.IsObject():
		w.Open("{")
		for key, member := range v.Members() {
			reencode(w.Key(key), member)
		}
		w.Lit("}")
	case v.IsArray():
		w.Open("[")
		for _, item := range v.Items() {
			reencode(w, item)
		}
		w.Lit("]")
	default:
		w.Open(string(v.Value))
	}
}
