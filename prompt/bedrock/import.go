package bedrock

import (
	"cmp"
	"encoding/base64"
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// The members that neutral fields hold.
var (
	resultKeys   = []string{"toolUseId", "content", "status"}
	documentKeys = []string{"format", "name", "source"}
	toolKeys     = []string{"name", "description", "inputSchema", "strict"}
)

func (f format) Import(body []byte) (wire.Conversation, error) {
	var im importer
	request := im.Open(formatName, "Converse", body)
	im.Model = request.Get("modelId").Str() // a body has none, but a saved SDK input does
	im.settings(request)
	im.Expect(request.Get("messages").IsArray(), "messages", "an array")
	im.Expect(!request.Get("tools").Exists(), "tools", "no such field")
	limit := request.Get(layout.MaxTokens...)
	im.Expect(!limit.Exists() || codec.Unquoted(limit) != "", "inferenceConfig.maxTokens", "a number")
	im.each("system", request.Get("system"), im.system)
	im.each("toolConfig.tools", request.Get("toolConfig", "tools"), im.tool)
	for path, m := range im.Each("messages", request.Get("messages")) {
		im.message(path, m)
	}
	im.Marked = cacheread.SharedMarkers(f, request)
	return im.Result()
}

// settings reads the fields other than the prompt.
func (im *importer) settings(request jsonx.Value) {
	extra := request.Without("modelId", "messages", "system")
	if config := extra.Get("toolConfig").Without("tools"); config == "{}" {
		extra = extra.Without("toolConfig")
	} else {
		extra = extra.With(config, "toolConfig")
	}
	fields := extra.Get(modelFields)
	thinking := cmp.Or(fields.Get("thinking"), fields.Get("reasoning_config"), fields.Get(novaReasoning))
	effort := cmp.Or(extra.Get("outputConfig", "effort"), extra.Get(layout.Effort...),
		fields.Get(flatEffort), fields.Get(gptReasoning, "effort"), thinking.Get("maxReasoningEffort"), thinking)
	im.Params = wire.Params{
		MaxTokens:    max(0, codec.Unquoted(extra.Get(layout.MaxTokens...)).Int()),
		Thinking:     claude.ThinkingOf(thinking, effort),
		Output:       outputOf(extra),
		ShowThinking: thinking.Get("display").Str() == "summarized",
		Extra:        string(extra),
	}
	if kind, choice := member(extra.Get(toolChoicePath...)); kind == "any" || kind == "tool" {
		im.Params.ToolChoice = wire.ToolsRequired
		im.Params.ToolName = choice.Get("name").Str()
	}
	places := layout.Places
	places.TopK = []string{modelFields, "top_k"}
	if fields.Get("inferenceConfig").Exists() { // as Nova has it
		places.TopK = []string{modelFields, "inferenceConfig", "topK"}
	}
	shared := []string{"inferenceConfig.maxTokens", "toolConfig.toolChoice", "outputConfig.effort", "outputConfig.textFormat"}
	for _, name := range []string{"thinking", "reasoning_config", novaReasoning, flatEffort, "reasoning.effort",
		"output_config.effort", "output_config.format", "anthropic_beta"} {
		shared = append(shared, modelFields+"."+name)
	}
	im.Unshared = codec.Stated(places.Read(&im.Params, extra), shared...)
}

type importer struct{ claude.Importer }

// each calls read for every element of a list of unions, less its cache points.
func (im *importer) each(path string, list jsonx.Value, read func(path string, union jsonx.Value)) {
	for path, union := range im.Each(path, list) {
		switch kind, v := member(union); {
		case !im.Expect(kind != "" && !union.Get("type").Exists(), path, `an object with one member, as in {"text":"..."}`):
		case kind == "cachePoint":
			im.Params.CacheTTL = max(im.Params.CacheTTL, claude.TTL(v))
		default:
			read(path, union)
		}
	}
}

func (im *importer) system(path string, block jsonx.Value) {
	text := cmp.Or(block.Get("text"), block.Get(guardedText...))
	im.Expect(text.IsString(), path, "text")
	if block.Get("guardContent").Exists() {
		im.Report(wire.Repair, wire.Fallback, path, "guarded system text becomes plain text, which the guardrail does not assess")
	}
	im.System = append(im.System, text.Str())
}

func (im *importer) tool(path string, tool jsonx.Value) {
	kind, v := member(tool)
	im.Expect(v.IsObject(), path, "a tool")
	if kind != "toolSpec" {
		im.AddBuiltin(v.Get("name").Str(), kind, tool)
		return
	}
	t := history.Tool{
		Name: v.Get("name").Str(), Description: v.Get("description").Str(),
		Strict: v.Get("strict").Bool(), Schema: jsonx.Compact(v.Get("inputSchema", "json")),
	}
	if !codec.HasOnly(v, toolKeys...) || v.Get("strict") == "false" {
		t.Raw, t.Issuer = wrap(kind, codec.Template(v, "", "name", "description", "inputSchema")), formatName
	}
	im.Tools = append(im.Tools, t)
}

func (im *importer) message(path string, v jsonx.Value) {
	m := history.Message{Role: history.Role(v.Get("role").Str()), Issuer: formatName}
	m.Blocks = im.blocks(path+".content", v.Get("content"), m.Role)
	im.Expect(claude.IsRole(m.Role), path+".role", "user, assistant or system")
	switch m.Role {
	case history.RoleAssistant:
		claude.MarkPending(m.Blocks, serverPart)
	case history.RoleSystem:
		if im.OpensWithInstructions(m) {
			im.each(path+".content", v.Get("content"), im.system)
			return
		}
		claude.TrustText(&m)
	}
	im.Params.Prefill = m.Role == history.RoleAssistant && len(m.Calls()) == 0
	if n := len(im.History); n > 0 && im.History[n-1].Role == m.Role && m.Role != history.RoleSystem {
		im.Report(wire.Info, wire.Reordered, path,
			"it is joined to the message before it, of the same role")
	}
	im.History = append(im.History, m)
}

func (im *importer) blocks(path string, list jsonx.Value, role history.Role) []history.Block {
	var blocks []history.Block
	im.each(path, list, func(path string, block jsonx.Value) {
		blocks = append(blocks, im.block(path, block, role))
	})
	return blocks
}

func (im *importer) block(path string, block jsonx.Value, role history.Role) history.Block {
	switch kind, v := member(block); {
	case kind == "toolResult" && role != history.RoleAssistant:
		b := codec.Result(v.Get("toolUseId").Str(), im.blocks(path+".toolResult.content", v.Get("content"), role))
		b.IsError = v.Get("status").Str() == "error"
		if v.Get("content").IsArray() && v.Get("content").Len() == 0 {
			b.Raw = wrap(kind, codec.Template(v, "", "toolUseId"))
		} else if !codec.HasOnly(v, resultKeys...) || v.Get("status").Str() == "success" {
			b.Raw = wrap(kind, codec.Template(v, "", "toolUseId", "content"))
		}
		return b
	case kind == "json":
		return history.Block{Kind: history.KindText, Text: jsonx.Compact(v), Raw: `{"json":{}}`}
	case block.Get(guardedText...).IsString():
		return history.Block{Kind: history.KindText, Text: block.Get(guardedText...).Str(), Raw: string(block.With("null", guardedText...))}
	case kind == "image", kind == "document", kind == "video", kind == "audio", kind == "searchResult":
		if b, ok := mediaBlock(kind, v); ok {
			return b
		}
		b := codec.Opaque(kind, block)
		b.Text = claude.Lines(v.Get("name").Str(), v.Get("title").Str(), v.Get("source").Str(), v.Get("context").Str(),
			textOf(cmp.Or(v.Get("content"), v.Get("source", "content")), "\n"))
		return b
	}
	return replyBlock(block)
}

func mediaBlock(kind string, v jsonx.Value) (history.Block, bool) {
	name := v.Get("format").Str()
	i := slices.IndexFunc(mediaTypes, func(t mediaType) bool { return t.block == kind && (t.format == name || t.mime == name) })
	media := &history.Media{Name: v.Get("name").Str()}
	switch {
	case i >= 0:
		media.Type = mediaTypes[i].mime
	case isRefusedFormat(kind, name):
		media.Type = "application/octet-stream" // which no model takes, so a note replaces it
	default:
		return history.Block{}, false
	}
	var hole jsonx.Value
	switch form, source := member(v.Get("source")); form {
	case "bytes":
		media.Data, hole = codec.StandardBase64(source.Str()), "null"
	case "text":
		media.Data, hole = base64.StdEncoding.EncodeToString([]byte(source.Str())), `{"text":null}`
	case "s3Location":
		media.URL, hole = source.Get("uri").Str(), v.Get("source").With("null", form, "uri")
	default:
		return history.Block{}, false
	}
	b := history.Block{Kind: history.KindMedia, Media: media}
	if hole != "null" || name == media.Type || !codec.HasOnly(v, documentKeys...) {
		b.Raw = wrap(kind, codec.Template(v.With(hole, "source"), "", "name"))
	}
	return b, true
}
