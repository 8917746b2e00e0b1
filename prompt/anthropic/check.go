package anthropic

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

type checker struct {
	claude.Checker
	format
	// waits says that the wait tool is declared, or may be.
	waits bool
	// lastMarker is the marker of the last block that could have one.
	lastMarker jsonx.Value
	// endsInSummary says that the last block is a compaction, from which the model goes on.
	endsInSummary bool
}

func (f format) Check(body []byte, model wire.Model) ([]wire.Finding, error) {
	request, err := codec.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("anthropic: request: %w", err)
	}
	settings := request.Without("messages", "system", "tools")
	own, ours := model.Format.(format)
	if !ours || model.ID == "" {
		model = f.Model(cmp.Or(model.ID, settings.Get("model").Str()))
		own = model.Format.(format)
	}
	c := checker{Checker: claude.NewChecker(&model, own.facts.Schemas()), format: own}
	c.platform = own.platformFor(settings, model.ID)
	c.version = cmp.Or(settings.Get("anthropic_version").Str(), own.version)
	if limit := c.platform.maxBodyBytes(); len(body) > limit {
		c.Add("messages", "send less media, or upload it as files", "the body has %d bytes; the limit is %d", len(body), limit)
	}
	if c.Partial = continuesThread(settings.Get("thread")); c.Partial {
		c.tool("", `{"type":"held"}`) // the thread's tools are as unknown as those of a toolset
	}
	c.tools(request.Get("tools"))
	if format := settings.Get("output_config", "format"); format.Exists() {
		c.Schemas.CheckOutput(&c.Findings, "output_config.format.schema", format.Get("schema"))
	}
	c.system(request.Get("system"))
	messages := request.Get("messages")
	c.Messages(messages)
	last := messages.Len() - 1
	for i, m := range messages.Items() {
		c.message(codec.Index("messages", i), m, i == last)
	}
	cacheread.CheckPairs(&c.Findings, own, request)
	// A resumption token continues any last message, and a credit token lets any model continue its words.
	if settings.Get(resumption, "token").Str() == "" {
		continues := model.Traits.Prefill || !c.facts.Known() || settings.Get("fallback_credit_token").Exists()
		c.End(continues || c.endsInSummary || settings.Get("compaction").Exists(), true)
	}
	c.settings(settings)
	return c.Findings, nil
}

// continuesThread reports whether the server holds the system prompt, the tools and the earlier messages.
func continuesThread(thread jsonx.Value) bool { return thread.Get("type").Str() == "continue" }

// needString returns a member of v, and reports it if it is not a string.
func (c *checker) needString(path string, v jsonx.Value, key string) string {
	if !v.Get(key).IsString() {
		c.Add(strings.TrimPrefix(path+"."+key, "."), "send a string", "%s is missing or not a string", key)
	}
	return v.Get(key).Str()
}

func (c *checker) settings(body jsonx.Value) {
	if !c.platform.isCloud() {
		c.needString("", body, "model")
	}
	if _, err := strconv.Atoi(string(body.Get("max_tokens"))); err != nil {
		c.Add("max_tokens", "send the most tokens that the reply may have", "max_tokens is missing or not a whole number")
		body = body.Without("max_tokens")
	}
	s := &claude.Settings{Model: c.facts, Layout: &layout, Settings: codec.Settings{Body: body}}
	if c.platform == bedrock {
		s.LeaveOut("Bedrock takes this from the path", []string{"model"}, []string{"stream"})
	}
	c.Request.Params.Stream = body.Get("stream").Bool()
	c.review(s, &c.Request)
	c.Findings = append(c.Findings, s.Findings()...)

	switch automatic := s.Get("cache_control"); {
	case !automatic.Exists():
	case c.lastMarker.Exists() && claude.TTL(c.lastMarker) != claude.TTL(automatic):
		c.Add("cache_control.ttl", "give both the same lifetime", "the lifetime differs from that of the last block's marker")
	default:
		c.Marker("cache_control", automatic, "ephemeral")
	}
}

// marker checks the cache marker of v, if it has one. A refusal names what v is,
// if it cannot have one.
func (c *checker) marker(path string, v jsonx.Value, refusal string) {
	marker := v.Get("cache_control")
	if refusal == "" {
		c.lastMarker = marker
	}
	if marker.Exists() && refusal != "" {
		c.Add(path+".cache_control", "move the marker to the block before", "%s cannot have a cache marker", refusal)
	} else if marker.Exists() {
		c.Marker(path+".cache_control", marker, "ephemeral")
	}
}

func (c *checker) tools(tools jsonx.Value) {
	if tools.Exists() && !tools.IsArray() {
		c.Add("tools", "send a list of tools", "tools is not an array")
	}
	searches, loaded := false, false
	for path, tool := range codec.Each("tools", tools) {
		c.Unique(path, "tool", tool.Get("name").Str())
		c.tool(path, tool)
		deferred := tool.Get("defer_loading").Bool()
		c.marker(path, tool, choose(deferred, "a deferred tool", ""))
		searches = searches || strings.HasPrefix(tool.Get("type").Str(), "tool_search_")
		loaded = loaded || !deferred
	}
	if searches && !loaded {
		c.Add("tools", "leave defer_loading off the search tool", "every tool is deferred")
	}
}

