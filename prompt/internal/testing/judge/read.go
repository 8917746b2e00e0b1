package judge

import (
	"encoding/json"
	"regexp"
	"strings"
)

// An object is a JSON object whose members are kept as they were written.
type object map[string]json.RawMessage

func as[T any](raw json.RawMessage) (v T) {
	_ = json.Unmarshal(raw, &v) // the wrong type reads as absent
	return v
}

func (o object) str(key string) string    { return as[string](o[key]) }
func (o object) obj(key string) object    { return as[object](o[key]) }
func (o object) list(key string) []object { return as[[]object](o[key]) }

// parts returns content that is a string or a list as a list.
func (o object) parts(key string) []object {
	if o.str(key) != "" {
		return []object{{"text": o[key]}}
	}
	return o.list(key)
}

// unmarked returns o as text without its cache marker, which it records.
func (r *Request) unmarked(o object) string {
	for _, key := range []string{"cache_control", "prompt_cache_breakpoint"} {
		if o[key] != nil {
			r.Marks = append(r.Marks, len(r.Atoms))
			delete(o, key)
		}
	}
	text, _ := json.Marshal(o)
	return string(text)
}

// flat returns parts as one text.
func (r *Request) flat(parts []object) string {
	var out strings.Builder
	for _, part := range parts {
		switch whole := r.unmarked(part); {
		case part["cachePoint"] != nil:
			r.Marks = append(r.Marks, len(r.Atoms))
		case part["text"] != nil:
			out.WriteString(part.str("text"))
		case part["defer_loading"] == nil:
			out.WriteString(whole)
		}
	}
	return out.String()
}

func read(format string, body []byte) (*Request, error) {
	var top object
	if err := json.Unmarshal(body, &top); err != nil {
		return nil, err
	}
	r := &Request{starts: map[int]bool{}}
	messages := append(append(top.list("messages"), top.list("input")...), top.list("contents")...)
	system := append(top.parts("system"), top.obj("systemInstruction").list("parts")...)
	if strings.HasPrefix(format, "openai") && len(messages) > 0 && role(messages[0]) == "system" {
		system = messages[0].parts("content")
		messages = messages[1:]
	}
	r.add("", "head", "", r.flat(append(top.list("tools"), top.obj("toolConfig").list("tools")...))+r.flat(system))
	for _, m := range messages {
		r.starts[len(r.Atoms)] = true
		if format == "openai-responses" || format == "openai-chat" {
			r.openAIItem(m)
		}
		for _, part := range append(m.parts("content"), m.list("parts")...) {
			r.part(role(m), part)
		}
		for _, call := range m.list("tool_calls") {
			r.add("assistant", "call", call.str("id"), r.unmarked(call))
		}
	}
	return r, nil
}

func role(m object) string {
	switch r := m.str("role"); r {
	case "model":
		return "assistant"
	case "developer":
		return "system"
	default:
		return r
	}
}

// openAIItem reads what is not the content of a message.
func (r *Request) openAIItem(m object) {
	switch kind := m.str("type"); {
	case m.str("role") == "tool":
		r.result(m.str("tool_call_id"), r.flat(m.parts("content")))
		delete(m, "content")
	case m.str("reasoning_content") != "":
		r.add("assistant", "thinking", m.str("reasoning_content"), "")
	case kind == "function_call_output":
		r.add("user", "result", m.str("call_id"), r.flat(m.parts("output")))
	case kind == "function_call":
		r.add("assistant", "call", m.str("call_id"), m.str("name")+m.str("arguments"))
	case kind == "reasoning":
		r.add("assistant", "thinking", m.str("encrypted_content"), "")
	case kind == "additional_tools":
		r.add("system", "tool", "", r.unmarked(m))
	case kind != "" && kind != "message":
		r.add("assistant", "other", "", r.unmarked(m))
	}
}

// result adds a result, and then each frame that was joined to it.
func (r *Request) result(id, text string) {
	kind, from := "result", 0
	for _, at := range frameStart.FindAllStringSubmatchIndex(text, -1) {
		r.add("user", kind, id, text[from:at[0]])
		kind = "text"
		id = ""
		from = at[2]
	}
	r.add("user", kind, id, text[from:])
}

// frameStart finds a frame that was joined to a result.
var frameStart = regexp.MustCompile(`(?:^|\n\n)(<(?:injected_context|system_update|host_notice|late_tool_result|tool_output|plan_state)[ >])`)

func (r *Request) part(role string, p object) {
	if p["cachePoint"] != nil {
		r.Marks = append(r.Marks, len(r.Atoms)-1)
		return
	}
	whole := r.unmarked(p)
	switch kind := p.str("type"); {
	case kind == "thinking":
		r.add(role, "thinking", p.str("signature"), p.str("thinking"))
	case p["reasoningContent"] != nil:
		r.add(role, "thinking", p.obj("reasoningContent").obj("reasoningText").str("signature"), "")
	case p["thought"] != nil:
		r.add(role, "thinking", p.str("thoughtSignature"), p.str("text"))
	case p["text"] != nil:
		r.add(role, "text", "", p.str("text"))
	case kind == "tool_use" || p["toolUse"] != nil || p["functionCall"] != nil:
		r.add(role, "call", p.str("id")+p.obj("toolUse").str("toolUseId")+p.obj("functionCall").str("id"), whole)
	case kind == "tool_result":
		r.add(role, "result", p.str("tool_use_id"), r.flat(p.parts("content")))
	case p["toolResult"] != nil:
		r.add(role, "result", p.obj("toolResult").str("toolUseId"), r.flat(p.obj("toolResult").list("content")))
	case p["functionResponse"] != nil:
		response := p.obj("functionResponse")
		text := response.obj("response").str("output") + response.obj("response").str("error")
		r.result(response.str("id"), text)
	case strings.HasPrefix(kind, "tool_") || p["toolAddition"] != nil || p["toolRemoval"] != nil:
		r.add(role, "tool", "", whole)
	default:
		r.add(role, "other", "", whole)
	}
}
