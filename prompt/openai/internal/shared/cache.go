package shared

import (
	"cmp"
	"slices"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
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
func (p Profile) AddSharedSettings(s *cacheread.Settings) {
	if p.LikeOpenAI {
		s.Add(wire.SectionTools, "service_tier", `"auto"`, `"default"`)
		s.Add(wire.SectionTools, "parallel_tool_calls", "true")
	}
	if key := s.Body.Get("prompt_cache_key").Str(); key != "" && p.RoutesByKey {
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

// WriteMarker adds a cache marker to an open content part.
func (p Profile) WriteMarker(w *jsonx.Writer, ttl time.Duration) {
	switch {
	case p.CacheControl && ttl >= time.Hour:
		w.Open(`"cache_control":{"type":"ephemeral","ttl":"1h"}`)
	case p.CacheControl:
		w.Open(`"cache_control":{"type":"ephemeral"}`)
	case ttl >= 12*time.Hour:
		w.Open(`"prompt_cache_breakpoint":{"mode":"explicit","ttl":"12h"}`)
	default:
		w.Open(`"prompt_cache_breakpoint":{"mode":"explicit"}`)
	}
}

// CanMark implements [wire.Marker]. Markers go on the parts of input, never on a reply.
func (p Profile) CanMark(role history.Role, b *wire.Block) bool {
	switch {
	case role == history.RoleAssistant:
		return false
	case b.Kind == history.KindResult && len(b.Content) > 0:
		return p.CanMark(role, &b.Content[len(b.Content)-1])
	case b.Kind == history.KindResult:
		return b.Text != "" && !IsLegacyCall(b.CallRaw)
	}
	return codec.IsText(b) || b.Kind == history.KindMedia && !p.CacheControl
}

// writeCacheSettings writes the top-level members that steer the cache.
func (p Profile) writeCacheSettings(w *jsonx.Writer, r *wire.Request) {
	key, model := r.Params.CacheKey, &p.GPT
	// These models route requests by key. On later ones a key only splits the cache.
	routes := model.ReadPrice > 0 && !model.HasMarkers() || p.NeedsKey
	if routes && len(r.System)+len(r.Tools) > 0 && !p.KeepsImport(r) {
		key = cmp.Or(key, r.PrefixKey)
	}
	if key != "" {
		w.Key("prompt_cache_key").Str(key)
	}
	if p.OpenAI && model.Has(gpt.Retains) && r.Params.CacheTTL >= 24*time.Hour {
		w.Open(`"prompt_cache_retention":"24h"`)
	}
	if !model.HasMarkers() {
		return
	}
	// Implicit mode writes the cache at the end of the request, where a later
	// request cannot read it if the end is per-request text.
	explicit := (r.UncachedEnd || endsPerRequest(r)) && hasMarker(r)
	long := r.Params.CacheTTL >= 12*time.Hour
	if !explicit && !long {
		return
	}
	w.Open(`"prompt_cache_options":{`)
	if explicit {
		w.Open(`"mode":"explicit"`)
	}
	if long {
		w.Open(`"ttl":"12h"`)
	}
	w.Lit("}")
}

// endsPerRequest reports whether a per-request block follows the last reply.
func endsPerRequest(r *wire.Request) bool {
	for i := len(r.Messages) - 1; i >= 0 && r.Messages[i].Role != history.RoleAssistant; i-- {
		if slices.ContainsFunc(r.Messages[i].Blocks, func(b wire.Block) bool { return b.Moving }) {
			return true
		}
	}
	return false
}

func hasMarker(r *wire.Request) bool {
	marked := func(b wire.Block) bool { return b.Mark }
	for i := len(r.Messages) - 1; i >= 0; i-- {
		if slices.ContainsFunc(r.Messages[i].Blocks, marked) {
			return true
		}
	}
	return slices.ContainsFunc(r.System, marked)
}