func (c *checker) tool(path string, tool jsonx.Value) {
	isToolset := isBuiltin(tool) && !tool.Get("name").Exists()
	switch {
	case tool.Get("type").Str() == "function":
		c.Add(path+".type", "send name, description and input_schema, with no type", "the tool is in OpenAI's form")
		return
	case !isBuiltin(tool):
		c.Schemas.Check(&c.Findings, path+".input_schema", tool.Get("input_schema"), tool.Get("strict").Bool())
	}
	if !isToolset {
		c.Named(path, tool, "name", toolNameRule)
	}
	c.waits = c.waits || isToolset || isWait(tool)
	c.Request.Tools = append(c.Request.Tools, history.Tool{Name: tool.Get("name").Str(), Builtin: isBuiltin(tool), Raw: string(tool)})
}

func (c *checker) system(system jsonx.Value) {
	if system.Exists() && !system.IsString() && !system.IsArray() {
		c.Add("system", "send text", "system is not a string or an array")
	}
	for path, block := range codec.Each("system", system) {
		if block.Get("type").Str() != "text" {
			c.Add(path+".type", "send other content in a user message", "the system prompt takes only text blocks")
			continue
		}
		c.content(path, block, false)
		c.marker(path, block, "")
	}
}

func (c *checker) message(path string, v jsonx.Value, last bool) {
	content, others := v.Get("content"), v.Without("role", "content")
	m := wire.Message{Role: history.Role(v.Get("role").Str()), Raw: string(others)}
	isEmpty := content.Len() == 0 && strings.TrimSpace(content.Str()) == ""
	// Traits that are off may only be cautious, and the host may have turned some on.
	takesEffort := c.facts.Has(claude.EffortMessages) || c.Request.Model.Traits.ChangesEffort
	if m.Role == history.RoleSystem && others.Get("output_config").Len() > 0 {
		if c.facts.Known() && (!takesEffort || !c.platform.takesEffortMessages(c.facts)) {
			c.Add(path+".output_config", "set the effort at the top level", "this model takes no change of effort in a conversation here")
		}
		if isEmpty { // it may go anywhere
			c.Request.Messages = append(c.Request.Messages, m)
			return
		}
	}
	if !c.Message(path, m, !c.facts.Lacks(claude.SystemMessages)) {
		return
	}
	for key := range others.Members() {
		if m.Role != history.RoleSystem {
			c.Add(path+"."+key, "leave it out", "a message of role %s has no such field", m.Role)
		}
	}
	path += ".content"
	switch {
	case !content.IsString() && !content.IsArray():
		c.Add(path, "send text or a list of blocks", "content is missing or not a string or an array")
	case isEmpty && (!last || m.Role != history.RoleAssistant):
		c.Add(path, "remove the message", "the message is empty")
	case content.IsString():
		c.Block(path, wire.Block{Kind: history.KindText, Text: content.Str()}, claude.Part{})
		c.lastMarker = ""
	}
	// The model may have written blocks of only space between its words.
	spaced, clears := m.Role == history.RoleAssistant && claude.HasWords(content), clearsItself(others)
	for path, block := range codec.Each(path, content) {
		if typeName := c.needString(path, block, "type"); c.MayHold(path, typeName, roleOfType[typeName]) {
			faults := len(c.Findings)
			c.block(path, block, spaced, clears)
			c.place(path, block, faults)
			c.endsInSummary = last && typeName == "compaction"
		}
	}
}

// place checks what ties a block to the rest of its request, by asking what a compile
// would repair. Faults counts the findings before the block's own.
func (c *checker) place(path string, v jsonx.Value, faults int) {
	b := readyBlock(new(importer).block(path, v, c.Role()), c.Role())
	r := repairer{format: c.format}
	r.before.Prefix = codec.Prefix{Model: c.Request.Model, Tools: c.Request.Tools, Messages: c.Request.Messages}
	r.repair(b)
	c.Block(path, b, serverPart(typeOf(&b), v))
	if len(c.Findings) > faults || c.Partial { // one finding will do, and a thread may hold what the block needs
		return
	}
	for _, f := range r.faults {
		c.Add(path+f.Path, f.Remedy, "%s", f.Problem)
	}
}

// readyBlock returns as much of an imported block as a repairer reads.
func readyBlock(b history.Block, role history.Role) wire.Block {
	ready := wire.Block{Kind: b.Kind, Text: b.Text, ID: b.ID, Name: b.Name, Raw: b.Raw, Media: b.Media, IsError: b.IsError, Source: string(role)}
	for _, part := range b.Content {
		ready.Content = append(ready.Content, readyBlock(part, role))
	}
	return ready
}

// maxCallName bounds the name in a call, which need not be that of a tool.
const maxCallName = 200

