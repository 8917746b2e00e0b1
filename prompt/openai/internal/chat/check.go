package chat

import (
	"slices"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/openai/internal/shared"
	"github.com/stet/stet/prompt/wire"
)

type checker struct {
	*shared.Checker
	thinks   bool   // whether the body has the model think
	previous string // the role of the last message
	last     jsonx.Value
	lastPath string
	// unsigned holds the paths of the calls since the last user message that lack Gemini's signature.
	unsigned []string
}

// Check implements [wire.Checker].
func (f format) Check(body []byte, model wire.Model) ([]wire.Finding, error) {
	base, err := shared.NewChecker(body, model, f)
	if err != nil {
		return nil, err
	}
	c := checker{Checker: base, thinks: base.Thinks(base.Body)}
	c.checkTools()
	if c.Body.Get("system").Exists() {
		c.Add("system", "send it as the first message", "the body cannot have this member")
	}
	messages := c.Body.Get("messages")
	if !messages.Exists() || messages.IsArray() && messages.Index(0) == "" {
		c.Add("messages", "send at least one message", "it is missing or empty")
	}
	c.Objects(messages, "messages", c.message)
	cacheread.CheckPairs(&c.Findings, format{c.Profile}, c.Body)
	for _, path := range c.unsigned {
		c.Add(path, "send the call's own extra_content back", "Gemini needs its thought_signature within a turn")
	}
	if c.PrefixFlag && c.previous == "assistant" && !c.last.Get("prefix").Bool() {
		c.Add(c.lastPath, `end with a user message, or set "prefix":true`, "the last message is the assistant's")
	}
	return c.CheckSettings(), nil
}

func (c *checker) checkTools() {
	tools := c.Body.Get("tools")
	switch n := tools.Len(); {
	case n == 0 && tools.IsArray() && c.OpenAI:
		c.Add("tools", "leave it out", "the list is empty")
	case c.Model.Traits.MaxTools > 0 && n > c.Model.Traits.MaxTools:
		c.Add("tools", "offer fewer tools", "there are %d; the limit is %d", n, c.Model.Traits.MaxTools)
	case n > 0 && c.ToolsNeedResponses():
		c.Add("tools", "use the Responses format", "%s takes no tools in this format", c.Model.ID)
	}
	c.Objects(tools, "tools", func(tool jsonx.Value, path string) {
		c.Tools[""] = true
		c.Marker(tool, path, "a tool")
		switch kind := tool.Get("type").Str(); {
		case kind == "custom":
			c.Tools[c.Name(tool.Get("custom"), path+".custom")] = true
		case kind == "function" || kind == "" && tool.Get("function").Exists() && !c.OpenAI:
			c.Function(tool.Get("function"), path+".function")
		case kind == "" || c.OpenAI:
			c.Add(path+".type", `use "function" or "custom"`, "it is missing or unknown")
		}
	})
	c.Objects(c.Body.Get("functions"), "functions", c.Function)
}

func (c *checker) message(m jsonx.Value, path string) {
	role := m.Get("role").Str()
	c.Marker(m, path, "a whole message")
	if c.PrefixFlag && c.last.Get("prefix").Bool() {
		c.Add(c.lastPath+".prefix", "leave it out", "only the last message can be a prefix")
	}
	if role != "tool" {
		c.members(m, path)
	}
	if role == "user" && c.previous == "tool" && c.Model.Traits.AfterResults == wire.TextAfterReply {
		c.Add(path+".role", "put a reply before it, or add the text to the last result", "a user message cannot follow a tool's")
	}
	switch content := m.Get("content"); role {
	case "system", "developer":
		c.Content(content, path+".content", "text")
		c.system(role, path)
	case "user":
		c.unsigned = nil
		c.Content(content, path+".content", "text", "image_url", "input_audio", "file")
	case "assistant":
		c.reply(m, path)
	case "tool":
		parts := []string{"text"}
		if slices.ContainsFunc(c.Model.Traits.Media, func(rule wire.MediaRule) bool { return rule.InResults }) {
			parts = append(parts, "image_url")
		}
		c.Content(content, path+".content", parts...)
		c.CallID(m, path, "tool_call_id")
	case "function":
		c.Name(m, path)
	default:
		c.Add(path+".role", `use "system", "developer", "user", "assistant" or "tool"`, "it is missing or unknown")
	}
	c.previous = role
	c.last = m
	c.lastPath = path
}

