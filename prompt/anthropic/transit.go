package anthropic

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/transit"
)

var _ transit.Format = format{}

func (format) Route(_, path string) (transit.Route, bool) {
	model, verb := transit.ModelAndVerb(path, "/publishers/anthropic/models/", ":")
	if verb == "rawPredict" || verb == "streamRawPredict" {
		return transit.Route{Model: model, LookUp: Vertex}, model != "count-tokens"
	}
	model, verb = transit.ModelAndVerb(path, "/model/", "/")
	if verb == "invoke" || verb == "invoke-with-response-stream" {
		return transit.Route{Model: model, Stream: verb != "invoke", LookUp: Bedrock}, strings.Contains(model, "claude")
	}
	return transit.Route{}, strings.HasSuffix(path, "/v1/messages")
}

func (format) Outline(body transit.Body) transit.Outline {
	o := transit.Outline{Managed: body["cache_control"].Exists(), Partial: continuesThread(body["thread"].Value)}
	for i, tool := range body["tools"].Elements() {
		if !tool.Get("defer_loading").Bool() {
			o.Add(transit.Tool, transit.Place{Member: "tools", Index: i}, tool, tool.Get("name").Exists())
		}
	}
	o.AddSettings(body, "speed")
	first := len(o.Blocks)
	o.AddContent(transit.System, transit.Place{Member: "system", Index: -1}, body["system"], takesMarker)
	if first < len(o.Blocks) {
		ignoreAttribution(&o.Blocks[first])
	}
	o.AddSettings(body, "tool_choice", "thinking", "output_config")
	for i, message := range body["messages"].Elements() {
		m := transit.Index(message)
		if m["clear_at"].Exists() {
			continue // it leaves the cache key
		}
		kind := transit.Input
		if m["role"].Str() == "assistant" {
			kind = transit.Reply
		}
		o.AddContent(kind, transit.Place{Member: "messages", Index: i}, m["content"], takesMarker)
	}
	return o
}

// ignoreAttribution takes the billing line out of the digest of the system prompt's first block.
func ignoreAttribution(b *transit.Block) {
	literal := cmp.Or(b.Get("text"), b.Value)
	if !strings.HasPrefix(string(literal), `"x-anthropic-`) {
		return
	}
	text := literal.Str()
	rest := strings.TrimPrefix(text, attributionOf(text))
	b.Sum = digest.Of(rest)
	b.CanMark = b.CanMark && rest != ""
}

func takesMarker(typeName string) bool {
	switch typeName {
	case "text", "image", "document", "search_result", "tool_use", "tool_result":
		return true
	}
	return false
}

func (format) Mark(b *transit.Block, marker string) string {
	return transit.WithMarker(b.Value, "text", cmp.Or(marker, `"cache_control":{"type":"ephemeral"}`))
}

func (format) EndsStream(data jsonx.Value) bool { return data.Get("type").Str() == "message_stop" }
