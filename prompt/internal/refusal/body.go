package refusal

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
)

// edit replaces each member or element of v by what change returns, and removes
// it if that is empty. An element has no key. All other bytes stay.
func edit(v jsonx.Value, change func(key string, old jsonx.Value) jsonx.Value) jsonx.Value {
	var out strings.Builder
	copied, end, kept := 0, 1, 0 // out has v[:copied], and the last member ends at end
	visit := func(key string, old jsonx.Span) {
		start := end // of the comma, spaces and key before the value
		end = old.At + len(old.Value)
		next := change(key, old.Value)
		if next == "" {
			out.WriteString(string(v[copied:start]))
			copied = end
			return
		}
		if kept++; kept == 1 && start > 1 { // all before it are gone, so its comma goes too
			copied = start + strings.IndexByte(string(v[start:]), ',') + 1
		}
		if next != old.Value {
			out.WriteString(string(v[copied:old.At]))
			out.WriteString(string(next))
			copied = end
		}
	}
	for key, member := range (jsonx.Span{Value: v}).Fields() {
		visit(key, member)
	}
	for _, element := range (jsonx.Span{Value: v}).Elements() {
		visit("", element)
	}
	if copied == 0 {
		return v
	}
	return jsonx.Value(out.String()) + v[copied:]
}

// set gives the member at path a value, or removes it if the value is empty.
func set(v jsonx.Value, path []string, value jsonx.Value) jsonx.Value {
	if len(path) == 0 {
		return value
	}
	if value != "" && v.IsObject() && v.Get(path[0]) == "" {
		added := jsonx.Value("").With(value, path...)
		if v.Len() == 0 {
			return added
		}
		return v[:len(v)-1] + "," + added[1:]
	}
	return edit(v, func(key string, old jsonx.Value) jsonx.Value {
		if key != path[0] {
			return old
		}
		return set(old, path[1:], value)
	})
}

// A place says where a block is: messages[3].content[1] is in the list
// "messages", with the indexes 3 and 1.
type place struct {
	list    string
	indexes []int
}

func (p place) inConversation() bool {
	return p.list == "messages" || p.list == "input" || p.list == "contents"
}

// The members that lead to blocks. Arguments and schemas are the host's data, and are never entered.
var (
	lists  = []string{"messages", "input", "contents", "system", "tools", "toolConfig"}
	nested = []string{"content", "parts", "output", "toolResult", "functionResponse", "tool_calls", "tools", "function", "toolSpec"}
)

// editBlocks passes each tool, message and block through change, inner ones
// first, and last the body itself. A message that loses all its blocks is removed.
func editBlocks(body jsonx.Value, change func(place, jsonx.Value) jsonx.Value) jsonx.Value {
	var walk func(at place, v jsonx.Value) jsonx.Value
	walk = func(at place, v jsonx.Value) jsonx.Value {
		index, emptied := -1, false
		v = edit(v, func(key string, old jsonx.Value) jsonx.Value {
			if v.IsArray() {
				index++
				return walk(place{at.list, append(slices.Clip(at.indexes), index)}, old)
			}
			if !slices.Contains(nested, key) || len(at.indexes) > maxDepth {
				return old
			}
			next := walk(at, old)
			emptied = emptied || next != old && next.IsArray() && next.Len() == 0
			return next
		})
		switch {
		case !v.IsObject():
			return v
		case emptied && v.Get("role") != "" && v.Get("tool_calls") == "":
			return ""
		}
		return change(at, v)
	}
	body = edit(body, func(key string, old jsonx.Value) jsonx.Value {
		if !slices.Contains(lists, key) {
			return old
		}
		return walk(place{list: strings.Replace(key, "toolConfig", "tools", 1)}, old)
	})
	return cmp.Or(change(place{}, body), body)
}

// maxDepth is the most indexes that a block has, as media in a result in a message does, plus one.
const maxDepth = 4

func eachBlock(body jsonx.Value, visit func(place, jsonx.Value)) {
	editBlocks(body, func(at place, block jsonx.Value) jsonx.Value {
		visit(at, block)
		return block
	})
}

// identify returns a digest of a block that holds when its cache marker moves on.
func identify(block jsonx.Value) string {
	return digest.Of(string(block.Without(markers...))).Hex()
}

var markers = []string{"cache_control", "prompt_cache_breakpoint", "cachePoint"}

// markerOf returns the name of a block's cache marker, if it has one.
func markerOf(block jsonx.Value) string {
	for key := range block.Members() {
		if slices.Contains(markers, key) {
			return key
		}
	}
	return ""
}

func countMarkers(body jsonx.Value) (n int) {
	eachBlock(body, func(_ place, block jsonx.Value) {
		if markerOf(block) != "" {
			n++
		}
	})
	return n
}

// skipSignature is what Gemini takes in place of a call's signature:
// "skip_thought_signature_validator", in base64.
const skipSignature = `"c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="`

// splitThinking returns the thinking in a block or a message, and what is left without it.
func splitThinking(block jsonx.Value) (thinking, rest jsonx.Value) {
	kind := block.Get("type").Str()
	if kind == "thinking" || kind == "redacted_thinking" || kind == "reasoning" ||
		block.Get("reasoningContent") != "" || block.Get("thought").Bool() {
		return block, ""
	}
	rest = edit(block, func(key string, old jsonx.Value) jsonx.Value {
		signs := key == "thoughtSignature" || key == "thought_signature"
		reasons := (key == "reasoning_content" || key == "reasoning" || key == "reasoning_details") && block.Get("role") != ""
		if !signs && !reasons || old == skipSignature {
			return old
		}
		thinking = thinking.With(old, key)
		if signs && block.Get("functionCall")+block.Get("function_call") != "" {
			return skipSignature
		}
		return ""
	})
	return thinking, rest
}

// mediaFamily returns "image", "audio", "video" or "file" for a block of media.
func mediaFamily(at place, block jsonx.Value) string {
	if !at.inConversation() {
		return ""
	}
	label := ""
	for key, member := range block.Members() {
		switch key {
		case "role": // a spoken reply has a member "audio"
			return ""
		case "type":
			return familyNamed(strings.TrimSuffix(strings.TrimPrefix(member.Str(), "input_"), "_url"))
		case "inlineData", "inline_data", "fileData", "file_data": // Gemini
			label, _, _ = strings.Cut(member.Get("mimeType").Str()+member.Get("mime_type").Str(), "/")
			label = cmp.Or(familyNamed(label), "file")
		case "image", "audio", "video", "document": // Bedrock
			label = key
		}
	}
	return familyNamed(label)
}

func familyNamed(name string) string {
	switch name {
	case "image", "audio", "video":
		return name
	case "file", "document", "pdf":
		return "file"
	}
	return ""
}
