package anthropic

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// The members that neutral fields hold.
var (
	messageKeys  = []string{"role", "content"}
	textKeys     = []string{"type", "text"}
	resultKeys   = []string{"type", "tool_use_id", "content", "is_error"}
	imageKeys    = []string{"type", "source"}
	documentKeys = []string{"type", "source", "title"}
	toolKeys     = []string{"name", "description", "input_schema", "strict"}
)

func (f format) Import(body []byte) (wire.Conversation, error) {
	var im importer
	request := im.Open(formatName, "Messages", body)
	im.Model = request.Get("model").Str()
	im.settings(request)
	im.Expect(request.Get("messages").IsArray(), "messages", "an array")
	im.system("system", request.Get("system"))
	if len(im.System) > 0 {
		im.Attribution = attributionOf(im.System[0])
	}
	for path, tool := range im.Each("tools", request.Get("tools")) {
		im.tool(path, im.unmark(tool))
	}
	for path, m := range im.Each("messages", request.Get("messages")) {
		im.message(path, m)
	}
	im.markPaused()
	im.Marked = cacheread.SharedMarkers(f, request)
	return im.Result()
}

// settings reads the fields other than the prompt.
func (im *importer) settings(request jsonx.Value) {
	extra := request.Without("model", "messages", "system", "tools", "stream")
	thinking := extra.Get(layout.Thinking...)
	im.Params = wire.Params{
		MaxTokens:    max(0, codec.Unquoted(extra.Get("max_tokens")).Int()),
		Stream:       request.Get("stream").Bool(),
		Thinking:     claude.ThinkingOf(thinking, extra.Get(layout.Effort...)),
		ShowThinking: thinking.Get("display").Str() == "summarized",
		SerialCalls:  extra.Get(serialCallsPath...).Bool(),
		Output:       schema.Imported(cmp.Or(extra.Get("output_config", "format", "schema"), extra.Get("output_format", "schema"))),
		CacheTTL:     claude.TTL(extra.Get("cache_control")),
		Extra:        string(extra),
	}
	switch choice := extra.Get("tool_choice"); choice.Get("type").Str() {
	case "none":
		im.Params.ToolChoice = wire.ToolsNone
	case "any", "tool":
		im.Params.ToolChoice = wire.ToolsRequired
		im.Params.ToolName = choice.Get("name").Str()
	}
	im.Unshared = codec.Stated(layout.Read(&im.Params, extra), "max_tokens", "thinking", "tool_choice", "cache_control",
		"output_config.effort", "output_config.format", "output_format", "anthropic_version", "anthropic_beta")
}

type importer struct{ claude.Importer }

// keepOnly reports each member of v that is not among keys, and so is lost.
func (im *importer) keepOnly(path string, v jsonx.Value, keys ...string) {
	for key, member := range v.Without(keys...).Members() {
		if member.Exists() {
			im.Report(wire.Repair, wire.ParamChanged, path, "its field %q is left out", key)
		}
	}
}

// unmark returns v without its cache markers, and notes their lifetimes.
func (im *importer) unmark(v jsonx.Value) jsonx.Value {
	if !strings.Contains(string(v), `"cache_control"`) {
		return v
	}
	if v.IsArray() {
		var w jsonx.Writer
		w.Open("[")
		for _, item := range v.Items() {
			w.Raw(im.unmark(item))
		}
		return w.Lit("]").Value()
	}
	if !v.IsObject() {
		return v
	}
	im.Params.CacheTTL = max(im.Params.CacheTTL, claude.TTL(v.Get("cache_control")))
	v = v.Without("cache_control")
	for _, key := range []string{"content", "source"} {
		if inner := v.Get(key); inner != "" {
			v = v.With(im.unmark(inner), key)
		}
	}
	return v
}

