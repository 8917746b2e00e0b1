package chat

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

// audioTranscript is the Raw of a spoken reply's words. While the message
// refers to its recording, the provider has them already.
const audioTranscript = `{"text":null,"type":"text"}`

func (format) Decode(body []byte) (wire.Reply, error) {
	v, err := shared.ParseReply(body)
	if err != nil {
		return wire.Reply{}, err
	}
	choice := v.Get("choices").Index(0)
	if !choice.IsObject() {
		return wire.Reply{}, errors.New("not a Chat Completions reply: choices[0] is missing")
	}
	if err := codec.Error(choice); err != nil {
		return wire.Reply{}, err
	}
	reply := readResponse(v, choice, choice.Get("message"))
	shared.WithholdCalls(&reply, false)
	return reply, nil
}

func readResponse(body, choice, message jsonx.Value) wire.Reply {
	usage := cmp.Or(body.Get("usage"), body.Get("x_groq", "usage"))
	reply := wire.Reply{Message: readReply(message), Usage: usageOf(usage), ID: body.Get("id").Str()}
	reply.Stop = stopOf(choice, reply.Message)
	reply.Usage.Model = body.Get("model").Str()
	reply.Usage.Tier = prices.Tier(body.Get("service_tier").Str())
	reply.Extra = string(jsonx.Merge(
		jsonx.Value(shared.Extras(body, "id", "object", "created", "model", "choices", "usage", "obfuscation")),
		jsonx.Value(shared.Extras(choice, "index", "message", "finish_reason")),
	))
	return reply
}

// readReply reads an assistant message, of a reply or of a request.
func readReply(v jsonx.Value) history.Message {
	m := history.Message{Role: history.RoleAssistant}
	if b, ok := readReasoningMembers(v); ok {
		m.Blocks = append(m.Blocks, b)
	}
	content := v.Get("content")
	if !content.IsArray() && !shared.Hollow(content) {
		m.Blocks = append(m.Blocks, history.Text(shared.TextOf(content)))
	}
	for _, part := range content.Items() {
		m.Blocks = append(m.Blocks, shared.ReadPart(part, "text"))
	}
	if text := v.Get("refusal").Str(); text != "" {
		m.Blocks = append(m.Blocks, history.Block{Kind: history.KindText, Text: text, Raw: `{"type":"refusal","refusal":null}`})
	}
	if text := v.Get("audio", "transcript").Str(); text != "" {
		m.Blocks = append(m.Blocks, history.Block{Kind: history.KindText, Text: text, Raw: audioTranscript})
	}
	for i, call := range v.Get("tool_calls").Items() {
		m.Blocks = append(m.Blocks, readCall(call, i))
	}
	if call := v.Get("function_call"); !shared.Hollow(call) {
		b := history.Call(legacyCallID, call.Get("name").Str(), shared.TextOf(call.Get("arguments")))
		b.Raw = legacyCall
		m.Blocks = append(m.Blocks, b)
	}
	m.Raw = shared.Extras(v, "role", "content", "refusal", "tool_calls", "function_call",
		"reasoning", "reasoning_content", "reasoning_details")
	if content == `""` && len(m.Calls()) > 0 {
		m.Raw = string(jsonx.Value(m.Raw).With(content, "content"))
	}
	return m
}

// readReasoningMembers reads the three members in which servers put reasoning.
func readReasoningMembers(message jsonx.Value) (history.Block, bool) {
	b := history.Block{Kind: history.KindThinking, Text: cmp.Or(message.Get("reasoning_content").Str(), message.Get("reasoning").Str())}
	var w jsonx.Writer
	var details strings.Builder
	for key, v := range message.Members() {
		switch {
		case key != "reasoning" && key != "reasoning_content" && key != "reasoning_details" || shared.Hollow(v):
		case v.Str() == b.Text && v.IsString():
			w.Key(key).Lit("null")
		default:
			w.Key(key).Raw(v)
			for _, detail := range v.Items() {
				details.WriteString(detail.Get("text").Str() + detail.Get("summary").Str())
			}
		}
	}
	b.Text = cmp.Or(b.Text, details.String())
	b.Raw = "{" + string(w.Buf) + "}"
	return b, len(w.Buf) > 0
}

// membersOf names the object in a call, and the member of that which holds the arguments.
func membersOf(isCustom bool) (wrapper, payload string) {
	if isCustom {
		return "custom", "input"
	}
	return "function", "arguments"
}

// madeUpID is the id of a call to which the server gave none.
func madeUpID(position int) string { return "call_" + strconv.Itoa(position) }

