package gemini

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

var vocabulary = &cacheread.Vocabulary{
	Kinds: map[string]history.Kind{
		"text": history.KindText, "inlineData": history.KindMedia, "fileData": history.KindMedia,
		"functionCall": history.KindCall, "functionResponse": history.KindResult,
	},
	Keys: map[string]cacheread.Use{
		"args": cacheread.Verbatim, "response": cacheread.Verbatim,
		"parameters": cacheread.Verbatim, "parametersJsonSchema": cacheread.Verbatim,
		"thoughtSignature": cacheread.Unread, "data": cacheread.Source, "fileUri": cacheread.Source,
	},
	CanonicalKey: camel,
}

// minGrowth is how many cached tokens Gemini 4 bills again in a turn that adds fewer.
const minGrowth = 2050

// cacheSettings returns those of a body's settings that are part of the cache key.
func (format) cacheSettings(body jsonx.Value) []wire.CacheSetting {
	return keyedSettings(get(body, "cachedContent"))
}

func keyedSettings(cachedContent jsonx.Value) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary}
	s.Add(wire.SectionTools, "cachedContent", cachedContent, `""`)
	return s.List
}

// CacheOutline implements [wire.CacheReader].
func (f format) CacheOutline(body string, _ *wire.Model) (wire.CacheOutline, error) {
	top := cacheread.ObjectOf(jsonx.Value(body))
	if err := top.Require("contents"); err != nil {
		return wire.CacheOutline{}, err
	}
	field := func(name string) (string, jsonx.Value) {
		for _, m := range top {
			if is(m.Key, name) && m.Value.Exists() {
				return m.Key, m.Value
			}
		}
		return "", ""
	}
	held, cachedContent := field("cachedContent")
	o := wire.CacheOutline{Model: top.Get("model").Str(), Settings: keyedSettings(cachedContent), Held: held}
	if f.row.Version >= google.V4 {
		o.MinGrowth = minGrowth
	}
	for i, group := range repeated(top.Get("tools")) {
		o.Items = appendToolItems(o.Items, codec.Index("tools", i), group)
	}
	path, system := field("systemInstruction")
	o.Items = cacheread.AppendItems(o.Items, wire.SectionSystem, path, system)
	o.Items = cacheread.AppendItems(o.Items, wire.SectionMessages, "contents", top.Get("contents"))
	return o, nil
}

// appendToolItems appends each function of a group of tools, and each of the provider's own tools.
func appendToolItems(items []wire.CacheItem, path string, group jsonx.Value) []wire.CacheItem {
	for key, v := range group.Members() {
		if is(key, "functionDeclarations") {
			items = cacheread.AppendItems(items, wire.SectionTools, path+"."+key, v)
		} else if v.Exists() {
			items = cacheread.AppendItems(items, wire.SectionTools, path, jsonx.Value("{}").With(v, key))
		}
	}
	return items
}

// CacheBlocks implements [wire.CacheReader].
func (format) CacheBlocks(item wire.CacheItem) ([]wire.CacheBlock, error) {
	content, err := cacheread.Message(item)
	if err != nil {
		return nil, err
	}
	if item.Section == wire.SectionTools {
		name := content.Get("name").Str()
		if name == "" && len(content) > 0 {
			name = content[0].Key
		}
		return []wire.CacheBlock{vocabulary.Tool(name, jsonx.Value(item.JSON))}, nil
	}
	var blocks []wire.CacheBlock
	parts := content.Get("parts")
	for i, part := range repeated(parts) {
		path := ".parts"
		if parts.IsArray() {
			path = codec.Index(path, i)
		}
		block := vocabulary.Keyed(path, part)
		if part.Get("thought").Bool() {
			block.Kind = history.KindThinking
		}
		blocks = append(blocks, block)
	}
	switch {
	case item.Section == wire.SectionSystem:
		return cacheread.Speak(blocks, history.RoleSystem, "", false), nil
	case content.Get("role") == `"model"`:
		return cacheread.Speak(blocks, history.RoleAssistant, "", true), nil
	}
	return cacheread.Speak(blocks, history.RoleUser, "", true), nil
}