func (im *importer) system(path string, content jsonx.Value) {
	content = im.unmark(content)
	for i, b := range im.blocks(path, content, history.RoleUser) {
		at := codec.Index(path, i)
		im.Expect(b.Kind == history.KindText, at, "text")
		im.keepOnly(at, jsonx.Value(b.Raw), textKeys...)
		if content.IsArray() && strings.TrimSpace(b.Text) == "" {
			im.Report(wire.Info, wire.BlankDropped, at, "a blank block is left out")
		}
		im.System = append(im.System, b.Text)
	}
}

func (im *importer) tool(path string, v jsonx.Value) {
	t, typeName := history.Tool{Name: v.Get("name").Str()}, v.Get("type").Str()
	im.Expect(typeName != "function" && (typeName != "" || v.Get("name").IsString()), path, "a tool with a name and an input_schema")
	if isBuiltin(v) {
		im.AddBuiltin(t.Name, typeName, v)
		return
	}
	t.Description = v.Get("description").Str()
	t.Strict = v.Get("strict").Bool()
	t.Deferred = v.Get(codec.DeferLoading).Bool()
	t.Schema = jsonx.Compact(v.Get("input_schema"))
	if t.Schema == "" {
		im.Report(wire.Info, wire.SchemaChanged, path, "it has no input_schema, so it takes no arguments")
	}
	if !codec.HasOnly(v, toolKeys...) || v.Get("description") == `""` || v.Get("strict") == "false" {
		t.Raw, t.Issuer = codec.Template(v, "", toolKeys...), formatName
	}
	im.Tools = append(im.Tools, t)
}

func isBuiltin(tool jsonx.Value) bool {
	typeName := tool.Get("type").Str()
	return typeName != "" && typeName != "custom"
}

func (im *importer) message(path string, v jsonx.Value) {
	role := history.Role(v.Get("role").Str())
	if role == "developer" {
		role = history.RoleSystem
		im.Report(wire.Info, wire.Fallback, path+".role", "this format has no developer role, so it is sent as system")
	}
	im.Expect(claude.IsRole(role), path+".role", "user, assistant or system")
	im.Expect(!v.Get("tool_calls").Exists(), path+".tool_calls", "no such field")
	m := history.Message{Role: role, Issuer: formatName, Blocks: im.blocks(path+".content", im.unmark(v.Get("content")), role)}
	if role != history.RoleSystem {
		claude.MarkPending(m.Blocks, serverPart)
		im.keepOnly(path, v, messageKeys...) // no other field is valid on these roles
		im.History = append(im.History, m)
		return
	}
	im.systemMessage(path, v, m)
}

// systemMessage takes in m, whose blocks have been read from v.
func (im *importer) systemMessage(path string, v jsonx.Value, m history.Message) {
	effort := v.Get("output_config", "effort").Str()
	switch plain := codec.HasOnly(v, messageKeys...); {
	case plain && im.OpensWithInstructions(m):
		im.Report(wire.Info, wire.Reordered, path, "a system message cannot be first, so it joins the system prompt")
		im.system(path+".content", v.Get("content"))
		return
	case len(m.Blocks) == 0 && effort != "":
		im.keepOnly(path, v, "role", "content", "output_config")
		im.keepOnly(path+".output_config", v.Get("output_config"), "effort")
		im.History = append(im.History, history.System(history.Effort(effort)))
		return
	case !plain:
		m.Raw = codec.Template(v, "", messageKeys...)
	}
	claude.TrustText(&m)
	for i, b := range m.Blocks {
		if b.Kind == history.KindFrame && clearsItself(v) {
			m.Blocks[i].Raw = plainText // see CanMark
		}
	}
	im.History = append(im.History, m)
}

func clearsItself(message jsonx.Value) bool {
	return message.Get("clear_at").Str() == "next_user_message"
}

