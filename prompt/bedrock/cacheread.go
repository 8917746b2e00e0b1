package bedrock

import (
	"cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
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
	Implied: func(key string, block jsonx.Node) bool { return key == "status" && block.Get(key).Is("success") },
}

// cacheSettings returns those of a body's settings that are part of the cache key.
func (f format) cacheSettings(body jsonx.Node) []wire.CacheSetting {
	s := cacheread.Settings{Vocabulary: vocabulary, Body: body}
	s.Add(wire.SectionSystem, "outputConfig.textFormat")
	s.Add(wire.SectionSystem, modelFields+".output_config.format")
	s.Add(wire.SectionMessages, "toolConfig.toolChoice", `{"auto":{}}`)

	// Bedrock has two names for each of these.
	fields := body.Get(modelFields).Value
	thinking := cmp.Or(fields.Get("thinking"), fields.Get("reasoning_config"))
	effort := cmp.Or(fields.Get("output_config", "effort"), body.Find("outputConfig.effort").Value)
	f.facts.AddCacheSettings(&s, modelFields+".thinking", thinking, modelFields+".output_config.effort", effort)
	return s.List
}

var _ cacheread.Format = format{}

func (format) Route(_, path string) (cacheread.Route, bool) {
	model, verb := cacheread.ModelAndVerb(path, "/model/", "/")
	return cacheread.Route{Model: model, Stream: verb == "converse-stream"}, verb == "converse" || verb == "converse-stream"
}

func (f format) Outline(b *cacheread.Builder, body jsonx.Node, _ *wire.Model) {
	messages := b.MessageList(body, "messages")
	b.Refuse(body, "tools", "max_tokens")
	b.Start(vocabulary, f.cacheSettings(body))
	b.Pairing.ResultsFirst = true
	if body.Get("promptVariables").Exists() {
		b.Hold("promptVariables", false)
	}

	for at, tool := range cacheread.Each("toolConfig.tools", body.Get("toolConfig").Get("tools")) {
		if point := tool.Get("cachePoint"); point.Exists() {
			b.MarkLast("cachePoint", point.Value)
			continue
		}
		spec := tool.Get("toolSpec")
		name := cmp.Or(spec.Get("name").Str(), tool.Get("systemTool").Get("name").Str())
		b.AddTool(at, name, tool).CanMark = spec.Exists() && !f.nova
	}
	for at, block := range cacheread.Each("system", body.Get("system")) {
		b.Speak(at, wire.SectionSystem, history.RoleSystem)
		f.outlineBlock(b, cacheread.Whole(""), block)
	}
	for at, message := range cacheread.Each("messages", messages) {
		role := history.Role(message.Get("role").Str())
		// Results have to be in the very next message, though the cache reads a run of them as one.
		b.AddMessage(at, message, cacheread.Heading{Role: role, SameTurn: role != history.RoleUser && b.Follows(role)})
		for within, block := range cacheread.Each("content", message.Get("content")) {
			f.outlineBlock(b, within, block)
		}
	}
}

// outlineBlock adds one of Bedrock's blocks, each an object with one member.
func (f format) outlineBlock(b *cacheread.Builder, within cacheread.Place, node jsonx.Node) {
	if !node.IsObject() {
		b.RejectHere("its content is not an array of objects")
	}
	b.Refuse(node, "type")
	if point := node.Get("cachePoint"); point.Exists() {
		b.MarkLast("cachePoint", point.Value)
		return
	}
	block, data := b.AddKeyed(within, node)
	switch block.Kind {
	case history.KindText:
		block.CanMark = true
	case history.KindCall, history.KindResult:
		block.ID = data.Get("toolUseId").Str()
		block.Name = data.Get("name").Str()
		block.CanMark = !f.nova
		// The server's own tools are called and answered within a reply.
		block.Single = data.Get("type").Is(serverToolUse) || block.Kind == history.KindResult && block.IsReply()
	case history.KindMedia:
		block.CanMark = !f.nova && (node.Get("image").Exists() || data.Get("format").Is("pdf"))
	}
}

func (format) Mark(b *cacheread.Block, marker string) string {
	return string(b.Value) + ",{" + cmp.Or(marker, `"cachePoint":{"type":"default"}`) + "}"
}

// EndsStream is always false, since Bedrock's clients read to the end of the body.
func (format) EndsStream(jsonx.Value) bool { return false }
