package anthropic

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

const (
	plainText = `{"type":"text","text":null}`
	plainCall = `{"type":"tool_use","id":null,"name":null,"input":null}`
)

func (format) Decode(body []byte) (wire.Reply, error) {
	message, err := codec.Parse(body)
	if err != nil {
		return wire.Reply{}, fmt.Errorf("anthropic: reply: %w", err)
	}
	if err := providerError(message); err != nil {
		return wire.Reply{}, err
	}
	content := message.Get("content")
	if !content.IsArray() {
		return wire.Reply{}, errors.New("anthropic: reply: content is not an array; is this a reply of the Messages API?")
	}
	var blocks []history.Block
	for i, block := range content.Items() {
		if !block.Get("type").IsString() {
			return wire.Reply{}, fmt.Errorf("anthropic: reply: content[%d] is not a block with a type", i)
		}
		blocks = append(blocks, replyBlock(block))
	}
	return newReply(message, blocks, message.Get("incomplete_content").Len() > 0), nil
}

// providerError also knows the bare message with which Bedrock refuses a request.
func providerError(body jsonx.Value) error {
	if message := body.Get("message"); message.IsString() && body.Get("content") == "" && body.Get("error") == "" {
		return &wire.ProviderError{Message: message.Str()}
	}
	return codec.Error(body)
}

// resumption is the setting with which a token continues a paused reply.
const resumption = "resumption"

// newReply returns a reply of the blocks, with what the rest of the message says.
// Unfinished is as for [codec.WithholdCalls].
func newReply(message jsonx.Value, blocks []history.Block, unfinished bool) wire.Reply {
	reason := message.Get("stop_reason").Str()
	reply := wire.Reply{
		Message: history.Assistant(blocks...),
		ID:      message.Get("id").Str(),
		Stop:    claude.StopOf(reason),
		Usage:   usageOf(message),
		Extra:   extraOf(message),
		Notices: noticesOf(message),
	}
	claude.MarkPending(blocks, serverPart)
	dropDeclined(&reply)
	codec.WithholdCalls(&reply, unfinished)
	pending := slices.ContainsFunc(reply.Message.Blocks, func(b history.Block) bool { return b.Pending })
	switch token := message.Get("stop_details", resumption, "token"); {
	case reason == "server_timeout" && len(reply.Message.Calls()) > 0:
		reply.Stop = wire.StopToolCalls // their results have to come next
	case token.IsString() && (reason == "server_timeout" || reply.Stop == wire.StopPaused):
		codec.Pause(&reply, resumption, token)
	}
	reply.Message.Paused = reply.Stop == wire.StopPaused || pending && reply.Stop == wire.StopToolCalls
	return reply
}

// dropDeclined takes out what may not be run or sent back of the attempts before the
// last fallback block. Their text stays, since the next model went on from it.
func dropDeclined(reply *wire.Reply) {
	var kept []history.Block
	declined := false
	for _, b := range slices.Backward(reply.Message.Blocks) {
		isOpaque := b.Kind == history.KindOpaque
		if declined && (b.Kind == history.KindCall || b.Kind == history.KindThinking || b.Pending || isOpaque && b.Name == "connector_text") {
			reply.Notices = append(reply.Notices, codec.Notice(wire.Info, wire.BlockDropped, "content",
				"a %s block is left out, since its model declined and another took over", b.Kind))
			continue
		}
		declined = declined || isOpaque && b.Name == "fallback"
		kept = append(kept, b)
	}
	slices.Reverse(kept)
	reply.Message.Blocks = kept
}

func usageOf(message jsonx.Value) wire.Usage {
	raw := message.Get("usage")
	usage := tokensOf(raw)
	usage.Thinking = raw.Get("output_tokens_details", "thinking_tokens").Int()
	usage.CacheWriteLong = raw.Get("cache_creation", "ephemeral_1h_input_tokens").Int()
	usage.WebSearches = raw.Get("server_tool_use", "web_search_requests").Int()
	usage.WebFetches = raw.Get("server_tool_use", "web_fetch_requests").Int()
	usage.Model = message.Get("model").Str()
	usage.Tier = cmp.Or(prices.Tier(raw.Get("speed").Str()), prices.Tier(raw.Get("service_tier").Str()))
	if raw.IsObject() {
		usage.Raw = jsonx.Compact(raw)
	}
	for _, iteration := range raw.Get("iterations").Items() {
		switch iteration.Get("type").Str() {
		case "compaction":
			summary := tokensOf(iteration)
			usage.CompactionInput += summary.Input
			usage.CompactionCacheRead += summary.CacheRead
			usage.CompactionCacheWrite += summary.CacheWrite
			usage.CompactionOutput += summary.Output
		case "advisor_message":
			advice := tokensOf(iteration)
			if usage.Advisor == nil {
				usage.Advisor = &wire.Usage{Model: iteration.Get("model").Str()}
			}
			usage.Advisor.Input += advice.Input
			usage.Advisor.CacheRead += advice.CacheRead
			usage.Advisor.CacheWrite += advice.CacheWrite
			usage.Advisor.Output += advice.Output
		case "fallback_message": // a stream names only the model that began
			usage.Model = cmp.Or(iteration.Get("model").Str(), usage.Model)
		}
	}
	return usage
}

