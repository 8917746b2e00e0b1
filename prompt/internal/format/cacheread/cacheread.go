// Package cacheread answers one question for any program's request: what does
// the provider's cache see? The answer is an [Outline], which the transport uses
// to edit a body in place, and package cache to compare two bodies.
package cacheread

import (
	"cmp"
	"errors"
	"net/url"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// A Format is one of stet's own formats, which reads requests that other code built.
type Format interface {
	wire.Format
	wire.Catalog
	wire.Checker
	wire.Importer

	// Route reports whether a host and an escaped path take this format's requests.
	Route(host, path string) (Route, bool)
	// Outline describes a body to a builder. It takes any JSON.
	Outline(b *Builder, body jsonx.Node, model *wire.Model)
	// Mark returns the text to put in place of a block that can be marked, so that
	// a cache marker follows it. The marker is a [Block.Marker], or empty for the default.
	Mark(b *Block, marker string) string
	// EndsStream reports whether no event follows the one with this data.
	EndsStream(data jsonx.Value) bool
}

// A Route is what a URL says about a request.
type Route struct {
	// Model is the model's id, or empty if only the body names it.
	Model string
	// Stream says that the reply comes in pieces, whatever the body asks for.
	Stream bool
	// LookUp, if set, finds a model on the platform or server that the URL names.
	LookUp func(id string) wire.Model
}

// ModelAndVerb splits a path that ends in prefix, a model's id, separator and a
// verb. Both results are empty for any other path.
func ModelAndVerb(path, prefix, separator string) (model, verb string) {
	_, rest, _ := strings.Cut(path, prefix)
	end := strings.LastIndex(rest, separator)
	if end <= 0 {
		return "", ""
	}
	model, err := url.PathUnescape(rest[:end])
	if err != nil {
		return "", ""
	}
	return model, rest[end+len(separator):]
}

// ModelID returns the id of the model that a body names, if any.
func ModelID(body jsonx.Node) string {
	return strings.Clone(cmp.Or(body.Get("model").Str(), body.Get("modelId").Str()))
}

// CanRead reports whether [Read] knows the bodies of a format.
func CanRead(f wire.Format) bool {
	_, own := f.(Format)
	_, custom := f.(wire.CacheReader)
	return own || custom
}

// Read outlines a body in the model's format. It reads as much as it can of a
// body that is no such request, and says so in the outline's Foreign.
func Read(model *wire.Model, body jsonx.Node) *Outline {
	b := newBuilder(model, body)
	switch f := model.Format.(type) {
	case Format:
		f.Outline(b, body, model)
	case wire.CacheReader:
		b.addCustom(f, body)
	default:
		b.Reject(errors.New("the format does not say how its cache reads a body; implement wire.CacheReader"))
	}
	return b.finish()
}

// addCustom takes the reading of a format that is not stet's own.
func (b *Builder) addCustom(f wire.CacheReader, body jsonx.Node) {
	settings, blocks, err := f.CacheOutline([]byte(body.Value))
	b.Reject(err)
	b.Start(&Vocabulary{verbatim: true}, settings)
	for _, from := range blocks {
		node, err := jsonx.ParseTree(from.JSON)
		b.Reject(err)
		if from.Section == wire.SectionTools {
			b.AddTool(Whole(from.Path), node.Get("name").Str(), node)
		} else {
			b.Speak(Whole(from.Path), from.Section, from.Role)
			b.Add(Whole(""), from.Kind, node)
		}
		if from.Marked {
			b.MarkLast("marker", "{}")
		}
	}
}

// WithMarker returns a block with marker, a member such as `"cache_control":{}`,
// as its last. A string becomes a list of one block of the type textType.
func WithMarker(block jsonx.Value, textType, marker string) string {
	if block.IsString() {
		return `[{"type":"` + textType + `","text":` + string(block) + "," + marker + "}]"
	}
	for key, value := range jsonx.RemainingMembers(marker) {
		if block.Get(key) != "" { // it is there as null
			return string(block.With(value, key))
		}
	}
	return string(block[:len(block)-1]) + "," + marker + "}"
}

// IsMarker reports whether key names a cache marker in any format.
func IsMarker(key string) bool {
	return key == "cache_control" || key == "prompt_cache_breakpoint" || key == "cachePoint"
}
