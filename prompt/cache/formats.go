package cache

import (
	"errors"
	"fmt"

	"github.com/stet/stet/internal/jsonx"
)

// members holds an object's members, so that looking up several scans it once.
type members map[string]jsonx.Value

func membersOf(object jsonx.Value) members {
	m := members{}
	for key, v := range object.Members() {
		m[key] = v
	}
	return m
}

// objects returns the elements of an array that every request of the format has.
func (m members) objects(name string) ([]jsonx.Value, error) {
	if !m[name].IsArray() {
		return nil, fmt.Errorf("it has no %q array", name)
	}
	var list []jsonx.Value
	for i, v := range m[name].Items() {
		if !v.IsObject() {
			return nil, fmt.Errorf("%s is not an object", item(name, i).path())
		}
		list = append(list, v)
	}
	return list, nil
}

// refuse tells apart the three formats that all have "messages".
func (m members) refuse(names ...string) error {
	for _, name := range names {
		if m[name].Exists() {
			return fmt.Errorf("%q belongs to another format", name)
		}
	}
	return nil
}

// kinds maps a block's type, or its key in formats without types, to its kind.
var kinds = map[string]kind{
	"text": kindText, "input_text": kindText, "output_text": kindText,

	"image": kindMedia, "document": kindMedia, "video": kindMedia, "audio": kindMedia, "file": kindMedia, "image_url": kindMedia,
	"input_image": kindMedia, "input_file": kindMedia, "input_audio": kindMedia, "inlineData": kindMedia, "fileData": kindMedia,

	"tool_use": kindCall, "toolUse": kindCall, "functionCall": kindCall, "function_call": kindCall, "custom_tool_call": kindCall,

	"tool_result": kindResult, "toolResult": kindResult, "functionResponse": kindResult, "function_call_output": kindResult,
	"custom_tool_call_output": kindResult, "computer_call_output": kindResult, "tool_search_output": kindResult,

	"thinking": kindThinking, "redacted_thinking": kindThinking, "reasoning": kindThinking, "reasoningContent": kindThinking,
}

// typed adds content that is a string or a list of blocks with a "type".
func (r *reader) typed(at place, content jsonx.Value) error {
	if content.IsString() && content != `""` {
		r.add(at, kindText, content)
	}
	for i, v := range content.Items() {
		at.part = i
		name := v.Get("type").Str()
		if name == "" {
			return fmt.Errorf(`%s has no "type"`, at.path())
		}
		r.add(at, kinds[name], v)
	}
	return nil
}

// claudeSettings adds the settings that cost Claude the cache of its messages.
func (r *reader) claudeSettings(prefix string, top members) {
	r.setting(prefix+"thinking", top["thinking"].Without("display", "block_binding"), `{"type":"disabled"}`)
	r.setting(prefix+"output_config.effort", top["output_config"].Get("effort"), `"high"`)
}

func (r *reader) anthropic(top members) error {
	messages, err := top.objects("messages")
	if err = errors.Join(err, top.refuse("toolConfig", "inferenceConfig", "max_completion_tokens", "stream_options")); err != nil {
		return err
	}
	r.setting("model", top["model"])
	r.setting("mcp_servers", top["mcp_servers"])

	r.section = inTools
	for i, tool := range top["tools"].Items() {
		r.tool(item("tools", i), tool)
	}

	r.section = inSystem
	r.setting("speed", top["speed"], `"standard"`)
	r.setting("output_config.format", top["output_config"].Get("format"))
	r.setting("output_format", top["output_format"])
	r.role = "system"
	if err := r.typed(field("system"), top["system"]); err != nil {
		return err
	}

	r.section = inMessages
	r.setting("tool_choice", top["tool_choice"], `{"type":"auto"}`)
	r.claudeSettings("", top)
	for i, message := range messages {
		m, at := membersOf(message), item("messages", i)
		if err := m.refuse("tool_calls", "tool_call_id"); err != nil {
			return fmt.Errorf("%s: %w", at.path(), err)
		}
		if r.role = m["role"].Str(); r.role == roleUser {
			r.tail = 0
		}
		if m["clear_at"].Str() == "next_user_message" {
			c := r.contentOf(m["content"])
			if r.tail += c.tokens; c.hasMarker {
				r.stray = append(r.stray, at.path())
			}
			continue
		}
		if err := r.typed(at.in("content", -1), m["content"]); err != nil {
			return err
		}
		if m["output_config"].Exists() {
			r.add(at.in("output_config", -1), kindOther, m["output_config"])
		}
	}
	r.mark(top["cache_control"], markable)
	return nil
}

