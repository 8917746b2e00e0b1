// Package shared holds what Chat Completions and Responses have in common: the
// settings and their rules, the parts of a message, and the reading of errors.
package shared

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/openai/internal/servers"
	"github.com/stet/stet/prompt/wire"
)

// A Profile is a model on its server, in one of the two formats.
type Profile struct {
	*servers.Target
	codec.Plain
	IsChat bool
}

// ProfileOf returns the profile of a format, if that is one of the two.
func ProfileOf(format wire.Format) (Profile, bool) {
	f, ok := format.(interface{ base() Profile })
	if !ok {
		return Profile{}, false
	}
	return f.base(), true
}

// FormerServer implements [codec.Builtin].
func (p Profile) FormerServer() (string, bool) { return p.Target.FormerServer() }

func (p Profile) base() Profile { return p }

// A Format has all that both formats can do.
type Format interface {
	cacheread.Format
	wire.Streamer
	wire.Marker
	wire.ToolAdapter
	codec.Builtin
}

// A block's Raw is the provider's object with null for each value that the
// neutral block holds. Both formats name those values alike, so one function
// fills any of them in.

// Fill writes the members of a template into an open object, less the one named skip.
func Fill(w *jsonx.Writer, template jsonx.Value, b *wire.Block, skip string) {
	for key, old := range template.Members() {
		switch {
		case key == skip && skip != "":
		case old == "null":
			fillHole(w.Key(key), key, b)
		case old.IsObject() && IsWrapper(key):
			Fill(w.Key(key).Lit("{"), old, b, "")
			w.Lit("}")
		default:
			w.Key(key).Raw(old)
		}
	}
}

// IsWrapper reports whether a member's object may have holes of its own.
func IsWrapper(key string) bool {
	return slices.Contains([]string{"function", "custom", "function_call", "image_url", "file", "input_audio"}, key)
}

func fillHole(w *jsonx.Writer, key string, b *wire.Block) {
	switch {
	case b.Kind == history.KindCall && (key == "id" || key == "call_id"):
		w.Str(b.ID)
	case b.Kind == history.KindCall && key == "name":
		w.Str(b.Name)
	case b.Kind == history.KindCall && key == "arguments":
		w.Str(b.Args)
	case b.Kind == history.KindCall && key == "input":
		if input := jsonx.Value(b.Args).Get("input"); input.IsString() {
			w.Raw(input)
		} else {
			w.Str(b.Args)
		}
	case b.Media != nil:
		fillMediaHole(w, key, b.Media)
	case key == "text" || key == "refusal" || key == "reasoning" || key == "reasoning_content":
		w.Str(b.Text)
	default:
		w.Lit("null")
	}
}

// WithHoles returns object with holes for the named members, in it and in its
// wrappers. Members that were null already and cache markers are left out.
func WithHoles(object jsonx.Value, holes ...string) jsonx.Value {
	var w jsonx.Writer
	w.Open("{")
	for key, v := range object.Members() {
		switch {
		case v == "null" || cacheread.IsMarker(key):
		case v.IsObject() && IsWrapper(key):
			w.Key(key).Raw(WithHoles(v, holes...))
		case slices.Contains(holes, key):
			w.Key(key).Lit("null")
		default:
			w.Key(key).Raw(v)
		}
	}
	return w.Lit("}").Value()
}

// UnlessPlain returns the Raw for a template: nothing if the encoder writes that form anyway.
func UnlessPlain(template, plain jsonx.Value) string {
	if template == plain {
		return ""
	}
	return string(template)
}

// Extras returns the Raw for the members of object that are neither known nor hollow.
func Extras(object jsonx.Value, known ...string) string {
	return Stated(object, func(key string) bool { return !slices.Contains(known, key) && !cacheread.IsMarker(key) })
}

// Stated returns an object of the wanted members that are not hollow, or "" if there are none.
func Stated(object jsonx.Value, wanted func(key string) bool) string {
	var w jsonx.Writer
	w.Open("{")
	for key, v := range object.Members() {
		if wanted(key) && !Hollow(v) {
			w.Key(key).Raw(v)
		}
	}
	return UnlessPlain(w.Lit("}").Value(), "{}")
}

// WriteExtras writes the members of raw into an open object, less those that the caller writes.
func WriteExtras(w *jsonx.Writer, raw string, skip ...string) {
	for key, v := range jsonx.Value(raw).Members() {
		if !slices.Contains(skip, key) {
			w.Key(key).Raw(v)
		}
	}
}

// Hollow reports whether v says nothing. Servers write an absent member as
// null, as an empty list, or as an object of zero values.
func Hollow(v jsonx.Value) bool {
	for _, member := range v.Members() {
		if member != "0" && !Hollow(member) {
			return false
		}
	}
	return !v.Exists() || v == `""` || v.IsObject() || v.IsArray() && v.Index(0) == ""
}

// TextOf returns a string's contents, or the JSON text of what stands in its place.
func TextOf(v jsonx.Value) string {
	if v.IsString() || !v.Exists() {
		return v.Str()
	}
	return jsonx.Compact(v)
}

// CustomArgs wraps the free text that a custom tool takes as an object.
func CustomArgs(input jsonx.Value) string {
	return string(new(jsonx.Writer).Open(`{"input":`).Str(input.Str()).Lit("}").Buf)
}
