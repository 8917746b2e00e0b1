package bedrock

import (
	"errors"
	"fmt"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/prices"
	"github.com/stet/stet/prompt/wire"
)

const (
	plainCall     = `{"input":null,"name":null,"toolUseId":null}`
	serverToolUse = "server_tool_use"
)

// Where blocks other than text keep their text.
var (
	reasoningText = []string{"reasoningContent", "reasoningText", "text"}
	guardedText   = []string{"guardContent", "text", "text"}
)

func (format) Decode(body []byte) (wire.Reply, error) {
	response, err := codec.Parse(body)
	if err != nil {
		return wire.Reply{}, fmt.Errorf("bedrock: reply: %w", err)
	}
	content := response.Get("output", "message", "content")
	if !content.IsArray() {
		if err := providerError("", response); err != nil {
			return wire.Reply{}, err
		}
		return wire.Reply{}, errors.New("bedrock: reply: output.message.content is not an array; is this a reply of the Converse API?")
	}
	var blocks []history.Block
	for i, block := range content.Items() {
		if !block.IsObject() {
			return wire.Reply{}, fmt.Errorf("bedrock: reply: output.message.content[%d] is not an object", i)
		}
		blocks = append(blocks, replyBlock(block))
	}
	return newReply(blocks, response, false), nil
}

// providerError returns the error that body reports, or nil. Its type is usually
// in a header, and so unknown.
func providerError(typeName string, body jsonx.Value) error {
	message := body.Get("message").Str() + body.Get("Message").Str()
	typeName += body.Get("__type").Str()
	if message == "" && typeName == "" {
		return codec.Error(body)
	}
	return &wire.ProviderError{Type: typeName, Message: message}
}

// extraFields are the members of a response that go in wire.Reply.Extra.
var extraFields = []string{"additionalModelResponseFields", "trace", "performanceConfig", "serviceTier"}

// newReply returns a reply of the blocks, with what the rest of the response says.
// Unfinished is as for [codec.WithholdCalls].
func newReply(blocks []history.Block, response jsonx.Value, unfinished bool) wire.Reply {
	claude.MarkPending(blocks, serverPart)
	reply := wire.Reply{
		Message: history.Assistant(blocks...),
		Stop:    claude.StopOf(response.Get("stopReason").Str()),
		Usage:   usageOf(response),
	}
	codec.WithholdCalls(&reply, unfinished)
	reply.Message.Paused = reply.Stop == wire.StopPaused
	for _, name := range extraFields {
		if v := response.Get(name); v.Len() > 0 {
			reply.Extra = jsonx.Compact(jsonx.Value(reply.Extra).With(v, name))
		}
	}
	return reply
}

func usageOf(response jsonx.Value) wire.Usage {
	raw := response.Get("usage")
	usage := wire.Usage{
		CacheRead:  raw.Get("cacheReadInputTokens").Int(),
		CacheWrite: raw.Get("cacheWriteInputTokens").Int(),
		Output:     raw.Get("outputTokens").Int(),
		Model:      response.Get("trace", "promptRouter", "invokedModelId").Str(),
		Tier:       prices.Tier(response.Get("serviceTier", "type").Str()),
	}
	usage.Input = raw.Get("inputTokens").Int() + usage.CacheRead + usage.CacheWrite
	for _, detail := range raw.Get("cacheDetails").Items() {
		if claude.TTL(detail) > 0 {
			usage.CacheWriteLong += detail.Get("inputTokens").Int()
		}
	}
	if raw.IsObject() {
		usage.Raw = jsonx.Compact(raw)
	}
	return usage
}

// member returns the one member that is set in a union, such as a block.
func member(union jsonx.Value) (string, jsonx.Value) {
	for kind, v := range union.Members() {
		if v.Exists() {
			return kind, v
		}
	}
	return "", ""
}

// wrap returns the template of a block whose member has the given one.
func wrap(kind, template string) string {
	if template == "" {
		return ""
	}
	return `{"` + kind + `":` + template + "}"
}

// textOf joins the text members of a list.
func textOf(list jsonx.Value, separator string) string {
	var parts []string
	for _, item := range list.Items() {
		parts = append(parts, item.Get("text").Str())
	}
	return strings.Join(parts, separator)
}

// replyBlock reads a block that the assistant wrote.
func replyBlock(block jsonx.Value) history.Block {
	switch kind, v := member(block); {
	case kind == "text":
		return history.Text(v.Str())
	case kind == "toolUse" && v.Get("type").Str() != serverToolUse:
		call := history.Call(v.Get("toolUseId").Str(), v.Get("name").Str(), jsonx.Compact(v.Get("input")))
		call.Raw = wrap(kind, codec.Template(v, plainCall, "input", "name", "toolUseId"))
		return call
	case kind == "reasoningContent":
		b := history.Block{Kind: history.KindThinking, Text: block.Get(reasoningText...).Str()}
		if v.Get("reasoningText", "signature").Str() != "" {
			b.Raw = string(block.With("null", reasoningText...))
		} else if v.Get("redactedContent").Str() != "" {
			b.Raw = codec.Template(block, "")
		}
		return b
	case kind == "citationsContent" && textOf(v.Get("content"), "") != "":
		b := history.Text(textOf(v.Get("content"), ""))
		if content := v.Get("content"); content.Len() == 1 && content.Index(0).Len() == 1 {
			block = block.With("null", kind, "content")
		}
		b.Raw = codec.Template(block, "")
		return b
	default:
		return codec.Opaque(kind, block)
	}
}

// serverPart tells the calls and results of tools that the server runs from other opaque blocks.
func serverPart(kind string, block jsonx.Value) claude.Part {
	id := block.Get(kind, "toolUseId").Str()
	switch kind {
	case "toolUse":
		return claude.Part{Kind: claude.ServerCall, ID: id}
	case "toolResult":
		return claude.Part{Kind: claude.ServerResult, ID: id}
	}
	return claude.Part{}
}