func (r *reader) bedrock(top members) error {
	messages, err := top.objects("messages")
	if err = errors.Join(err, top.refuse("tools", "max_tokens")); err != nil {
		return err
	}
	r.setting("modelId", top["modelId"])

	r.section = inTools
	for i, tool := range top["toolConfig"].Get("tools").Items() {
		if point := tool.Get("cachePoint"); point.Exists() {
			r.mark(point, nil)
		} else {
			r.tool(item("toolConfig.tools", i), tool)
		}
	}

	r.section = inSystem
	r.setting("outputConfig.textFormat", top["outputConfig"].Get("textFormat"))
	r.role = "system"
	if err := r.converse(field("system"), top["system"]); err != nil {
		return err
	}

	r.section = inMessages
	r.setting("toolConfig.toolChoice", top["toolConfig"].Get("toolChoice"), `{"auto":{}}`)
	r.claudeSettings("additionalModelRequestFields.", membersOf(top["additionalModelRequestFields"]))
	for i, message := range messages {
		r.role = message.Get("role").Str()
		if err := r.converse(item("messages", i).in("content", -1), message.Get("content")); err != nil {
			return err
		}
	}
	return nil
}

// converse adds a list of Bedrock's blocks, each an object with one member.
func (r *reader) converse(at place, content jsonx.Value) error {
	if content.IsString() {
		return fmt.Errorf("%s is not an array", at.path())
	}
	for i, v := range content.Items() {
		at.part = i
		m := membersOf(v)
		if err := m.refuse("type"); err != nil {
			return fmt.Errorf("%s: %w", at.path(), err)
		}
		if m["cachePoint"].Exists() {
			r.mark(m["cachePoint"], nil)
		} else {
			r.add(at, keyedKind(v), v)
		}
	}
	return nil
}

func keyedKind(part jsonx.Value) kind {
	k := kindOther
	for key, v := range part.Members() {
		if key == "thought" && v.Bool() {
			return kindThinking
		}
		if v.Exists() {
			k = max(k, kinds[camel(key)])
		}
	}
	return k
}

func (r *reader) gemini(top members) error {
	contents, err := top.objects("contents")
	if err != nil {
		return err
	}
	// Gemini takes each key in two spellings.
	spelled := func(name string) string {
		for key := range top {
			if key != name && camel(key) == name && !top[name].Exists() {
				return key
			}
		}
		return name
	}
	r.setting("model", top["model"])
	cached := spelled("cachedContent")
	if r.setting(cached, top[cached]); top[cached].Exists() {
		r.held = cached
	}

	r.section = inTools
	if top["tools"].IsObject() {
		r.geminiTools(field("tools"), top["tools"])
	}
	for i, group := range top["tools"].Items() {
		r.geminiTools(item("tools", i), group)
	}

	r.section, r.role = inSystem, "system"
	system := spelled("systemInstruction")
	r.geminiParts(field(system), top[system])

	r.section = inMessages
	for i, content := range contents {
		if r.role, r.opens = roleUser, true; content.Get("role").Str() == "model" {
			r.role = roleAssistant
		}
		r.geminiParts(item("contents", i), content)
	}
	return nil
}

func (r *reader) geminiTools(at place, group jsonx.Value) {
	for key, v := range group.Members() {
		if camel(key) == "functionDeclarations" {
			for i, tool := range v.Items() {
				r.tool(at.in(key, i), tool)
			}
		} else if v.Exists() {
			r.tool(at, jsonx.Value("{}").With(v, key))
		}
	}
}

func (r *reader) geminiParts(at place, content jsonx.Value) {
	parts := content.Get("parts")
	if parts.IsObject() {
		r.add(at.in("parts", -1), keyedKind(parts), parts)
	}
	for i, part := range parts.Items() {
		r.add(at.in("parts", i), keyedKind(part), part)
	}
}
