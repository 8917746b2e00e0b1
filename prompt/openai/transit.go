package openai

import (
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/transit"
	"github.com/stet/stet/prompt/wire"
)

var _, _ transit.Format = chat{}, responses{}

// serversByDomain tells the dialect of a server whose ids do not.
var serversByDomain = map[string]func(id string) wire.Model{
	"deepseek.com": DeepSeek, "mistral.ai": Mistral, "openrouter.ai": OpenRouter, "groq.com": Groq, "ollama.com": Ollama,
	"moonshot.ai": Kimi, "moonshot.cn": Kimi, "z.ai": GLM, "bigmodel.cn": GLM,
	"dashscope.aliyuncs.com": Qwen, "dashscope-intl.aliyuncs.com": Qwen, "generativelanguage.googleapis.com": Gemini,
}

func (chat) Route(host, path string) (transit.Route, bool) {
	base, ok := strings.CutSuffix(path, "/completions")
	deployment, _ := transit.ModelAndVerb(base, "/deployments/", "/") // Azure's name for a model
	_, domain, _ := strings.Cut(host, ".")
	route := transit.Route{Model: deployment, LookUp: serversByDomain[host]}
	if route.LookUp == nil {
		route.LookUp = serversByDomain[domain]
	}
	return route, ok && strings.HasSuffix(base, "/chat")
}

func (responses) Route(_, path string) (transit.Route, bool) {
	return transit.Route{}, strings.HasSuffix(path, "/responses")
}

func (chat) Outline(body transit.Body) transit.Outline {
	o := outlineFront(body, "reasoning_effort", "response_format")
	outlineMessages(&o, "messages", body["messages"])
	return o
}

func (responses) Outline(body transit.Body) transit.Outline {
	o := outlineFront(body, "reasoning", "text")
	o.Partial = body["previous_response_id"].Exists() || body["conversation"].Exists() || body["prompt"].Exists()
	if instructions := body["instructions"]; instructions.Exists() {
		o.Add(transit.System, transit.Place{Member: "instructions", Index: -1}, instructions, false)
	}
	if input := body["input"]; input.IsString() {
		o.Add(transit.Input, transit.Place{Member: "input", Index: -1}, input, false)
	}
	outlineMessages(&o, "input", body["input"])
	return o
}

// outlineFront starts an outline with the settings of the cache key, and the tools.
func outlineFront(body transit.Body, settings ...string) transit.Outline {
	o := transit.Outline{Managed: body["prompt_cache_options"].Exists() || body["cache_control"].Exists()}
	o.AddSettings(body, "prompt_cache_key", "parallel_tool_calls")
	o.AddSettings(body, settings...)
	for _, name := range []string{"tools", "functions"} {
		for i, tool := range body[name].Elements() {
			o.Add(transit.Tool, transit.Place{Member: name, Index: i}, tool, false)
		}
	}
	return o
}

func outlineMessages(o *transit.Outline, name string, list jsonx.Span) {
	opening := true
	for i, message := range list.Elements() {
		m := transit.Index(message)
		at := transit.Place{Member: name, Index: i}
		role := m["role"].Str()
		opening = opening && (role == "system" || role == "developer")
		switch {
		case role == "" && fromHost(m["type"].Str(), message.Value):
			o.Add(transit.Input, at, message, false)
		case role == "" || role == "assistant":
			o.Add(transit.Reply, at, message, false)
			o.Partial = o.Partial || m["type"].Str() == "item_reference"
		case opening:
			o.AddContent(transit.System, at, m["content"], isTextPart)
		default:
			o.AddContent(transit.Input, at, m["content"], func(typeName string) bool { return role != "function" && isTextPart(typeName) })
		}
		if marker := m["cache_control"]; marker.Exists() && role != "assistant" {
			o.MarkLast(`"cache_control":` + string(marker.Value))
		}
	}
}

func isTextPart(typeName string) bool { return typeName == "text" || typeName == "input_text" }

func (f chat) Mark(b *transit.Block, marker string) string {
	return transit.WithMarker(b.Value, "text", f.markerOr(marker))
}

func (f responses) Mark(b *transit.Block, marker string) string {
	return transit.WithMarker(b.Value, "input_text", f.markerOr(marker))
}

// markerOr returns marker, or the server's default marker if it is empty.
func (p profile) markerOr(marker string) string {
	if marker != "" {
		return marker
	}
	var w jsonx.Writer
	p.writeMarker(&w, 0)
	return string(w.Buf)
}

func (chat) EndsStream(data jsonx.Value) bool { return data == "[DONE]" }

func (responses) EndsStream(data jsonx.Value) bool {
	switch data.Get("type").Str() {
	case "response.completed", "response.incomplete", "response.failed":
		return true
	}
	return false
}
