package bedrock

import (
	"fmt"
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
	markers claude.Markers
	outline claude.Outline
	// declared has the names of the tools, and documents those of the documents.
	declared, documents map[string]bool
	counts              map[string]int // of each kind of block
	// answering says that the user's turn so far holds a result.
	answering bool
}

func (format) Check(body []byte, model wire.Model) ([]wire.Finding, error) {
	request, err := codec.Parse(body)
	if err != nil {
		return nil, fmt.Errorf("bedrock: request: %w", err)
	}
	if model.ID == "" {
		model = Model(request.Get("modelId").Str())
	} else if _, ours := model.Format.(format); !ours {
		model = Model(model.ID)
	}
	c := checker{
		format: model.Format.(format), model: model,
		declared: map[string]bool{}, documents: map[string]bool{}, counts: map[string]int{},
	}
	schemas := c.schemas()
	c.tools(request.Get("toolConfig"), &schemas)
	c.output(request, &schemas)
	c.system(request.Get("system"))
	c.messages(request.Get("messages"), request.Get("promptVariables").Exists())
	if c.counts["toolUse"]+c.counts["toolResult"] > 0 && !request.Get("toolConfig").Exists() {
		c.Add("toolConfig", "declare the tools, even if none should be called", "the messages hold tool blocks but there is no toolConfig")
	}
	cacheread.CheckPairs(&c.Findings, c.format, request)
	c.outline.CheckServerCalls(&c.Findings)
	c.outline.CheckSystem(&c.Findings)
	c.outline.CheckEnds(&c.Findings, model.Traits.Prefill || !c.facts.Known())

	s := c.newSettings(request)
	s.Body = request.Without("messages", "system")
	c.review(s, len(c.declared) > 0, c.outline.Bare(), func(name string) bool { return c.declared[name] })
	return append(c.Findings, s.Findings()...), nil
}

// known reports whether the model is one whose rules are known.
func (c *checker) known() bool { return c.facts.Known() || c.prefix != "" }

// each calls check for every element of a list of unions, other than cache points.
func (c *checker) each(path string, list jsonx.Value, check func(path, kind string, v jsonx.Value)) {
	if !list.IsArray() {
		c.Add(path, "send a list", "it is missing or not an array")
	}
	var previous jsonx.Value
	for i, union := range list.Items() {
		at := codec.Index(path, i)
		switch kind, v := member(union); {
		case kind == "" || union.Len() != 1:
			c.Add(at, `send one member, as in {"text":"..."}`, "the element does not have exactly one member")
		case kind == "cachePoint":
			c.cachePoint(at+".cachePoint", v, previous)
		default:
			check(at+"."+kind, kind, v)
		}
		previous = union
	}
}

func (c *checker) cachePoint(path string, point, previous jsonx.Value) {
	const earlier = "move it before that block"
	switch kind, v := member(previous); {
	case c.known() && c.model.Cache.Markers == 0:
		c.Add(path, "leave it out", "this model takes no cache points")
	case c.nova && strings.HasPrefix(path, "toolConfig"):
		c.Add(path, "put it in the system prompt", "Nova takes no cache point among tools")
	case kind == "reasoningContent":
		c.Add(path, earlier, "a cache point follows reasoning")
	case kind == "document" && v.Get("format").Str() != "pdf":
		c.Add(path, earlier, "a cache point follows a document that is not a PDF")
	}
	if point.Get("type").Str() != "default" {
		c.Add(path+".type", `send "default"`, "the cache point is not of a known type")
	}
	c.markers.Check(&c.Findings, path, point.Get("ttl").Str())
}

// name checks a call id or a tool name, and returns it.
func (c *checker) name(path string, v jsonx.Value, key string) string {
	name, rule := v.Get(key).Str(), nameRule
	if key == "toolUseId" && c.vendor != vendorClaude && !c.nova {
		rule = wideIDRule
	}
	if !rule.Allows(name) {
		c.Add(path+"."+key, "use 1 to 64 letters, digits, underscores and hyphens", "%s is missing or not valid: %q", key, name)
	}
	return name
}

func (c *checker) tools(config jsonx.Value, schemas *claude.Schemas) {
	if !config.Exists() {
		return
	}
	if tools := config.Get("tools"); tools.IsArray() && tools.Len() == 0 {
		c.Add("toolConfig.tools", "leave toolConfig out", "the list of tools is empty")
	}
	c.each("toolConfig.tools", config.Get("tools"), func(path, kind string, v jsonx.Value) {
		name := c.name(path, v, "name")
		if c.declared[name] {
			c.Add(path+".name", "rename or remove one", "the tool name %q is used twice", name)
		}
		c.declared[name] = true
		if kind != "toolSpec" {
			return
		}
		if v.Get("description") == `""` {
			c.Add(path+".description", "leave it out", "the description is empty")
		}
		schemas.Check(&c.Findings, path+".inputSchema.json", v.Get("inputSchema", "json"), v.Get("strict").Bool() && c.vendor != "")
	})
}

func (c *checker) system(system jsonx.Value) {
	if !system.Exists() {
		return
	}
	c.each("system", system, func(path, kind string, v jsonx.Value) {
		if kind == "text" {
			c.text(path, v, false)
		} else if _, limited := roleOfKind[kind]; limited {
			c.Add(path, "send it in a message", "the system prompt takes only text")
		}
	})
}

func (c *checker) messages(messages jsonx.Value, managedPrompt bool) {
	count := messages.Len()
	if (!messages.IsArray() || count == 0) && !managedPrompt {
		c.Add("messages", "send at least one user message", "messages is missing, empty or not an array")
	}
	for i, m := range messages.Items() {
		path := codec.Index("messages", i)
		entry := claude.Entry{Path: path, Role: history.Role(m.Get("role").Str())}
		switch entry.Role {
		case history.RoleUser:
		case history.RoleAssistant:
			if i == 0 && c.known() && !c.model.Traits.AnyFirst {
				c.Add(path+".role", "open with a user message", "the conversation opens with the assistant")
			}
		case history.RoleSystem:
			if c.known() && !c.facts.Has(claude.SystemMessages) && c.model.Traits.SystemMessages == wire.Nowhere {
				c.Add(path+".role", "use the top-level system field, or a user message",
					"this model takes no system message in a conversation")
			}
		default:
			c.Add(path+".role", "use user or assistant; tool results go in a user message", "the role is missing or unknown")
			continue
		}
		c.content(path+".content", m.Get("content"), &entry, i == count-1)
		// Neighbours of one role are taken, but results may not be spread over them.
		c.outline.Add(entry, entry.Role != history.RoleUser)
	}
}