func readCall(call jsonx.Value, i int) history.Block {
	isCustom := call.Get("type") == `"custom"`
	wrapper, payload := membersOf(isCustom)
	args := cmp.Or(shared.TextOf(call.Get(wrapper, payload)), "{}") // some servers send none for a tool that has none
	if isCustom {
		args = shared.CustomArgs(call.Get(wrapper, payload))
	} else if shared.Hollow(call.Get("custom")) {
		call = call.Without("custom")
	}
	b := history.Call(cmp.Or(call.Get("id").Str(), madeUpID(i)), call.Get(wrapper, "name").Str(), args)
	raw := shared.WithHoles(call).With("null", "id").With("null", wrapper, "name").With("null", wrapper, payload)
	b.Raw = shared.UnlessPlain(raw, plainCall)
	return b
}

func stopOf(choice jsonx.Value, m history.Message) wire.Stop {
	// A gateway may say "tool_calls" of a reply that its provider cut short.
	reason := choice.Get("finish_reason").Str()
	for _, word := range [...]string{reason, choice.Get("native_finish_reason").Str()} {
		word = strings.TrimPrefix(word, "function_call_filter: ") // Gemini's
		switch strings.ToLower(word) {
		case "length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded":
			return wire.StopMaxTokens
		case "content_filter", "sensitive", "refusal":
			return wire.StopRefusal
		case "error", "abort", "network_error", "insufficient_system_resource", "malformed_function_call":
			return wire.StopInvalid
		}
	}
	switch strings.ToLower(reason) {
	case "", "stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence", "tool_use":
		return shared.StopOf(m)
	}
	return wire.Stop(reason)
}

func usageOf(v jsonx.Value) wire.Usage {
	u := shared.ReadUsage(v, "prompt_tokens", "completion_tokens")
	u.CacheRead = cmp.Or(u.CacheRead, v.Get("prompt_cache_hit_tokens").Int(),
		v.Get("num_cached_tokens").Int(), v.Get("cached_tokens").Int())
	u.CacheWrite = cmp.Or(u.CacheWrite, v.Get("cache_creation_input_tokens").Int())
	if u.CacheRead > u.Input { // the server counts them apart
		u.Input += u.CacheRead
	}
	return u
}

type importer struct{ shared.Importer }

// Import implements [wire.Importer].
func (f format) Import(data []byte) (wire.Conversation, error) {
	var im importer
	body := im.Open(f.Name(), "Chat Completions", data)
	if !im.Expect(body.Get("messages").IsArray(), "messages", "an array") {
		return im.Result()
	}
	im.Expect(!body.Get("system").Exists(), "system", "a message, and not a member of the body")
	im.ReadSettings(f, body, "messages", "functions")
	im.Objects(body.Get("tools"), "tools", im.tool)
	im.Objects(body.Get("functions"), "functions", im.legacyTool)
	im.Objects(body.Get("messages"), "messages", im.message)
	im.Marked = cacheread.SharedMarkers(f, body)
	return im.Finish()
}

func (im *importer) tool(v jsonx.Value, path string) {
	if v.Get("function") == "" && v.Get("type") != `"function"` {
		im.Builtin(v, path)
		return
	}
	t, function := im.Function(v.Get("function"), path+".function")
	t.Raw = shared.UnlessPlain(shared.WithHoles(v).With(function, "function").With(`"function"`, "type"),
		`{"type":"function","function":{"name":null,"description":null,"parameters":null}}`)
	im.Tools = append(im.Tools, t)
}

func (im *importer) legacyTool(v jsonx.Value, path string) {
	t, raw := im.Function(v, path)
	t.Raw = string(raw)
	im.Tools = append(im.Tools, t)
}

func (im *importer) message(v jsonx.Value, path string) {
	switch v.Get("role").Str() {
	case "user", "system", "developer":
		im.Input(v, path, "system")
	case "assistant":
		im.Add(readReply(v))
		im.CheckContent(v.Get("content"), path+".content")
		im.Objects(v.Get("tool_calls"), path+".tool_calls", func(call jsonx.Value, path string) {
			im.Expect(shared.ToolName(call) != "", path+".function.name", "a name")
		})
	case "tool":
		im.Output(v, v.Get("tool_call_id").Str(), "content", path)
	case "function":
		im.Output(v, legacyCallID, "content", path)
	default:
		im.Expect(false, path+".role", `"system", "developer", "user", "assistant" or "tool"`)
	}
}
