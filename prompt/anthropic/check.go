package anthropic

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

type checker struct {
	codec.Findings
	format
	model   wire.Model
	schemas claude.Schemas
	markers claude.Markers
	outline claude.Outline
	// declared has the name of every tool, and unlisted says that there are more.
	declared map[string]bool
	unlisted bool
	// waits says that the wait tool is declared.
	waits bool
	// lastMarker is the marker of the last block that could have one.
	lastMarker jsonx.Value
	images     []image
	earlier    earlier
	// endsInSummary says that the last block is a compaction, from which the model goes on.
	endsInSummary bool
	// resumes says that a token continues the last message, whatever that ends in.
	resumes bool
	// efforts has the level of each change of effort.
	efforts []string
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
	c := checker{format: own, model: model, schemas: own.facts.Schemas(), declared: map[string]bool{}}
	c.earlier = earlier{types: map[string]bool{}, citable: map[string]bool{}}
	c.platform = own.platformFor(settings, model.ID)
	c.version = cmp.Or(settings.Get("anthropic_version").Str(), own.version)
	if limit := c.platform.maxBodyBytes(); len(body) > limit {
		c.Add("messages", "send less media, or upload it as files", "the body has %d bytes; the limit is %d", len(body), limit)
	}
	c.resumes = settings.Get(resumption, "token").Str() != ""
	c.tools(request.Get("tools"))
	if format := settings.Get("output_config", "format"); format.Exists() {
		c.schemas.CheckOutput(&c.Findings, "output_config.format.schema", format.Get("schema"))
	}
	c.system(request.Get("system"))
	onThread := continuesThread(settings.Get("thread"))
	c.unlisted = c.unlisted || onThread
	c.messages(request.Get("messages"))
	c.imageLimits()
	cacheread.CheckPairs(&c.Findings, own, request)
	if !onThread { // or the first message may answer calls that the server holds
		c.outline.CheckServerCalls(&c.Findings)
	}
	c.outline.CheckSystem(&c.Findings)
	// A credit token lets any model continue the reply that was refused.
	continues := model.Traits.Prefill || !c.facts.Known() || settings.Get("fallback_credit_token").Exists()
	if !c.resumes {
		c.outline.CheckEnds(&c.Findings, continues || c.endsInSummary || settings.Get("compaction").Exists())
	}
	c.settings(settings)
	return c.Findings, nil
}

// continuesThread reports whether the server holds the system prompt, the tools and the earlier messages.
func continuesThread(thread jsonx.Value) bool { return thread.Get("type").Str() == "continue" }

// needString reports a member of v that is not a string, or else returns it.
func (c *checker) needString(path string, v jsonx.Value, key string) (string, bool) {
	member := v.Get(key)
	if !member.IsString() {
		c.Add(strings.TrimPrefix(path+"."+key, "."), "send a string", "%s is missing or not a string", key)
	}
	return member.Str(), member.IsString()
}

func (c *checker) settings(body jsonx.Value) {
	if !c.platform.isCloud() {
		c.needString("", body, "model")
	}
	for _, key := range []string{"model", "stream"} {
		if c.platform == bedrock && body.Get(key).Exists() {
			c.Add(key, "leave it out; the path tells it", "Bedrock does not take this field")
		}
	}
	if _, err := strconv.Atoi(string(body.Get("max_tokens"))); err != nil {
		c.Add("max_tokens", "send the most tokens that the reply may have", "max_tokens is missing or not a whole number")
		body = body.Without("max_tokens")
	}
	s := &claude.Settings{Model: c.facts, Layout: &layout}
	s.Body = body
	c.review(s, use{
		id:       c.model.ID,
		stream:   body.Get("stream").Bool(),
		hasTools: len(c.declared) > 0 || c.unlisted,
		offers:   func(name string) bool { return c.declared[name] || c.unlisted },
		turn:     claude.Turn{Bare: c.outline.Bare(), Efforts: c.efforts},
	})
	c.Findings = append(c.Findings, s.Findings()...)

	switch automatic := s.Get("cache_control"); {
	case !automatic.Exists():
	case c.lastMarker.Exists() && claude.TTL(c.lastMarker) != claude.TTL(automatic):
		c.Add("cache_control.ttl", "give both the same lifetime", "the lifetime differs from that of the last block's marker")
	default:
		c.marker("", body, "")
	}
}

// marker checks the cache marker of v, if it has one. A refusal names what v is,
// if it cannot have one.
func (c *checker) marker(path string, v jsonx.Value, refusal string) {
	marker := v.Get("cache_control")
	if refusal == "" {
		c.lastMarker = marker
	}
	if !marker.Exists() {
		return
	}
	path = strings.TrimPrefix(path+".cache_control", ".")
	if refusal != "" {
		c.Add(path, "move the marker to the block before", "%s cannot have a cache marker", refusal)
	}
	if marker.Get("type").Str() != "ephemeral" {
		c.Add(path+".type", `send "ephemeral"`, "the marker is not of a known type")
	}
	c.markers.Check(&c.Findings, path, marker.Get("ttl").Str())
}