func (c *checker) members(m jsonx.Value, path string) {
	if _, changed := shared.ParticipantName(m.Get("name")); changed && c.OpenAI {
		c.Add(path+".name", "use letters, digits, underscores and hyphens", `it has a space or one of < | \ / >`)
	}
	for _, key := range c.RefusedInMessages {
		if m.Get(key).Exists() {
			c.Add(path+"."+key, "leave it out", "%s does not take it", c.Server.Name)
		}
	}
}

func (c *checker) system(role, path string) {
	const remedy = "send the text in a user message"
	switch {
	case c.OpenAI && c.GPT.Has(gpt.NoSystem):
		c.Add(path+".role", remedy, "%s takes no %s message", c.Model.ID, role)
	case role == "developer" && c.NoDeveloper:
		c.Add(path+".role", `use "system"`, "the server has no developer role")
	case c.NoSystemAfter && (c.previous == "assistant" || c.previous == "tool"):
		c.Add(path+".role", remedy, "a system message cannot follow one of role %s", c.previous)
	case c.previous != "" && c.TakesSystemFirstOnly():
		c.Add(path+".role", remedy, "some chat templates take a system message only first")
	}
}

func (c *checker) reply(m jsonx.Value, path string) {
	content, calls := m.Get("content"), m.Get("tool_calls")
	switch {
	case content.Exists():
		c.Content(content, path+".content", "text", "refusal")
	case shared.Hollow(calls) && shared.Hollow(m.Get("function_call")) && shared.Hollow(m.Get("audio")):
		c.Add(path+".content", "add content, or leave the message out", "the message has neither content nor calls")
	}
	if calls.IsArray() && calls.Index(0) == "" && !c.EmptyLists {
		c.Add(path+".tool_calls", "leave it out", "the list is empty")
	}
	if !shared.Hollow(calls) {
		c.calls(m, calls, path)
	}
	c.Objects(calls, path+".tool_calls", func(call jsonx.Value, path string) {
		c.CallID(call, path, "id")
		c.Marker(call, path, "a call")
		kind := call.Get("type").Str()
		wrapper, payload := membersOf(kind == "custom")
		if kind != wrapper && c.OpenAI {
			c.Add(path+".type", `use "function" or "custom"`, "it is missing or unknown")
		}
		c.Name(call.Get(wrapper), path+"."+wrapper)
		args, ok := c.Str(call.Get(wrapper), path+"."+wrapper, payload)
		if ok && wrapper == "function" && c.ParsesArguments {
			if _, err := jsonx.Parse(args); err != nil {
				c.Add(path+".function.arguments", "send a JSON object as text", "the server cannot parse it: %v", err)
			}
		}
	})
}

// calls checks what servers require of a message that has calls.
func (c *checker) calls(m, calls jsonx.Value, path string) {
	if n, limit := calls.Len(), c.Model.Traits.MaxCalls; limit > 0 && n > limit {
		c.Add(path+".tool_calls", "split the message, and put each part before its results", "there are %d; the limit is %d", n, limit)
	}
	needsReasoning := c.NeedsReasoning && c.thinks && (c.Tools[""] || !c.AllReasoning)
	if needsReasoning && !m.Get("reasoning_content").IsString() {
		c.Add(path+".reasoning_content", `send the reply's own, or ""`, "%s needs it beside calls while it thinks", c.Model.ID)
	}
	first := calls.Index(0)
	if c.SignsCalls && !isSigned(first.Get("id").Str(), string(first), string(m.Without("tool_calls", "content"))) {
		c.unsigned = append(c.unsigned, path+".tool_calls[0]")
	}
}
