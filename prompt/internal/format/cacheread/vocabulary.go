package cacheread

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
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
	Implied func(key string, object Object) bool
	// Loads returns the name of the deferred tool that an object loads, if any. It may be nil.
	Loads func(object Object) string
	// Deferral is the key that keeps a tool out of the prompt.
	Deferral string
	// TTL is the lifetime of a marker that names none, or 0 if the body decides.
	TTL time.Duration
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

// Guesses for what a token counter cannot see.
const (
	unknownMediaTokens     = 1000
	encryptedBytesPerToken = 6
)

func (v *Vocabulary) key(key string) string {
	if v.CanonicalKey == nil {
		return key
	}
	return v.CanonicalKey(key)
}

// Block reads one block.
func (v *Vocabulary) Block(path string, kind history.Kind, block jsonx.Value) wire.CacheBlock {
	s := normalizer{Vocabulary: v, block: wire.CacheBlock{Path: path, Kind: kind, JSON: string(block)}}
	s.block.Canonical = string(s.normalize(block, "", false))
	s.block.Text = strings.Join(s.texts, "\n")
	return s.block
}

// IsUnset reports whether a value means the same as leaving its member out.
func IsUnset(v jsonx.Value) bool {
	return v == "" || v == "null" || v == "false" || v == "[]" || v == `""`
}

// A normalizer makes canonical forms, and notes in block what it meets on the
// way.
type normalizer struct {
	*Vocabulary
	block wire.CacheBlock
	texts []string
}

// normalize returns the one form of all that the provider reads as v. Markers
// and defaults go, plain text becomes a string, and keys are sorted unless they
// are verbatim.
func (s *normalizer) normalize(v jsonx.Value, key string, inMedia bool) jsonx.Value {
	use := s.Keys[key]
	switch {
	case v.IsString():
		text := v.Str()
		s.weigh(key, text, inMedia)
		return jsonx.Quote(text)
	case use == Verbatim:
		var w jsonx.Writer
		reencode(&w, v)
		form := w.Value()
		s.texts = append(s.texts, string(form))
		return form
	case v.IsObject():
		return s.object(v, inMedia || s.Kinds[key] == history.KindMedia)
	case !v.IsArray():
		return v
	}
	var items []string
	for _, item := range v.Items() {
		items = append(items, string(s.normalize(item, "", inMedia)))
	}
	if use == Content && len(items) == 1 && items[0][0] == '"' {
		return jsonx.Value(items[0])
	}
	return jsonx.Value("[" + strings.Join(items, ",") + "]")
}

func (s *normalizer) object(v jsonx.Value, inMedia bool) jsonx.Value {
	all := ObjectOf(v)
	for i := range all {
		all[i].Key = s.key(all[i].Key)
	}
	kind := s.Kinds[all.Get("type").Str()]
	isText := kind == history.KindText
	inMedia = !isText && (inMedia || kind == history.KindMedia)
	if s.Loads != nil {
		if name := s.Loads(all); name != "" {
			s.block.Loads = append(s.block.Loads, name)
		}
	}

	shown := make(Object, 0, len(all))
	for _, m := range all {
		switch {
		case IsUnset(m.Value), isText && m.Key == "type":
		case s.Keys[m.Key] == Marker:
			s.block.Marked = true
			s.block.TTL = cmp.Or(TTL(m.Value), s.TTL)
		case s.Implied == nil || !s.Implied(m.Key, all):
			shown = append(shown, m)
		}
	}
	switch {
	case len(shown) == 0 && isText:
		return `""`
	case len(shown) == 1 && shown[0].Key == "text":
		return s.normalize(shown[0].Value, "text", false)
	}
	slices.SortStableFunc(shown, func(a, b Member) int { return strings.Compare(a.Key, b.Key) })
	var w jsonx.Writer
	w.Open("{")
	for _, m := range shown {
		w.Key(m.Key).Lit(string(s.normalize(m.Value, m.Key, inMedia)))
	}
	return w.Lit("}").Value()
}

// weigh accounts for one string of a block.
func (s *normalizer) weigh(key, text string, inMedia bool) {
	switch use := s.Keys[key]; {
	case use == Unread, key == "type", key == "role", key == "id":
	case use == Encrypted:
		s.block.OtherTokens += len(text) / encryptedBytesPerToken
	case use == Source && inMedia:
		s.block.Media++
		s.block.OtherTokens += mediaTokens(text)
	default:
		s.texts = append(s.texts, text)
	}
}

// mediaTokens guesses the cost of media from its base64, data URL or address.
func mediaTokens(source string) int {
	if _, data, ok := strings.Cut(source, ";base64,"); ok {
		source = data
	}
	// An image is scaled down to about 1,600 tokens, at one for each 750 pixels.
	if side := min(codec.LongerSide(source), 1460); side > 0 {
		return 1 + side*side*3/4/750
	}
	return unknownMediaTokens
}

// reencode writes v with its order and digits, but in one spacing and escaping.
func reencode(w *jsonx.Writer, v jsonx.Value) {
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
		w.Open(string(v))
	}
}
