package openai

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// audioTranscript is the Raw of a spoken reply's words. While the message
// refers to its recording, the provider has them already.
const audioTranscript = `{"text":null,"type":"text"}`

func (chat) Decode(body []byte) (wire.Reply, error) {
	v, err := parseReply(body)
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
	reply := readChatResponse(v, choice, choice.Get("message"), v.Get("usage"))
	withholdCalls(&reply, false)
	return reply, nil
}

func readChatResponse(body, choice, message, usage jsonx.Value) wire.Reply {
	reply := wire.Reply{Message: readChatReply(message), Usage: chatUsage(usage), ID: body.Get("id").Str()}
	reply.Stop = chatStop(choice, reply.Message)
	reply.Usage.Model = body.Get("model").Str()
	reply.Extra = unlessPlain(jsonx.Merge(
		jsonx.Value(cmp.Or(extras(body, "id", "object", "created", "model", "choices", "usage", "obfuscation"), "{}")),
		jsonx.Value(cmp.Or(extras(choice, "index", "message", "finish_reason"), "{}")),
	), "{}")
	return reply
}

// parseReply checks a reply or an event, and returns any error that it reports.
func parseReply(body []byte) (jsonx.Value, error) {
	v, err := codec.Parse(body)
	switch {
	case err != nil:
		if list, _ := jsonx.Parse(string(body[:min(len(body), codec.MaxBodyBytes)])); list.Index(0).Get("error").Exists() {
			return "", codec.Error(list.Index(0)) // Gemini puts its error in a list
		}
		return "", err
	case !hollow(v.Get("error")):
		return v, codec.Error(v)
	case v.Get("object") == `"error"` || v.Get("type") == `"error"`,
		v.Get("message").IsString() && v.Get("choices") == "" && v.Get("output") == "":
		return v, &wire.ProviderError{
			Type: v.Get("type").Str(), Code: textOf(v.Get("code")), Message: textOf(v.Get("message")), Param: v.Get("param").Str(),
		}
	case v.Get("detail").Exists(): // a validation error of vLLM or Mistral
		return v, &wire.ProviderError{Message: textOf(v.Get("detail"))}
	}
	return v, nil
}

