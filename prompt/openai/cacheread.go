package openai

import (
	"cmp"
	"errors"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

var vocabulary = &cacheread.Vocabulary{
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
		"file_data": cacheread.Source, "file_url": cacheread.Source, "file_id": cacheread.Source,
		"cache_control": cacheread.Marker, "prompt_cache_breakpoint": cacheread.Marker,
		"content": cacheread.Content, "output": cacheread.Content,
	},
	Implied:  isImplied,
	Deferral: "defer_loading",
}

// isImplied reports whether a member of a block adds nothing to what the model sees.
func isImplied(key string, block cacheread.Object) bool {
	switch key {
	case "status":
		return block.Get(key) == `"completed"`
	case "id":
		return block.Get("call_id").Exists() || block.Get("encrypted_content").Exists()
	case "detail":
		return block.Get(key) == `"auto"`
	case "caller":
		return block.Get(key).Get("type") == `"direct"`
	}
	return key == "index" || key == "logprobs"
}

// cacheSettings returns those of a body's settings that are part of the cache key.
// The body may lack its end.
func (f responses) cacheSettings(body jsonx.Value, model *wire.Model) []wire.CacheSetting {
	top := cacheread.ObjectOf(body)
	s := cacheread.Settings{Vocabulary: vocabulary, List: f.keyedSettings(top)}
	if !model.Cache.LateInstructions {
		// An outline has them as an item. A compiler has them only as an extra field.
		s.Add(wire.SectionSystem, "instructions", top.Get("instructions"), `""`)
	}
	return s.List
}

func (f responses) keyedSettings(top cacheread.Object) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	s.Add(wire.SectionTools, "prompt", top.Get("prompt"))
	s.Add(wire.SectionTools, "reasoning.effort", top.Get("reasoning").Get("effort"))
	s.Add(wire.SectionTools, "text.format", top.Get("text").Get("format"), `""`)
	s.Add(wire.SectionTools, "text.verbosity", top.Get("text").Get("verbosity"), `"medium"`)
	f.addSharedSettings(&s, top)
	return s.List
}

// cacheSettings returns those of a body's settings that are part of the cache key.
// The body may lack its end.
func (f chat) cacheSettings(body jsonx.Value) []wire.CacheSetting {
	return f.keyedSettings(cacheread.ObjectOf(body))
}

func (f chat) keyedSettings(top cacheread.Object) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	if f.claude {
		s.Add(wire.SectionSystem, "response_format", top.Get("response_format"), `""`)
		s.Add(wire.SectionMessages, "tool_choice", top.Get("tool_choice"), `"auto"`)
		s.Add(wire.SectionMessages, "reasoning", top.Get("reasoning"))
		s.Add(wire.SectionMessages, "reasoning_effort", top.Get("reasoning_effort"))
		return s.List
	}
	s.Add(wire.SectionTools, "reasoning_effort", cmp.Or(top.Get("reasoning_effort"), top.Get("reasoning").Get("effort")))
	s.Add(wire.SectionTools, "chat_template_kwargs", top.Get("chat_template_kwargs"))
	if f.server == "" {
		s.Add(wire.SectionTools, "response_format", top.Get("response_format"), `""`)
		s.Add(wire.SectionTools, "verbosity", top.Get("verbosity"), `"medium"`)
	}
	f.addSharedSettings(&s, top)
	return s.List
}

// addSharedSettings adds the settings that both formats have.
func (p profile) addSharedSettings(s *cacheread.Settings, top cacheread.Object) {
	if p.server == "" {
		s.Add(wire.SectionTools, "service_tier", top.Get("service_tier"), `"auto"`, `"default"`)
		s.Add(wire.SectionTools, "parallel_tool_calls", top.Get("parallel_tool_calls"), "true")
	}
	routesByKey := p.server == "" || p.server == mistral || p.server == xAI || p.server == openRouter
	if key := top.Get("prompt_cache_key").Str(); key != "" && routesByKey {
		s.List = append(s.List, wire.CacheSetting{Path: "prompt_cache_key", Value: string(jsonx.Quote(key)), Routes: true})
	}
}

// openOutline returns what both formats have before their messages.
func openOutline(top cacheread.Object, settings []wire.CacheSetting) wire.CacheOutline {
	options := top.Get("prompt_cache_options")
	o := wire.CacheOutline{
		Model:    top.Get("model").Str(),
		Settings: settings,
		Explicit: options.Get("mode") == `"explicit"`,
		TTL:      cacheread.TTL(options),
	}
	if o.TTL == 0 && top.Get("prompt_cache_retention") == `"24h"` {
		o.TTL = 24 * time.Hour
	}
	o.Items = cacheread.AppendItems(o.Items, wire.SectionTools, "tools", top.Get("tools"))
	o.Items = cacheread.AppendItems(o.Items, wire.SectionTools, "functions", top.Get("functions"))
	return o
}

// appendMessageItems appends a list of messages. The opening instructions are the system prompt.
func appendMessageItems(items []wire.CacheItem, path string, messages jsonx.Value) []wire.CacheItem {
	first := len(items)
	items = cacheread.AppendItems(items, wire.SectionMessages, path, messages)
	for i := first; i < len(items); i++ {
		role := jsonx.Value(items[i].JSON).Get("role")
		if role != `"system"` && role != `"developer"` {
			break
		}
		items[i].Section = wire.SectionSystem
	}
	return items
}

