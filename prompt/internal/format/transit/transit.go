// Package transit is what a format knows about a request that other code built
// and that is on its way to the provider: which URLs take one, and how to read
// and mark its body as it stands, without encoding it again.
package transit

import (
	"net/url"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/wire"
)

// A Format is a wire format whose requests can be handled in transit.
type Format interface {
	wire.Format
	wire.Catalog
	wire.Checker
	wire.Importer

	// Route reports whether a host and an escaped path take this format's requests.
	Route(host, path string) (Route, bool)
	// Outline lists the blocks of a body in the order in which they are cached.
	Outline(body Body) Outline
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

// A Body holds the top-level members of a request, so that each lookup need not scan it.
type Body map[string]jsonx.Span

// Index returns the members of a request.
func Index(request jsonx.Span) Body {
	body := Body{}
	for key, member := range request.Fields() {
		body[key] = member
	}
	return body
}

var markerKeys = []string{"cache_control", "prompt_cache_breakpoint", "cachePoint"}

// IsMarker reports whether key names a cache marker in any format.
func IsMarker(key string) bool { return slices.Contains(markerKeys, key) }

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
