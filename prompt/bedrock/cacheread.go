package bedrock

import (
	"cmp"
	"errors"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

var vocabulary = &cacheread.Vocabulary{
	Kinds: map[string]history.Kind{
		"text": history.KindText, "toolUse": history.KindCall, "toolResult": history.KindResult, "reasoningContent": history.KindThinking,
		"image": history.KindMedia, "document": history.KindMedia, "video": history.KindMedia, "audio": history.KindMedia,
	},
	Keys: map[string]cacheread.Use{
		"input": cacheread.Verbatim, "json": cacheread.Verbatim, "inputSchema": cacheread.Verbatim, "schema": cacheread.Verbatim,
		"toolUseId": cacheread.Unread, "signature": cacheread.Unread, "redactedContent": cacheread.Encrypted,
		"bytes": cacheread.Source, "uri": cacheread.Source, "content": cacheread.Content,
	},
	Implied: func(key string, block cacheread.Object) bool { return key == "status" && block.Get(key) == `"success"` },
}

// cacheSettings returns those of a body's settings that are part of the cache key.
func (f format) cacheSettings(body jsonx.Value) []wire.CacheSetting {
	return f.keyedSettings(cacheread.ObjectOf(body))
}

func (f format) keyedSettings(top cacheread.Object) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	output, fields := top.Get("outputConfig"), top.Get(modelFields)
	s.Add(wire.SectionSystem, "outputConfig.textFormat", output.Get("textFormat"))
	s.Add(wire.SectionSystem, modelFields+".output_config.format", fields.Get("output_config", "format"))
	s.Add(wire.SectionMessages, "toolConfig.toolChoice", top.Get("toolConfig").Get("toolChoice"), `{"auto":{}}`)

	// Bedrock has two names for each of these.
	thinking := cmp.Or(fields.Get("thinking"), fields.Get("reasoning_config"))
	effort := cmp.Or(fields.Get("output_config", "effort"), output.Get("effort"))
	f.facts.AddCacheSettings(&s, modelFields+".thinking", thinking, modelFields+".output_config.effort", effort)
	return s.List
}

// CacheOutline implements [wire.CacheReader].
func (f format) CacheOutline(body string, _ *wire.Model) (wire.CacheOutline, error) {
	top := cacheread.ObjectOf(jsonx.Value(body))
	if err := errors.Join(top.Require("messages"), top.Refuse("tools", "max_tokens")); err != nil {
		return wire.CacheOutline{}, err
	}
	o := wire.CacheOutline{Model: top.Get("modelId").Str(), Settings: f.keyedSettings(top)}
	if f.vendor == vendorClaude || f.nova { // Nova's counts are close to those of older Claude models
		f.facts.CountTokens(&o)
	}
	o.Items = cacheread.AppendItems(o.Items, wire.SectionTools, "toolConfig.tools", top.Get("toolConfig").Get("tools"))
	o.Items = cacheread.AppendItems(o.Items, wire.SectionSystem, "system", top.Get("system"))
	o.Items = cacheread.AppendItems(o.Items, wire.SectionMessages, "messages", top.Get("messages"))
	return o, nil
}

// CacheBlocks implements [wire.CacheReader].
func (format) CacheBlocks(item wire.CacheItem) ([]wire.CacheBlock, error) {
	message, err := cacheread.Message(item)
	if err != nil {
		return nil, err
	}
	v := jsonx.Value(item.JSON)
	switch {
	case item.Section == wire.SectionTools && !message.Get("cachePoint").Exists():
		name := cmp.Or(message.Get("toolSpec"), message.Get("systemTool")).Get("name").Str()
		return []wire.CacheBlock{vocabulary.Tool(name, v)}, nil
	case item.Section != wire.SectionMessages:
		block, err := cacheBlock("", v)
		block.Role = history.RoleSystem
		return []wire.CacheBlock{block}, err
	case message.Get("content").IsString():
		return nil, errors.New("its content is not an array")
	}
	var blocks []wire.CacheBlock
	for i, element := range message.Get("content").Items() {
		block, err := cacheBlock(codec.Index(".content", i), element)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return cacheread.Speak(blocks, history.Role(message.Get("role").Str()), "", false), nil
}

// cacheBlock reads one of Bedrock's blocks, each an object with one member.
func cacheBlock(path string, v jsonx.Value) (wire.CacheBlock, error) {
	block := cacheread.ObjectOf(v)
	if point := block.Get("cachePoint"); point.Exists() {
		return wire.CacheBlock{Path: path, JSON: string(v), Marked: true, TTL: cacheread.TTL(point)}, nil
	}
	return vocabulary.Keyed(path, v), block.Refuse("type")
}