// readChatReply reads an assistant message, of a reply or of a request.
func readChatReply(v jsonx.Value) history.Message {
	m := history.Message{Role: history.RoleAssistant}
	if b, ok := readReasoningMembers(v); ok {
		m.Blocks = append(m.Blocks, b)
	}
	content := v.Get("content")
	if !content.IsArray() && !hollow(content) {
		m.Blocks = append(m.Blocks, history.Text(textOf(content)))
	}
	for _, part := range content.Items() {
		m.Blocks = append(m.Blocks, readPart(part, "text"))
	}
	if text := v.Get("refusal").Str(); text != "" {
		m.Blocks = append(m.Blocks, history.Block{Kind: history.KindText, Text: text, Raw: `{"type":"refusal","refusal":null}`})
	}
	if text := v.Get("audio", "transcript").Str(); text != "" {
		m.Blocks = append(m.Blocks, history.Block{Kind: history.KindText, Text: text, Raw: audioTranscript})
	}
	for i, call := range v.Get("tool_calls").Items() {
		m.Blocks = append(m.Blocks, readChatCall(call, i))
	}
	if call := v.Get("function_call"); !hollow(call) {
		b := history.Call(legacyCallID, call.Get("name").Str(), textOf(call.Get("arguments")))
		b.Raw = legacyCall
		m.Blocks = append(m.Blocks, b)
	}
	m.Raw = extras(v, "role", "content", "refusal", "tool_calls", "function_call", "reasoning", "reasoning_content", "reasoning_details")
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
		case key != "reasoning" && key != "reasoning_content" && key != "reasoning_details" || hollow(v):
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

func readChatCall(call jsonx.Value, i int) history.Block {
	wrapper, payload := "function", "arguments"
	args := textOf(call.Get(wrapper, payload))
	if call.Get("type") == `"custom"` {
		wrapper = "custom"
		payload = "input"
		args = customArgs(call.Get(wrapper, payload))
	} else if hollow(call.Get("custom")) {
		call = call.Without("custom")
	}
	// Some servers leave out the id, or the arguments of a tool that has none.
	b := history.Call(cmp.Or(call.Get("id").Str(), "call_"+strconv.Itoa(i)), call.Get(wrapper, "name").Str(), cmp.Or(args, "{}"))
	raw := template(call).With("null", "id").With("null", wrapper, "name").With("null", wrapper, payload)
	b.Raw = unlessPlain(raw, plainChatCall)
	return b
}

// readPart reads a content part of either format. TextType is the type under
// which the encoder writes plain text at that place.
func readPart(part jsonx.Value, textType string) history.Block {
	switch kind := part.Get("type").Str(); {
	case part.IsString():
		return history.Text(part.Str())
	case kind == "text" || kind == "input_text" || kind == "output_text":
		b := history.Text(part.Get("text").Str())
		if raw := template(part, "text"); kind == textType && raw.Len() > 2 {
			b.Raw = string(raw)
		}
		return b
	case kind == "refusal":
		return history.Block{Kind: history.KindText, Text: part.Get("refusal").Str(), Raw: string(template(part, "refusal"))}
	case kind == "thinking":
		return history.Block{Kind: history.KindThinking, Text: readable(part.Get("thinking")), Raw: string(part.Without("cache_control"))}
	}
	if b, ok := readMedia(part); ok {
		return b
	}
	return codec.Opaque(partPrefix+part.Get("type").Str(), part.Without("cache_control", "prompt_cache_breakpoint"))
}

// partPrefix begins the Name of an opaque block that is a part of a message's
// content, and not an item of its own.
const partPrefix = "content."

// readable returns the text of a string, or of a list of parts.
func readable(v jsonx.Value) string {
	var texts []string
	for _, part := range v.Items() {
		if text := part.Get("text").Str(); text != "" {
			texts = append(texts, text)
		}
	}
	return v.Str() + strings.Join(texts, "\n\n")
}

func chatStop(choice jsonx.Value, m history.Message) wire.Stop {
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
		return stopOf(m)
	}
	return wire.Stop(reason)
}

// withholdCalls takes out of a reply the calls that must not run. Unfinished says
// that the reply already lacks a last call, which was never completed.
func withholdCalls(r *wire.Reply, unfinished bool) {
	ranToEnd := r.Stop != wire.StopMaxTokens && r.Stop != wire.StopRefusal
	var kept []history.Block
	for i, b := range r.Message.Blocks {
		if b.Kind == history.KindCall && isCut(b) || !ranToEnd && awaitsHost(b, r.Message.Blocks) {
			r.Notices = append(r.Notices, codec.Notice(wire.Repair, wire.BlockDropped, "",
				"the call of %.80q is left out and must not run, since the model did not finish", b.Name))
			unfinished = unfinished || i == len(r.Message.Blocks)-1
			continue
		}
		kept = append(kept, b)
	}
	r.Message.Blocks = kept
	codec.WithholdCalls(r, unfinished || r.Stop == wire.StopToolCalls && stopOf(r.Message) != wire.StopToolCalls)
}

// isCut reports whether a call shows that it is not whole. Some servers report
// an ordinary end when the token limit falls within a call.
func isCut(call history.Block) bool {
	if jsonx.Value(call.Raw).Get("status") == `"incomplete"` {
		return true
	}
	var args json.RawMessage
	return errors.Is(json.NewDecoder(strings.NewReader(call.Args)).Decode(&args), io.ErrUnexpectedEOF)
}

// stopOf returns why a reply that ran to its end stopped. The provider's own
// word does not tell: a forced call and a refusal both end in "stop".
func stopOf(m history.Message) wire.Stop {
	stop := wire.StopEnd
	for _, b := range m.Blocks {
		switch {
		case b.Kind == history.KindCall || awaitsHost(b, m.Blocks):
			return wire.StopToolCalls
		case b.Kind == history.KindText && strings.Contains(b.Raw, `"refusal":null`):
			stop = wire.StopRefusal
		}
	}
	return stop
}
