package anthropic

import (
	"cmp"
	"errors"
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
	Implied: func(key string, block cacheread.Object) bool {
		return key == "type" && block.Get(key) == `"custom"` || key == "caller" && block.Get(key).Get("type") == `"direct"`
	},
	Loads: func(block cacheread.Object) string {
		if block.Get("type") != `"tool_reference"` {
			return ""
		}
		return cmp.Or(block.Get("name").Str(), block.Get("tool_name").Str())
	},
	Deferral: "defer_loading",
	TTL:      5 * time.Minute,
}

// cacheSettings returns those of a body's settings that are part of the cache key.
func (f format) cacheSettings(body jsonx.Value) []wire.CacheSetting {
	return f.keyedSettings(cacheread.ObjectOf(body))
}

func (f format) keyedSettings(top cacheread.Object) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	output := top.Get("output_config")
	s.Add(wire.SectionTools, "mcp_servers", top.Get("mcp_servers"))
	s.Add(wire.SectionSystem, "speed", top.Get("speed"), `"standard"`)
	s.Add(wire.SectionSystem, "output_config.format", output.Get("format"))
	s.Add(wire.SectionSystem, "output_format", top.Get("output_format"))
	s.Add(wire.SectionMessages, "tool_choice", top.Get("tool_choice"), `{"type":"auto"}`)
	f.facts.AddCacheSettings(&s, "thinking", top.Get("thinking"), "output_config.effort", output.Get("effort"))
	return s.List
}

// CacheOutline implements [wire.CacheReader].
func (f format) CacheOutline(body string, _ *wire.Model) (wire.CacheOutline, error) {
	top := cacheread.ObjectOf(jsonx.Value(body))
	err := errors.Join(top.Require("messages"), top.Refuse("toolConfig", "inferenceConfig", "max_completion_tokens", "stream_options"))
	if err != nil {
		return wire.CacheOutline{}, err
	}
	o := wire.CacheOutline{
		Model:     top.Get("model").Str(),
		Settings:  f.keyedSettings(top),
		MarksEnd:  top.Get("cache_control").Exists(),
		TTL:       cacheread.TTL(top.Get("cache_control")),
		JoinsRuns: true,
	}
	f.facts.CountTokens(&o)
	o.Items = cacheread.AppendItems(o.Items, wire.SectionTools, "tools", top.Get("tools"))
	tools := len(o.Items)
	o.Items = cacheread.AppendItems(o.Items, wire.SectionSystem, "system", top.Get("system"))
	if f.facts.Known() || o.Model == "" || strings.Contains(o.Model, "claude") {
		o.Items = withoutAttribution(o.Items, tools)
	}
	o.Items = cacheread.AppendItems(o.Items, wire.SectionMessages, "messages", top.Get("messages"))
	return o, nil
}

// CacheBlocks implements [wire.CacheReader].
func (format) CacheBlocks(item wire.CacheItem) ([]wire.CacheBlock, error) {
	v := jsonx.Value(item.JSON)
	switch item.Section {
	case wire.SectionTools:
		return []wire.CacheBlock{vocabulary.Tool(cmp.Or(v.Get("name").Str(), v.Get("type").Str()), v)}, nil
	case wire.SectionSystem:
		blocks, err := vocabulary.Typed("", v)
		return cacheread.Speak(blocks, history.RoleSystem, "", false), err
	}
	message, err := cacheread.Message(item)
	if err != nil {
		return nil, err
	}
	if err := message.Refuse("tool_calls", "tool_call_id"); err != nil {
		return nil, err
	}
	blocks, err := vocabulary.Typed(".content", message.Get("content"))
	if config := message.Get("output_config"); config.Exists() {
		blocks = append(blocks, vocabulary.Block(".output_config", "", config))
	}
	for i := range blocks {
		blocks[i].Uncached = message.Get("clear_at") == `"next_user_message"`
	}
	return cacheread.Speak(blocks, history.Role(message.Get("role").Str()), "", false), err
}
