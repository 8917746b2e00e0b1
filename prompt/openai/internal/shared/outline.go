package shared

import (
	"cmp"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// Vocabulary says what the cache sees of each member of a block.
var Vocabulary = &cacheread.Vocabulary{
	Kinds: map[string]history.Kind{
		"text": history.KindText, "input_text": history.KindText, "output_text": history.KindText,
		"image_url": history.KindMedia, "file": history.KindMedia, "audio": history.KindMedia,
		"input_image": history.KindMedia, "input_file": history.KindMedia, "input_audio": history.KindMedia,
		"function_call": history.KindCall, "custom_tool_call": history.KindCall,
		"function_call_output": history.KindResult, "custom_tool_call_output": history.KindResult,
		"computer_call_output": history.KindResult, "tool_search_output": history.KindResult,
		"reasoning": history.KindThinking, "thinking": history.KindThinking,
	},
	Keys: map[string]cacheread.Use{
		"input": cacheread.Verbatim, "arguments": cacheread.Verbatim, "parameters": cacheread.Verbatim, "schema": cacheread.Verbatim,
		"chat_template_kwargs": cacheread.Verbatim, "encrypted_content": cacheread.Encrypted,
		"call_id": cacheread.Unread, "tool_call_id": cacheread.Unread, "signature": cacheread.Unread, "thought_signature": cacheread.Unread,
		"data": cacheread.Source, "url": cacheread.Source, "image_url": cacheread.Source,
		"audio_url": cacheread.Source, "file_data": cacheread.Source, "file_url": cacheread.Source, "file_id": cacheread.Source,
		"cache_control": cacheread.Marker, "prompt_cache_breakpoint": cacheread.Marker,
		"content": cacheread.Content, "output": cacheread.Content,
	},
	Implied: isImplied,
}

// isImplied reports whether a member of a block adds nothing to what the model sees.
func isImplied(key string, block jsonx.Node) bool {
	switch key {
	case "status":
		return block.Get(key).Is("completed")
	case "id":
		return block.Get("call_id").Exists() || block.Get("encrypted_content").Exists() ||
			block.Get("role").Exists() || block.Get("content").Exists() || block.Get("type").Is("configuration_update")
	case "detail":
		return block.Get(key).Is("auto")
	case "caller":
		return block.Get(key).Get("type").Is("direct")
	}
	return key == "index" || key == "logprobs" || key == "internal_chat_message_metadata_passthrough"
}

// AddSharedSettings adds the settings that both formats have.
func (p Profile) AddSharedSettings(s *cacheread.Settings, top cacheread.Object) {
	if p.LikeOpenAI {
		s.Add(wire.SectionTools, "service_tier", top.Get("service_tier"), `"auto"`, `"default"`)
		s.Add(wire.SectionTools, "parallel_tool_calls", top.Get("parallel_tool_calls"), "true")
	}
	if key := top.Get("prompt_cache_key").Str(); key != "" && p.RoutesByKey {
		s.List = append(s.List, wire.CacheSetting{Path: "prompt_cache_key", Value: string(jsonx.Quote(key)), Routes: true})
	}
}

// OutlineFront adds what both formats have before their messages.
func OutlineFront(b *cacheread.Builder, body jsonx.Node, settings []wire.CacheSetting) {
	b.Start(Vocabulary, settings)
	options := body.Get("prompt_cache_options")
	b.Managed = options.Exists() || body.Get("cache_control").Exists()
	b.Explicit = options.Get("mode").Is("explicit")
	b.TTL = cacheread.TTL(options.Value)
	if b.TTL == 0 && body.Get("prompt_cache_retention").Is("24h") {
		b.TTL = 24 * time.Hour
	}
	for _, member := range [...]string{"tools", "functions"} {
		for at, tool := range cacheread.Each(member, body.Get(member)) {
			b.AddTool(at, cmp.Or(NameIn(tool), tool.Get("type").Str()), tool)
		}
	}
}

// NameIn returns the name in a tool's definition or in a call.
func NameIn(v jsonx.Node) string {
	return cmp.Or(v.Get("name").Str(), v.Get("function").Get("name").Str(), v.Get("custom").Get("name").Str())
}

// Instructs reports whether the host speaks in a role.
func Instructs(role history.Role) bool { return role == history.RoleSystem || role == "developer" }

// OutlineContent adds the parts of a message.
func OutlineContent(b *cacheread.Builder, message jsonx.Node) {
	for within, part := range cacheread.Each("content", message.Get("content")) {
		block, typeName := b.AddTyped(within, part)
		block.CanMark = !block.IsReply() && (typeName == "text" || typeName == "input_text")
	}
}

// MarkerOr returns marker, or the server's default marker if it is empty.
func (p Profile) MarkerOr(marker string) string {
	if marker != "" {
		return marker
	}
	var w jsonx.Writer
	p.WriteMarker(&w, 0)
	return string(w.Buf)
}