// markPaused finds the replies that the server had not finished.
func (im *importer) markPaused() {
	for i := range im.History {
		m := &im.History[i]
		if m.Role != history.RoleAssistant || len(m.Blocks) == 0 {
			continue
		}
		last := i == len(im.History)-1
		resumed := last || im.History[i+1].Role == history.RoleAssistant
		pending := slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Pending })
		end := m.Blocks[len(m.Blocks)-1]
		midTurn := end.Kind == history.KindOpaque && (isServerResult(end.Name) || last && end.Name == "compaction")
		summarised := last && jsonx.Value(im.Params.Extra).Get("compaction").Exists() // it needs no user turn after it
		m.Paused = pending && (resumed || len(m.Calls()) > 0) || resumed && midTurn || summarised
		im.Params.Prefill = last && len(m.Calls()) == 0
	}
}

func (im *importer) blocks(path string, content jsonx.Value, role history.Role) []history.Block {
	if content.IsString() {
		return []history.Block{history.Text(content.Str())}
	}
	var blocks []history.Block
	for path, v := range im.Each(path, content) {
		blocks = append(blocks, im.block(path, v, role))
	}
	return blocks
}

func (im *importer) block(path string, v jsonx.Value, role history.Role) history.Block {
	switch typeName := v.Get("type").Str(); typeName {
	case "", "image_url", "input_text", "output_text":
		im.Expect(false, path+".type", "a type of block")
	case "text":
		if role != history.RoleAssistant && codec.HasOnly(v, textKeys...) {
			return history.Text(v.Get("text").Str())
		}
	case "tool_result":
		b := codec.Result(v.Get("tool_use_id").Str(), im.blocks(path+".content", v.Get("content"), history.RoleUser))
		status := v.Get("status").Str()
		b.IsError = v.Get("is_error").Bool() || status == "failed"
		b.Pending = status == "running"
		v = v.Without("status") // the two fields above say it
		if !codec.HasOnly(v, resultKeys...) || v.Get("is_error") == "false" {
			b.Raw = codec.Template(v, "", resultKeys...)
		}
		return b
	case "image", "document":
		if b, ok := im.media(path, v); ok {
			return b
		}
		fallthrough
	case "search_result", "tool_reference":
		b := codec.Opaque(typeName, v)
		b.Text = readable(v)
		return b
	}
	return replyBlock(v)
}

// media reads an image or a document. It reports false if the source has no neutral form.
func (im *importer) media(path string, v jsonx.Value) (history.Block, bool) {
	source := v.Get("source")
	media := &history.Media{Type: "image/*"}
	keys := imageKeys
	if v.Get("type").Str() == "document" {
		media = &history.Media{Type: "application/pdf", Name: v.Get("title").Str()}
		keys = documentKeys
	}
	switch data := source.Get("data").Str(); source.Get("type").Str() {
	case "base64":
		media.Type = source.Get("media_type").Str()
		media.Data = codec.StandardBase64(data)
		if media.Data != data {
			im.Report(wire.Info, wire.Fallback, path+".source.data", "it is sent as standard, padded base64")
		}
	case "text":
		media.Type = "text/plain"
		media.Data = base64.StdEncoding.EncodeToString([]byte(data))
	case "url":
		media.URL = source.Get("url").Str()
	case "file":
		media.FileID = source.Get("file_id").Str()
	default:
		return history.Block{}, false
	}
	im.keepOnly(path+".source", source, "type", "media_type", "data", "url", "file_id")
	b := history.Block{Kind: history.KindMedia, Media: media}
	if !codec.HasOnly(v, keys...) {
		b.Raw = codec.Template(v, "", keys...)
	}
	return b, true
}

// readable returns what another provider's model can be told of a block.
func readable(v jsonx.Value) string {
	if name := v.Get("tool_name").Str(); name != "" {
		return "Found the tool " + name + "."
	}
	content := cmp.Or(v.Get("content"), v.Get("source", "content"))
	lines := []string{v.Get("title").Str(), v.Get("source").Str(), v.Get("context").Str(), content.Str()}
	for _, part := range content.Items() {
		lines = append(lines, part.Get("text").Str())
	}
	return claude.Lines(lines...)
}
