package responses

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

func (format) Decode(body []byte) (wire.Reply, error) {
	v, err := shared.ParseReply(body)
	if err != nil {
		return wire.Reply{}, err
	}
	if !v.Get("output").IsArray() {
		return wire.Reply{}, errors.New("not a Responses reply: output is missing")
	}
	var items []jsonx.Value
	for _, item := range v.Get("output").Items() {
		items = append(items, item)
	}
	reply := readResponse(v, items)
	shared.WithholdCalls(&reply, false)
	return reply, nil
}

// readResponse reads a response object whose output is items.
func readResponse(v jsonx.Value, items []jsonx.Value) wire.Reply {
	reply := wire.Reply{
		Message: history.Message{Role: history.RoleAssistant},
		Usage:   usageOf(v, items),
		ID:      v.Get("id").Str(),
		Extra:   shared.Stated(v, func(key string) bool { return slices.Contains(extras, key) }),
		Notices: responseNotices(v),
	}
	stored := v.Get("store").Bool()
	for _, item := range items {
		reply.Message.Blocks = appendOutput(reply.Message.Blocks, item, stored)
	}
	switch status := cmp.Or(v.Get("incomplete_details", "reason").Str(), v.Get("status").Str()); status {
	case "max_output_tokens", "max_tokens", "incomplete":
		reply.Stop = wire.StopMaxTokens
	case "content_filter":
		reply.Stop = wire.StopRefusal
	case "failed", "cancelled":
		reply.Stop = wire.StopInvalid
	case "", "completed", "complete":
		reply.Stop = shared.StopOf(reply.Message)
	default:
		reply.Stop = wire.Stop(status)
	}
	return reply
}

// extras lists the members of a response that neither repeat the request nor are read elsewhere.
var extras = []string{
	"service_tier", "incomplete_details", "prompt_cache_diagnostics", "input_transformations", "content_filters",
	"moderation", "citations", "tool_usage",
}

// payloads names the member that holds the arguments of each type of call.
var payloads = map[string]string{"function_call": "arguments", "custom_tool_call": "input"}

// appendOutput appends the blocks of an item that the model wrote. Stored says
// that the provider keeps items, so that an id is enough to replay one.
func appendOutput(blocks []history.Block, item jsonx.Value, stored bool) []history.Block {
	switch kind := itemType(item); kind {
	case "message":
		return appendReplyMessage(blocks, item)
	case "reasoning":
		content := shared.Readable(item.Get("content"))
		b := history.Block{Kind: history.KindThinking, Text: cmp.Or(content, shared.Readable(item.Get("summary")))}
		if stored || content != "" || item.Get("encrypted_content").Str() != "" {
			b.Raw = codec.Opaque(kind, item).Raw
		}
		return append(blocks, b)
	case "function_call", "custom_tool_call":
		args := cmp.Or(shared.TextOf(item.Get("arguments")), "{}")
		if kind == "custom_tool_call" {
			args = shared.CustomArgs(item.Get("input"))
		}
		b := history.Call(cmp.Or(item.Get("call_id").Str(), item.Get("id").Str()), item.Get("name").Str(), args)
		b.Raw = shared.UnlessPlain(shared.WithHoles(item).With("null", "call_id").With("null", "name").With("null", payloads[kind]), plainCall)
		b.Pending = item.Get("async").Bool()
		return append(blocks, b)
	default:
		return append(blocks, codec.Opaque(kind, item))
	}
}

// itemType returns an item's type, which messages and references may leave out.
func itemType(item jsonx.Value) string {
	switch kind := item.Get("type").Str(); {
	case kind != "":
		return kind
	case item.Get("role").Exists():
		return "message"
	case item.Get("id").Exists():
		return "item_reference"
	}
	return ""
}

func appendReplyMessage(blocks []history.Block, item jsonx.Value) []history.Block {
	item = item.With(`"message"`, "type")
	content := item.Get("content")
	if content.IsString() {
		content = `[{"type":"output_text","text":` + content + "}]"
	}
	shell := shared.WithHoles(item.With("[]", "content"))
	start, blank := len(blocks), true
	for _, part := range content.Items() {
		var b history.Block
		switch kind := part.Get("type").Str(); kind {
		case "output_text", "input_text", "text":
			b, part = history.Text(part.Get("text").Str()), shared.WithHoles(part.With(`"output_text"`, "type"), "text")
		case "refusal":
			b, part = history.Text(part.Get("refusal").Str()), shared.WithHoles(part, "refusal")
		default:
			b = history.Block{Kind: history.KindOpaque, Name: shared.PartPrefix + kind}
		}
		blank = blank && b.Kind == history.KindText && strings.TrimSpace(b.Text) == ""
		b.Raw = shared.UnlessPlain(shell.With("["+part+"]", "content"), plainReplyText)
		if b.Raw == "" && len(blocks) == start && start > 0 && blocks[start-1].Kind == history.KindText {
			b.Raw = plainReplyText // keeps it apart from the message before
		}
		blocks = append(blocks, b)
	}
	if blank && item.Get("id").Exists() {
		// Blank text would be dropped, but the reasoning before it needs this item.
		return append(blocks[:start], codec.Opaque("message", item))
	}
	return blocks
}

// responseNotices reports what the provider says it dropped or missed.
func responseNotices(v jsonx.Value) []wire.Notice {
	var notices []wire.Notice
	for _, change := range v.Get("input_transformations").Items() {
		level, code, reason := wire.Repair, wire.BlockDropped, change.Get("reason").Str()
		if change.Get("type") == `"reasoning"` {
			code = wire.ThinkingDropped
		}
		if reason == "turn_boundary" {
			level = wire.Info
		}
		notices = append(notices, codec.Notice(level, code, "input", "the provider reports item %q as %q: %q",
			change.Get("id").Str(), change.Get("action").Str(), reason))
	}
	switch d := v.Get("prompt_cache_diagnostics"); d.Get("type").Str() {
	case "cache_miss":
		notices = append(notices, codec.Notice(wire.Advice, wire.CacheMiss, "", "the provider's cache missed %d tokens: %q",
			d.Get("cache_missed_tokens").Int(), d.Get("reason").Str()))
	case "comparison_response_not_found":
		notices = append(notices,
			codec.Notice(wire.Info, wire.CacheMiss, "", "the provider did not find the response to compare the cache with"))
	}
	return notices
}

// usageOf reads the usage of a response whose output is items.
func usageOf(response jsonx.Value, items []jsonx.Value) wire.Usage {
	u := shared.ReadUsage(response.Get("usage"), "input_tokens", "output_tokens")
	u.Model = response.Get("model").Str()
	u.Tier = prices.Tier(response.Get("service_tier").Str())
	searches := 0
	for _, item := range items {
		if item.Get("type") != `"web_search_call"` {
			continue
		}
		switch item.Get("action", "type").Str() {
		case "", "search":
			searches++
		case "open_page":
			u.WebFetches++
		}
	}
	u.WebSearches = cmp.Or(response.Get("tool_usage", "web_search", "num_requests").Int(), u.WebSearches, searches)
	return u
}