func (c *checker) tools(tools jsonx.Value) {
	if tools.Exists() && !tools.IsArray() {
		c.Add("tools", "send a list of tools", "tools is not an array")
	}
	searches, loaded := false, false
	for i, tool := range tools.Items() {
		path := codec.Index("tools", i)
		if name := tool.Get("name").Str(); c.declared[name] {
			c.Add(path+".name", "rename or remove one", "the tool name %q is used twice", name)
		}
		c.tool(path, tool)
		deferred := tool.Get("defer_loading").Bool()
		c.marker(path, tool, choose(deferred, "a deferred tool", ""))
		searches = searches || strings.HasPrefix(tool.Get("type").Str(), "tool_search_")
		loaded = loaded || !deferred
		c.waits = c.waits || isWait(tool)
	}
	if searches && !loaded {
		c.Add("tools", "leave defer_loading off the search tool", "every tool is deferred")
	}
}

func (c *checker) tool(path string, tool jsonx.Value) {
	switch {
	case tool.Get("type").Str() == "function":
		c.Add(path+".type", "send name, description and input_schema, with no type", "the tool is in OpenAI's form")
		return
	case isBuiltin(tool) && !tool.Get("name").Exists():
		c.unlisted = true // a toolset
		return
	case !isBuiltin(tool):
		c.schemas.Check(&c.Findings, path+".input_schema", tool.Get("input_schema"), tool.Get("strict").Bool())
	}
	if name, ok := c.needString(path, tool, "name"); ok {
		c.declared[name] = true
		if !toolNameRule.Allows(name) {
			c.Add(path+".name", "use 1 to 128 letters, digits, underscores and hyphens", "the tool name %q is not valid", name)
		}
	}
}

func (c *checker) system(system jsonx.Value) {
	if system.Exists() && !system.IsString() && !system.IsArray() {
		c.Add("system", "send text", "system is not a string or an array")
	}
	for i, block := range system.Items() {
		path := codec.Index("system", i)
		if block.Get("type").Str() != "text" {
			c.Add(path+".type", "send other content in a user message", "the system prompt takes only text blocks")
			continue
		}
		c.text(path, block, false)
		c.marker(path, block, "")
	}
}

func (c *checker) messages(messages jsonx.Value) {
	count := messages.Len()
	if !messages.IsArray() || count == 0 {
		c.Add("messages", "send at least one user message", "messages is missing, empty or not an array")
	}
	for i, m := range messages.Items() {
		c.message(codec.Index("messages", i), m, i == count-1)
	}
}

func (c *checker) message(path string, m jsonx.Value, last bool) {
	entry := claude.Entry{Path: path, Role: history.Role(m.Get("role").Str())}
	switch entry.Role {
	case history.RoleSystem:
		if effortOnly := c.systemMessage(path, m); effortOnly {
			return // it may go anywhere
		}
	case history.RoleUser, history.RoleAssistant:
		for key := range m.Members() {
			if key != "role" && key != "content" {
				c.Add(path+"."+key, "leave it out", "a message of role %s has no such field", entry.Role)
			}
		}
	default:
		c.Add(path+".role", "use user or assistant; tool results go in a user message", "the role is missing or unknown")
		return
	}

	content, prefill := m.Get("content"), last && entry.Role == history.RoleAssistant
	path += ".content"
	ending := content.Str()
	switch {
	case !content.IsString() && !content.IsArray():
		c.Add(path, "send text or a list of blocks", "content is missing or not a string or an array")
	case strings.TrimSpace(ending) == "" && content.Len() == 0 && !prefill:
		c.Add(path, "remove the message", "the message is empty")
	case content.IsString():
		entry.Parts = []claude.Part{{Path: path}}
		c.lastMarker = ""
	}
	at := place{role: entry.Role, clears: clearsItself(m), spaced: entry.Role == history.RoleAssistant && hasWords(content)}
	for i, block := range content.Items() {
		entry.Parts = append(entry.Parts, c.block(codec.Index(path, i), block, at))
		ending = block.Get("text").Str()
		c.endsInSummary = last && block.Get("type").Str() == "compaction"
	}
	if prefill && !c.resumes && strings.TrimRight(ending, " \t\r\n") != ending {
		c.Add(path, "trim it", "the trailing assistant message ends in whitespace")
	}
	c.outline.Add(entry, true)
}

func hasWords(content jsonx.Value) bool {
	for _, block := range content.Items() {
		if strings.TrimSpace(block.Get("text").Str()) != "" {
			return true
		}
	}
	return false
}

// systemMessage checks that the model takes m, and reports whether m only changes effort.
func (c *checker) systemMessage(path string, m jsonx.Value) (effortOnly bool) {
	content := m.Get("content")
	effort := m.Get("output_config").Len() > 0
	effortOnly = effort && content.Len() == 0 && content.Str() == ""
	if level := m.Get("output_config", "effort").Str(); level != "" {
		c.efforts = append(c.efforts, level)
	}
	if !c.facts.Known() {
		return effortOnly
	}
	// Traits that are off may only be cautious, and the host may have turned some on.
	takesEffort := c.facts.Has(claude.EffortMessages) || c.model.Traits.ChangesEffort
	if effort && (!takesEffort || !c.platform.takesEffortMessages(c.facts)) {
		c.Add(path+".output_config", "set the effort at the top level", "this model takes no change of effort in a conversation here")
	}
	if !effortOnly && !c.facts.Has(claude.SystemMessages) && c.model.Traits.SystemMessages == wire.Nowhere {
		c.Add(path+".role", "use the top-level system field, or a user message", "this model takes no system message in a conversation")
	}
	return effortOnly
}
