package anthropic

import (
	"cmp"
	"strings"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

var vocabulary = &cacheread.Vocabulary{
	Kinds: map[string]history.Kind{
		"text": history.KindText, "image": history.KindMedia, "document": history.KindMedia,
		"tool_use": history.KindCall, "tool_result": history.KindResult,
		"thinking": history.KindThinking, "redacted_thinking": history.KindThinking,
	},
	Keys: map[string]cacheread.Use{
		"input": cacheread.Verbatim, "input_schema": cacheread.Verbatim, "input_examples": cacheread.Verbatim, "schema": cacheread.Verbatim,
		"tool_use_id": cacheread.Unread, "signature": cacheread.Unread, "encrypted_index": cacheread.Unread,
		"data": cacheread.Source, "url": cacheread.Source, "file_id": cacheread.Source,
		"encrypted_content": cacheread.Encrypted, "cache_control": cacheread.Marker, "content": cacheread.Content,
	},
	Implied: func(key string, block jsonx.Node) bool {
		return key == "type" && block.Get(key).Is("custom") || key == "caller" && block.Get(key).Get("type").Is("direct")
	},
	Loads: func(block jsonx.Node) string {
		if !block.Get("type").Is("tool_reference") {
			return ""
		}
		return cmp.Or(block.Get("name").Str(), block.Get("tool_name").Str())
	},
	TTL: 5 * time.Minute,
}

// cacheSettings returns those of a body's settings that are part of the cache key.
func (f format) cacheSettings(body jsonx.Node) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary, Body: body}
	s.Add(wire.SectionTools, "mcp_servers")
	s.Add(wire.SectionSystem, "speed", `"standard"`)
	s.Add(wire.SectionSystem, "output_config.format")
	s.Add(wire.SectionSystem, "output_format")
	s.Add(wire.SectionMessages, "tool_choice", `{"type":"auto"}`)
	f.facts.AddCacheSettings(&s, "thinking", body.Get("thinking").Value, "output_config.effort", body.Find("output_config.effort").Value)
	return s.List
}

var _ cacheread.Format = format{}

func (format) Route(_, path string) (cacheread.Route, bool) {
	model, verb := cacheread.ModelAndVerb(path, "/publishers/anthropic/models/", ":")
	if verb == "rawPredict" || verb == "streamRawPredict" {
		return cacheread.Route{Model: model, LookUp: Vertex}, model != "count-tokens"
	}
	model, verb = cacheread.ModelAndVerb(path, "/model/", "/")
	if verb == "invoke" || verb == "invoke-with-response-stream" {
		return cacheread.Route{Model: model, Stream: verb != "invoke", LookUp: Bedrock}, strings.Contains(model, "claude")
	}
	return cacheread.Route{}, strings.HasSuffix(path, "/v1/messages")
}

func (f format) Outline(b *cacheread.Builder, body jsonx.Node, _ *wire.Model) {
	messages := b.MessageList(body, "messages")
	b.Refuse(body, "toolConfig", "inferenceConfig", "max_completion_tokens", "stream_options")
	b.Start(vocabulary, f.cacheSettings(body))
	b.Pairing.ResultsFirst = true
	b.JoinsRuns = true
	if marker := body.Get("cache_control"); marker.Exists() {
		b.MarkEnd(marker.Value)
	}
	if continuesThread(body.Get("thread").Value) {
		b.Hold("thread", true)
	}

	for at, tool := range cacheread.Each("tools", body.Get("tools")) {
		name := tool.Get("name").Str()
		b.AddTool(at, cmp.Or(name, tool.Get("type").Str()), tool).CanMark = name != ""
	}
	id := cacheread.ModelID(body)
	ignoresAttribution := f.facts.Known() || id == "" || strings.Contains(id, "claude")
	for at, block := range cacheread.Each("system", body.Get("system")) {
		b.Speak(at, wire.SectionSystem, history.RoleSystem)
		outlineBlock(b, cacheread.Whole(""), block)
		if at.Index > 0 || !ignoresAttribution {
			continue
		}
		// The test spares a long prompt the decoding.
		if text := cmp.Or(block.Get("text").Value, block.Value); strings.HasPrefix(string(text), `"x-anthropic-`) {
			b.SkipLine(attributionOf(text.Str()))
		}
	}
	for at, message := range cacheread.Each("messages", messages) {
		outlineMessage(b, at, message)
	}
}

func outlineMessage(b *cacheread.Builder, at cacheread.Place, message jsonx.Node) {
	role := history.Role(message.Get("role").Str())
	content, config := message.Get("content"), message.Get("output_config")
	effortOnly := config.Exists() && cacheread.IsUnset(content.Value) // such a message may go anywhere
	b.AddMessage(at, message, cacheread.Heading{
		Role: role, SameTurn: b.Follows(role) || effortOnly, Uncached: message.Get("clear_at").Is("next_user_message"),
	})
	b.Refuse(message, "tool_calls", "tool_call_id")
	for within, node := range cacheread.Each("content", content) {
		switch block := outlineBlock(b, within, node); block.Kind {
		case history.KindCall:
			block.ID = node.Get("id").Str()
			block.Name = node.Get("name").Str()
		case history.KindResult:
			block.ID = node.Get("tool_use_id").Str()
			block.Single = b.Continues && at.Index == 0
			block.Interim = node.Get("status").Is("running")
		}
	}
	if config.Exists() {
		b.Add(cacheread.Whole("output_config"), "", config).Single = true
	}
}

func outlineBlock(b *cacheread.Builder, within cacheread.Place, node jsonx.Node) *cacheread.Block {
	block, typeName := b.AddTyped(within, node)
	switch typeName {
	case "text", "image", "document", "search_result", "tool_use", "tool_result":
		block.CanMark = true
	}
	return block
}

func (format) Mark(b *cacheread.Block, marker string) string {
	return cacheread.WithMarker(b.Value, "text", cmp.Or(marker, `"cache_control":{"type":"ephemeral"}`))
}

func (format) EndsStream(data jsonx.Value) bool { return data.Get("type").Str() == "message_stop" }

// attributionOf returns the billing line with which Claude Code opens its system
// prompt, if text has one. The line differs in every request. Anthropic takes it
// out before it looks in the cache, and other providers do not.
func attributionOf(text string) string {
	if !strings.HasPrefix(text, "x-anthropic-billing-header:") {
		return ""
	}
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}
