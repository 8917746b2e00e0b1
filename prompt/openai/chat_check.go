package openai

import (
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

type chatChecker struct {
	*checker
	previous string // the role of the last message
	last     jsonx.Value
	lastPath string
	// unsigned holds the paths of the calls since the last user message that lack Gemini's signature.
	unsigned []string
}

// Check implements [wire.Checker].
func (f chat) Check(body []byte, model wire.Model) ([]wire.Finding, error) {
	base, err := newChecker(body, model, f)
	if err != nil {
		return nil, err
	}
	c := chatChecker{checker: base}
	c.checkTools()
	if c.body.Get("system").Exists() {
		c.Add("system", "send it as the first message", "the body cannot have this member")
	}
	messages := c.body.Get("messages")
	if !messages.Exists() || messages.IsArray() && messages.Index(0) == "" {
		c.Add("messages", "send at least one message", "it is missing or empty")
	}
	c.objects(messages, "messages", c.message)
	cacheread.CheckPairs(&c.Findings, chat{c.profile}, c.body)
	for _, path := range c.unsigned {
		c.Add(path, "send the call's own extra_content back", "Gemini needs its thought_signature within a turn")
	}
	if c.PrefixFlag && c.previous == "assistant" && !c.last.Get("prefix").Bool() {
		c.Add(c.lastPath, `end with a user message, or set "prefix":true`, "the last message is the assistant's")
	}
	return c.checkSettings(), nil
}

func (c *chatChecker) checkTools() {
	tools := c.body.Get("tools")
	switch n := tools.Len(); {
	case n == 0 && tools.IsArray() && c.OpenAI:
		c.Add("tools", "leave it out", "the list is empty")
	case c.model.Traits.MaxTools > 0 && n > c.model.Traits.MaxTools:
		c.Add("tools", "offer fewer tools", "there are %d; the limit is %d", n, c.model.Traits.MaxTools)
	case n > 0 && c.toolsNeedResponses():
		c.Add("tools", "use the Responses format", "%s takes no tools in this format", c.model.ID)
	}
	c.objects(tools, "tools", func(tool jsonx.Value, path string) {
		c.tools[""] = true
		c.marker(tool, path, "a tool")
		switch kind := tool.Get("type").Str(); {
		case kind == "custom":
			c.tools[c.name(tool.Get("custom"), path+".custom")] = true
		case kind == "function" || kind == "" && tool.Get("function").Exists() && !c.OpenAI:
			c.function(tool.Get("function"), path+".function")
		case kind == "" || c.OpenAI:
			c.Add(path+".type", `use "function" or "custom"`, "it is missing or unknown")
		}
	})
	c.objects(c.body.Get("functions"), "functions", c.function)
}

func (c *chatChecker) message(m jsonx.Value, path string) {
	role := m.Get("role").Str()
	c.marker(m, path, "a whole message")
	if c.PrefixFlag && c.last.Get("prefix").Bool() {
		c.Add(c.lastPath+".prefix", "leave it out", "only the last message can be a prefix")
	}
	if role != "tool" {
		c.members(m, path)
	}
	if role == "user" && c.previous == "tool" && c.model.Traits.AfterResults == wire.TextAfterReply {
		c.Add(path+".role", "put a reply before it, or add the text to the last result", "a user message cannot follow a tool's")
	}
	switch content := m.Get("content"); role {
	case "system", "developer":
		c.content(content, path+".content", "text")
		c.system(role, path)
	case "user":
		c.unsigned = nil
		c.content(content, path+".content", "text", "image_url", "input_audio", "file")
	case "assistant":
		c.reply(m, path)
	case "tool":
		c.content(content, path+".content", "text")
		c.callID(m, path, "tool_call_id")
	case "function":
		c.name(m, path)
	default:
		c.Add(path+".role", `use "system", "developer", "user", "assistant" or "tool"`, "it is missing or unknown")
	}
	c.previous = role
	c.last = m
	c.lastPath = path
}

func (c *chatChecker) members(m jsonx.Value, path string) {
	if _, changed := participantName(m.Get("name")); changed && c.OpenAI {
		c.Add(path+".name", "use letters, digits, underscores and hyphens", `it has a space or one of < | \ / >`)
	}
	for _, key := range c.RefusedInMessages {
		if m.Get(key).Exists() {
			c.Add(path+"."+key, "leave it out", "%s does not take it", c.Server.Name)
		}
	}
}

func (c *chatChecker) system(role, path string) {
	const remedy = "send the text in a user message"
	switch {
	case c.OpenAI && c.GPT.Has(gpt.NoSystem):
		c.Add(path+".role", remedy, "%s takes no %s message", c.model.ID, role)
	case role == "developer" && c.NoDeveloper:
		c.Add(path+".role", `use "system"`, "the server has no developer role")
	case c.NoSystemAfter && (c.previous == "assistant" || c.previous == "tool"):
		c.Add(path+".role", remedy, "a system message cannot follow one of role %s", c.previous)
	case c.previous != "" && c.takesSystemFirstOnly():
		c.Add(path+".role", remedy, "some chat templates take a system message only first")
	}
}

func (c *chatChecker) reply(m jsonx.Value, path string) {
	content, calls := m.Get("content"), m.Get("tool_calls")
	switch {
	case content.Exists():
		c.content(content, path+".content", "text", "refusal")
	case hollow(calls) && hollow(m.Get("function_call")) && hollow(m.Get("audio")):
		c.Add(path+".content", "add content, or leave the message out", "the message has neither content nor calls")
	}
	if calls.IsArray() && calls.Index(0) == "" {
		c.Add(path+".tool_calls", "leave it out", "the list is empty")
	}
	if !hollow(calls) {
		c.calls(m, calls, path)
	}
	c.objects(calls, path+".tool_calls", func(call jsonx.Value, path string) {
		c.callID(call, path, "id")
		c.marker(call, path, "a call")
		wrapper, payload := "function", "arguments"
		if kind := call.Get("type"); kind == `"custom"` {
			wrapper = "custom"
			payload = "input"
		} else if kind != `"function"` && c.OpenAI {
			c.Add(path+".type", `use "function" or "custom"`, "it is missing or unknown")
		}
		c.name(call.Get(wrapper), path+"."+wrapper)
		args, ok := c.str(call.Get(wrapper), path+"."+wrapper, payload)
		if ok && wrapper == "function" && c.ParsesArguments {
			if _, err := jsonx.Parse(args); err != nil {
				c.Add(path+".function.arguments", "send a JSON object as text", "the server cannot parse it: %v", err)
			}
		}
	})
}

// calls checks what servers require of a message that has calls.
func (c *chatChecker) calls(m, calls jsonx.Value, path string) {
	if n, limit := calls.Len(), c.model.Traits.MaxCalls; limit > 0 && n > limit {
		c.Add(path+".tool_calls", "split the message, and put each part before its results", "there are %d; the limit is %d", n, limit)
	}
	needsReasoning := c.NeedsReasoning && c.thinks(c.body) && (c.tools[""] || !c.AllReasoning)
	if needsReasoning && !m.Get("reasoning_content").IsString() {
		c.Add(path+".reasoning_content", `send the reply's own, or ""`, "%s needs it beside calls while it thinks", c.model.ID)
	}
	first := calls.Index(0)
	if c.SignsCalls && !isSigned(first.Get("id").Str(), string(first), string(m.Without("tool_calls", "content"))) {
		c.unsigned = append(c.unsigned, path+".tool_calls[0]")
	}
}
