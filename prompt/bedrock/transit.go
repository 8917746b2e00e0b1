package bedrock

import (
	"cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/transit"
)

var _ transit.Format = format{}

func (format) Route(_, path string) (transit.Route, bool) {
	model, verb := transit.ModelAndVerb(path, "/model/", "/")
	return transit.Route{Model: model, Stream: verb == "converse-stream"}, verb == "converse" || verb == "converse-stream"
}

func (f format) Outline(body transit.Body) transit.Outline {
	o := transit.Outline{Partial: body["promptVariables"].Exists()}
	config := body["toolConfig"]
	f.outlineList(&o, transit.Tool, transit.Place{Member: "toolConfig", Index: -1}, config.Field("tools"))
	f.outlineList(&o, transit.System, transit.Place{Member: "system", Index: -1}, body["system"])
	o.Add(transit.Setting, transit.Place{Member: "toolConfig", Index: -1}, config.Field("toolChoice"), false)
	o.AddSettings(body, modelFields)
	for i, message := range body["messages"].Elements() {
		m := transit.Index(message)
		kind := transit.Input
		if m["role"].Str() == "assistant" {
			kind = transit.Reply
		}
		f.outlineList(&o, kind, transit.Place{Member: "messages", Index: i}, m["content"])
	}
	return o
}

func (f format) outlineList(o *transit.Outline, kind transit.Kind, at transit.Place, list jsonx.Span) {
	for _, block := range list.Elements() {
		switch name, v := member(block.Value); name {
		case "cachePoint":
			o.MarkLast(`"cachePoint":` + string(v))
		case "text":
			o.Add(kind, at, block, !transit.IsBlank(v))
		case "toolSpec", "toolUse", "toolResult", "image":
			o.Add(kind, at, block, !f.nova)
		default:
			o.Add(kind, at, block, name == "document" && v.Get("format").Str() == "pdf" && !f.nova)
		}
	}
}

func (format) Mark(b *transit.Block, marker string) string {
	return string(b.Value) + ",{" + cmp.Or(marker, `"cachePoint":{"type":"default"}`) + "}"
}

// EndsStream is always false, since Bedrock's clients read to the end of the body.
func (format) EndsStream(jsonx.Value) bool { return false }
