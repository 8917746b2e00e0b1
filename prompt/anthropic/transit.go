package anthropic

import (
	"cmp"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/transit"
)

var _ transit.Format = format{}

func (format) Route(path string) (transit.Route, bool) {
	if model, verb := transit.ModelAndVerb(path, "/publishers/anthropic/models/", ":"); verb == "rawPredict" || verb == "streamRawPredict" {
		return transit.Route{Model: model}, model != "count-tokens"
	}
	if model, verb := transit.ModelAndVerb(path, "/model/", "/"); verb == "invoke" || verb == "invoke-with-response-stream" {
		return transit.Route{Model: model, Stream: verb != "invoke"}, strings.Contains(model, "claude")
	}
	return transit.Route{}, strings.HasSuffix(path, "/v1/messages")
}

func (format) Outline(body transit.Body) transit.Outline {
	o := transit.Outline{Managed: body["cache_control"].Exists()}
	for i, tool := range body["tools"].Elements() {
		if !tool.Get("defer_loading").Bool() {
			o.Add(transit.Tool, transit.Place{Member: "tools", Index: i}, tool, tool.Get("name").Exists())
		}
	}
	o.AddSettings(body, "speed")
	o.AddContent(transit.System, transit.Place{Member: "system", Index: -1}, body["system"], takesMarker)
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