// CacheOutline implements [wire.CacheReader].
func (f responses) CacheOutline(body string, model *wire.Model) (wire.CacheOutline, error) {
	top := cacheread.ObjectOf(jsonx.Value(body))
	o := openOutline(top, f.keyedSettings(top))
	for _, key := range []string{"previous_response_id", "conversation"} {
		if top.Get(key).Exists() {
			o.Held = key
			o.Continues = true
		}
	}
	if top.Get("prompt").IsObject() {
		o.Held = "prompt"
	}
	input := top.Get("input")
	if !input.IsString() && o.Held == "" {
		if err := top.Require("input"); err != nil {
			return wire.CacheOutline{}, err
		}
	}
	if model.Cache.LateInstructions {
		o.Items = appendMessageItems(o.Items, "input", input)
		o.Items = cacheread.AppendItems(o.Items, wire.SectionMessages, "instructions", top.Get("instructions"))
	} else {
		o.Items = cacheread.AppendItems(o.Items, wire.SectionSystem, "instructions", top.Get("instructions"))
		o.Items = appendMessageItems(o.Items, "input", input)
	}
	return o, nil
}

// CacheBlocks implements [wire.CacheReader].
func (responses) CacheBlocks(item wire.CacheItem) ([]wire.CacheBlock, error) {
	v := jsonx.Value(item.JSON)
	switch {
	case item.Section == wire.SectionTools:
		return toolBlocks(v), nil
	case v.IsString() && item.Path == "input":
		return cacheread.Speak([]wire.CacheBlock{vocabulary.Block("", history.KindText, v)}, history.RoleUser, "", true), nil
	case v.IsString():
		blocks, err := vocabulary.Typed("", v)
		for i := range blocks {
			blocks[i].Uncached = item.Section == wire.SectionMessages
		}
		return cacheread.Speak(blocks, history.RoleSystem, "", true), err
	}
	message, err := cacheread.Message(item)
	if err != nil {
		return nil, err
	}
	name, role := message.Get("type").Str(), history.Role(message.Get("role").Str())
	if name == "message" || name == "" && role != "" {
		blocks, err := vocabulary.Typed(".content", message.Get("content"))
		return cacheread.Speak(blocks, role, message.Get("phase").Str(), true), err
	}
	kind := vocabulary.Kinds[name]
	switch {
	case kind == history.KindResult:
		role = "tool"
	case role != "" || name == "configuration_update":
		role = "developer"
	default:
		role = history.RoleAssistant
	}
	return cacheread.Speak([]wire.CacheBlock{vocabulary.Block("", kind, v)}, role, "", true), nil
}

func toolBlocks(tool jsonx.Value) []wire.CacheBlock {
	return []wire.CacheBlock{vocabulary.Tool(cmp.Or(toolName(tool), tool.Get("type").Str()), tool)}
}

// CacheOutline implements [wire.CacheReader].
func (f chat) CacheOutline(body string, model *wire.Model) (wire.CacheOutline, error) {
	top := cacheread.ObjectOf(jsonx.Value(body))
	if err := errors.Join(top.Require("messages"), top.Refuse("system", "toolConfig", "inferenceConfig", "anthropic_version")); err != nil {
		return wire.CacheOutline{}, err
	}
	o := openOutline(top, f.keyedSettings(top))
	if marker := top.Get("cache_control"); marker.Exists() {
		o.MarksEnd = true
		o.TTL = cacheread.TTL(marker)
	}
	if facts := claude.Lookup(model.ID); f.claude || facts.Known() {
		facts.CountTokens(&o)
	}
	o.Items = appendMessageItems(o.Items, "messages", top.Get("messages"))
	return o, nil
}

// CacheBlocks implements [wire.CacheReader].
func (chat) CacheBlocks(item wire.CacheItem) ([]wire.CacheBlock, error) {
	v := jsonx.Value(item.JSON)
	if item.Section == wire.SectionTools {
		return toolBlocks(v), nil
	}
	message, err := cacheread.Message(item)
	if err != nil {
		return nil, err
	}
	role, name := history.Role(message.Get("role").Str()), message.Get("name").Str()
	if role == "tool" || role == "function" {
		return cacheread.Speak([]wire.CacheBlock{vocabulary.Block("", history.KindResult, v)}, role, name, true), nil
	}

	var blocks []wire.CacheBlock
	for _, key := range []string{"reasoning_details", "reasoning_content", "reasoning"} {
		if !cacheread.IsUnset(message.Get(key)) {
			blocks = append(blocks, vocabulary.Block("."+key, history.KindThinking, message.Get(key)))
			break
		}
	}
	content, err := vocabulary.Typed(".content", message.Get("content"))
	blocks = append(blocks, content...)
	for _, key := range []string{"refusal", "audio", "function_call"} {
		if !cacheread.IsUnset(message.Get(key)) {
			blocks = append(blocks, vocabulary.Block("."+key, vocabulary.Kinds[key], message.Get(key)))
		}
	}
	for i, call := range message.Get("tool_calls").Items() {
		blocks = append(blocks, vocabulary.Block(codec.Index(".tool_calls", i), history.KindCall, call))
	}
	if marker := message.Get("cache_control"); marker.Exists() {
		blocks = append(blocks, wire.CacheBlock{Path: ".cache_control", JSON: string(marker), Marked: true, TTL: cacheread.TTL(marker)})
	}
	return cacheread.Speak(blocks, role, name, true), err
}