// tokensOf reads the counts that a usage object shares with its iterations.
func tokensOf(usage jsonx.Value) wire.Usage {
	read := usage.Get("cache_read_input_tokens").Int()
	written := usage.Get("cache_creation_input_tokens").Int()
	return wire.Usage{
		Input:      usage.Get("input_tokens").Int() + read + written,
		CacheRead:  read,
		CacheWrite: written,
		Output:     usage.Get("output_tokens").Int(),
	}
}

// extraOf returns the members of a message that have a value and no neutral field.
func extraOf(message jsonx.Value) string {
	var w jsonx.Writer
	for key, v := range message.Without("id", "type", "role", "model", "content", "stop_reason", "usage").Members() {
		if v.Exists() {
			w.Key(key).Raw(v)
		}
	}
	if len(w.Buf) == 0 {
		return ""
	}
	return "{" + string(w.Buf) + "}"
}

func noticesOf(message jsonx.Value) []wire.Notice {
	var notices []wire.Notice
	for _, change := range message.Get("input_transformations").Items() {
		kind := change.Get("type").Str()
		level := wire.Repair
		code := wire.BlockDropped
		switch kind {
		case "thinking_dropped":
			code = wire.ThinkingDropped
		case "thinking_mismatch_allowed":
			level = wire.Advice
			code = wire.Fallback
		}
		notices = append(notices, codec.Notice(level, code, change.Get("path").Str(),
			"the provider reports %q, because of %q", kind, change.Get("reason").Str()))
	}
	for _, edit := range message.Get("context_management", "applied_edits").Items() {
		notices = append(notices, codec.Notice(wire.Info, wire.BlockDropped, "context_management",
			"the provider reports %q, which cleared %d tokens", edit.Get("type").Str(), edit.Get("cleared_input_tokens").Int()))
	}
	miss := message.Get("diagnostics", "cache_miss_reason")
	if reason := miss.Get("type").Str(); strings.HasSuffix(reason, "_changed") {
		notices = append(notices, codec.Notice(wire.Advice, wire.CacheMiss, strings.TrimSuffix(reason, "_changed"),
			"the provider reports %q, and %d tokens not read from the cache", reason, miss.Get("cache_missed_input_tokens").Int()))
	} else if reason != "" {
		notices = append(notices, codec.Notice(wire.Info, wire.CacheMiss, "", "the provider could not compare the requests: %q", reason))
	}
	return notices
}

// replyBlock reads a block that the assistant wrote.
func replyBlock(v jsonx.Value) history.Block {
	switch typeName := v.Get("type").Str(); typeName {
	case "text":
		return history.Block{Kind: history.KindText, Text: v.Get("text").Str(), Raw: codec.Template(v, plainText, "text")}
	case "tool_use":
		call := history.Call(v.Get("id").Str(), v.Get("name").Str(), jsonx.Compact(v.Get("input")))
		call.Raw = codec.Template(v, plainCall, "id", "name", "input")
		return call
	case "thinking", "redacted_thinking":
		b := history.Block{Kind: history.KindThinking, Text: v.Get("thinking").Str()}
		if isSigned(v) {
			b.Raw = codec.Template(v, "", "thinking")
		}
		return b
	case "compaction":
		b := codec.Opaque(typeName, v)
		b.Text = v.Get("content").Str()
		return b
	default:
		return codec.Opaque(typeName, v)
	}
}

func isSigned(thinking jsonx.Value) bool {
	return thinking.Get("signature").Str() != "" || thinking.Get("data").Str() != ""
}

func isServerResult(typeName string) bool { return strings.HasSuffix(typeName, "_tool_result") }

// serverPart classifies an opaque block.
func serverPart(typeName string, v jsonx.Value) claude.Part {
	switch {
	case strings.HasSuffix(typeName, "_tool_use"):
		return claude.Part{Kind: claude.ServerCall, ID: v.Get("id").Str()}
	case isServerResult(typeName):
		return claude.Part{Kind: claude.ServerResult, ID: v.Get("tool_use_id").Str()}
	case typeName == "tool_addition", typeName == "tool_removal":
		return claude.Part{Kind: claude.ToolChange}
	}
	return claude.Part{}
}
