package gemini

import (
	"cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/transit"
)

var _ transit.Format = format{}

func (format) Route(_, path string) (transit.Route, bool) {
	for _, collection := range []string{"/models/", "/tunedModels/", "/endpoints/"} {
		if model, verb := transit.ModelAndVerb(path, collection, ":"); verb == "generateContent" || verb == "streamGenerateContent" {
			return transit.Route{Model: model, Stream: verb != "generateContent"}, true
		}
	}
	return transit.Route{}, false
}

func (format) Outline(body transit.Body) transit.Outline {
	o := transit.Outline{Partial: body["cachedContent"].Exists() || body["cached_content"].Exists()}
	o.Add(transit.Tool, transit.Place{Member: "tools", Index: -1}, body["tools"], false)
	for _, name := range []string{"systemInstruction", "system_instruction"} {
		if body[name].Exists() {
			o.Add(transit.System, transit.Place{Member: name, Index: -1}, body[name], false)
		}
	}
	for i, content := range body["contents"].Elements() {
		m := transit.Index(content)
		kind := transit.Input
		if m["role"].Str() == "model" {
			kind = transit.Reply
		}
		o.Add(kind, transit.Place{Member: "contents", Index: i}, cmp.Or(m["parts"], content), false)
	}
	return o
}

// Mark changes nothing, since Gemini has no markers.
func (format) Mark(b *transit.Block, _ string) string { return string(b.Value) }

// EndsStream is always false, since only the end of the body ends a stream.
func (format) EndsStream(jsonx.Value) bool { return false }