// roleOfType has the one role that takes each type of block.
var roleOfType = map[string]history.Role{
	"tool_use":          history.RoleAssistant,
	"server_tool_use":   history.RoleAssistant,
	"thinking":          history.RoleAssistant,
	"redacted_thinking": history.RoleAssistant,
	"tool_result":       history.RoleUser,
	"image":             history.RoleUser,
	"document":          history.RoleUser,
	"tool_addition":     history.RoleSystem,
	"tool_removal":      history.RoleSystem,
}

// block checks a block by itself. Clears says that its message clears itself.
func (c *checker) block(path string, v jsonx.Value, spaced, clears bool) {
	typeName, unmarkable := v.Get("type").Str(), choose(clears, "a message that clears itself", "")
	if clears && typeName != "text" {
		c.Add(path, "send it in a system message of its own", "a message that clears itself takes only text")
	}
	switch typeName {
	case "thinking", "redacted_thinking":
		unmarkable = "thinking"
		if !isSigned(v) {
			c.Add(path, "send it back exactly as it came, or leave it out", "the thinking has no signature")
		}
		if typeName == "thinking" {
			c.needString(path, v, "thinking")
		}
	case "tool_use":
		c.Named(path, v, "id", callIDRule)
		if name := v.Get("name").Str(); name == "" || utf8.RuneCountInString(name) > maxCallName {
			c.Add(path+".name", "send the tool's name", "the name is missing, empty or has over %d characters", maxCallName)
		}
		c.Input(path, v)
	case "tool_result":
		c.result(path, v)
	case "tool_addition", "tool_removal":
		how := c.needString(path+".tool", v.Get("tool"), "type")
		if c.platform == bedrock || c.platform == vertex && how == "tool_definition" {
			c.Add(path+".tool", "change the top-level tools", "%s does not take this change of tools", c.platform)
		}
		if how == "tool_definition" {
			c.tool(path+".tool.definition", v.Get("tool", "definition"))
		}
	case "fallback", "mcp_tool_listing":
		unmarkable = "a block of type " + typeName
	default:
		c.content(path, v, spaced)
	}
	c.marker(path, v, unmarkable)
}

func (c *checker) result(path string, v jsonx.Value) {
	c.Named(path, v, "tool_use_id", callIDRule)
	switch status, content := v.Get("status"), v.Get("content"); {
	case status.Exists() && v.Get("is_error").Exists():
		c.Add(path+".status", "send only one of them", "status cannot go with is_error")
	case status.Str() == "running" && !c.waits:
		c.Add(path+".status", "declare the wait tool from the first request on", "a running result needs the wait tool")
	case content.Exists() && !content.IsString() && !content.IsArray():
		c.Add(path+".content", "send JSON as its text", "content is not a string or an array")
	case v.Get("is_error").Bool() && content.Len() == 0 && content.Str() == "":
		c.Add(path+".content", "say what went wrong", "an error result is empty")
	}
	for path, block := range codec.Each(path+".content", v.Get("content")) {
		if typeName := c.needString(path, block, "type"); typeName == "tool_result" || roleOfType[typeName] == history.RoleAssistant {
			c.Add(path, "send text, images or documents", "a result cannot hold a block of type %s", typeName)
		}
		c.content(path, block, false)
		c.marker(path, block, "")
	}
}

// content checks a block that may also stand inside a result.
func (c *checker) content(path string, v jsonx.Value, spaced bool) {
	switch v.Get("type").Str() {
	case "text":
		c.Text(path+".text", v.Get("text"), spaced)
		for path, citation := range codec.Each(path+".citations", v.Get("citations")) {
			c.marker(path, citation, "a citation")
		}
	case "image":
		rule := c.imageRule(c.platform.isCloud())
		if !c.facts.Known() {
			rule.MaxCount = maxImages
		}
		c.Media(path+".source", "image", c.source(path+".source", v.Get("source"), rule.Types), rule)
	case "document":
		c.source(path+".source", v.Get("source"), []string{"application/pdf"})
	case "image_url", "input_text", "input_image", "output_text":
		c.Add(path+".type", "send a block of type text or image", "the block is in OpenAI's form")
	}
}

// sourceField has the member that each type of source needs, other than base64.
var sourceField = map[string]string{"url": "url", "file": "file_id", "text": "data"}

// source checks the source of media of the given types, and returns any data in base64.
func (c *checker) source(path string, source jsonx.Value, types []string) (data string) {
	switch typeName := c.needString(path, source, "type"); {
	case c.platform.isCloud() && (typeName == "url" || typeName == "file"):
		c.Add(path+".type", "send the data in base64", "%s takes no source of type %s", c.platform, typeName)
	case sourceField[typeName] != "":
		c.needString(path, source, sourceField[typeName])
	case typeName == "base64":
		mime := source.Get("media_type").Str()
		if !slices.Contains(types, mime) {
			c.Add(path+".media_type", "send one of "+strings.Join(types, ", "), "the media type %q is not taken here", mime)
		}
		if data = source.Get("data").Str(); !codec.IsBase64(data) {
			c.Add(path+".data", "send standard base64, with no data: prefix", "the data is missing, empty or not base64")
		}
		c.CheckMedia(path, mime, data, true)
	}
	return data
}
