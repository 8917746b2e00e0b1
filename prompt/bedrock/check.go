package bedrock

import (
	"fmt"
	"slices"
	"strings"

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
	// hasToolBlocks says that some message holds a call or a result.
	hasToolBlocks bool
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
	own := model.Format.(format)
	c := checker{Checker: claude.NewChecker(&model, own.schemas()), format: own}
	c.tools(request.Get("toolConfig"))
	if request.Get("outputConfig", "textFormat").Exists() && c.vendor == vendorClaude {
		c.Schemas.CheckOutput(&c.Findings, "outputConfig.textFormat.structure.jsonSchema.schema", outputSchema(request))
	}
	c.system(request.Get("system"))
	if !request.Get("promptVariables").Exists() { // or the provider holds the prompt
		c.Messages(request.Get("messages"))
	}
	for path, m := range codec.Each("messages", request.Get("messages")) {
		c.message(path, m)
	}
	if c.hasToolBlocks && !request.Get("toolConfig").Exists() {
		c.Add("toolConfig", "declare the tools, even if none should be called", "the messages hold tool blocks but there is no toolConfig")
	}
	cacheread.CheckPairs(&c.Findings, own, request)
	c.End(model.Traits.Prefill || !c.facts.Known(), c.vendor == vendorClaude)

	s := c.newSettings(request)
	s.Body = request.Without("messages", "system")
	c.review(s, &c.Request)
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
	for at, union := range codec.Each(path, list) {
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
	case c.known() && c.Request.Model.Cache.Markers == 0:
		c.Add(path, "leave it out", "this model takes no cache points")
	case c.nova && strings.HasPrefix(path, "toolConfig"):
		c.Add(path, "put it in the system prompt", "Nova takes no cache point among tools")
	case kind == "reasoningContent":
		c.Add(path, earlier, "a cache point follows reasoning")
	case kind == "document" && v.Get("format").Str() != "pdf":
		c.Add(path, earlier, "a cache point follows a document that is not a PDF")
	}
	c.Marker(path, point, "default")
}

// callID checks the id of a call or a result.
func (c *checker) callID(path string, v jsonx.Value) {
	rule := wideIDRule
	if c.vendor == vendorClaude || c.nova {
		rule = nameRule
	}
	c.Named(path, v, "toolUseId", rule)
	c.hasToolBlocks = true
}

func (c *checker) tools(config jsonx.Value) {
	if !config.Exists() {
		return
	}
	if tools := config.Get("tools"); tools.IsArray() && tools.Len() == 0 {
		c.Add("toolConfig.tools", "leave toolConfig out", "the list of tools is empty")
	}
	c.each("toolConfig.tools", config.Get("tools"), func(path, kind string, v jsonx.Value) {
		name := c.Named(path, v, "name", nameRule)
		c.Unique(path, "tool", name)
		c.Request.Tools = append(c.Request.Tools, history.Tool{Name: name})
		if kind != "toolSpec" {
			return
		}
		if v.Get("description") == `""` {
			c.Add(path+".description", "leave it out", "the description is empty")
		}
		c.Schemas.Check(&c.Findings, path+".inputSchema.json", v.Get("inputSchema", "json"), v.Get("strict").Bool() && c.vendor != "")
	})
}

func (c *checker) system(system jsonx.Value) {
	if !system.Exists() {
		return
	}
	c.each("system", system, func(path, kind string, v jsonx.Value) {
		if kind == "text" {
			c.Text(path, v, false)
		} else if _, limited := roleOfKind[kind]; limited {
			c.Add(path, "send it in a message", "the system prompt takes only text")
		}
	})
}

// roleOfKind has the one role that takes each kind of block.
var roleOfKind = map[string]history.Role{
	"toolUse":          history.RoleAssistant,
	"reasoningContent": history.RoleAssistant,
	"image":            history.RoleUser,
	"document":         history.RoleUser,
	"video":            history.RoleUser,
	"toolAddition":     history.RoleSystem,
	"toolRemoval":      history.RoleSystem,
}

func (c *checker) message(path string, v jsonx.Value) {
	role, content := history.Role(v.Get("role").Str()), v.Get("content")
	if role == history.RoleAssistant && c.Role() == "" && c.known() && !c.Request.Model.Traits.AnyFirst {
		c.Add(path+".role", "open with a user message", "the conversation opens with the assistant")
	}
	if !c.Message(path, wire.Message{Role: role}, !c.known() || c.facts.Has(claude.SystemMessages)) {
		return
	}
	if content.IsArray() && content.Len() == 0 {
		c.Add(path+".content", "remove the message", "the message is empty")
	}
	hasWords := claude.HasWords(content)
	// A block of only space is taken beside other text.
	spaced := hasWords || strings.Contains(string(content), `"citationsContent"`)
	c.answering = c.answering && role == history.RoleUser
	c.each(path+".content", content, func(path, kind string, v jsonx.Value) {
		if !c.MayHold(path, kind, roleOfKind[kind]) {
			return
		}
		const remedy = "add it to a result's content, or put an assistant message before it"
		switch {
		case kind == "document" && !hasWords:
			c.Add(path, "add a text block to the message", "the document has no text beside it")
		case kind == "toolResult":
			c.answering = role == history.RoleUser
		case c.answering && c.afterResults() == wire.TextAfterReply:
			c.Add(path, remedy, "this model takes no other block in the turn of a tool result")
			c.answering = false // once is enough
		case c.answering && kind == "document" && v.Get("format").Str() != "pdf" && c.vendor == vendorClaude:
			c.Add(path, remedy, "Claude takes no document but a PDF beside a tool result")
		}
		c.block(path, kind, v, spaced)
	})
}

func (c *checker) block(path, kind string, v jsonx.Value, spaced bool) {
	part := claude.Part{ID: v.Get("toolUseId").Str()}
	switch kind {
	case "text":
		c.Text(path, v, spaced)
	case "toolUse":
		if v.Get("type").Str() == serverToolUse {
			part.Kind = claude.ServerCall
		}
		c.callID(path, v)
		c.Named(path, v, "name", nameRule)
		c.Input(path, v)
		c.keys(path+".input", v.Get("input"))
	case "toolResult":
		c.callID(path, v)
		if c.Role() == history.RoleAssistant {
			part.Kind = claude.ServerResult
		} else {
			c.result(path, v)
		}
	case "reasoningContent":
		if c.vendor == vendorClaude && v.Get("reasoningText", "signature").Str()+v.Get("redactedContent").Str() == "" {
			c.Add(path, "send it back exactly as it came, or leave it out", "the reasoning has no signature")
		}
	case "toolAddition", "toolRemoval":
		part.Kind = claude.ToolChange
		if name := v.Get("tool", "name").Str(); !claude.Offers(&c.Request, name) {
			c.Add(path+".tool.name", "keep it in toolConfig.tools", "the tool %q is not declared", name)
		}
	case "image", "document", "video":
		c.media(path, kind, v, false)
	}
	c.Block(path, wire.Block{Kind: vocabulary.Kinds[kind], Text: v.Str()}, part)
}

func (c *checker) result(path string, v jsonx.Value) {
	status, content := v.Get("status"), v.Get("content")
	switch {
	case status.Exists() && status.Str() != "success" && status.Str() != "error":
		c.Add(path+".status", `send "success" or "error"`, "the status is not known")
	case status.Str() == "error" && content.IsArray() && content.Len() == 0:
		c.Add(path+".content", "say what went wrong", "an error result is empty")
	}
	textOnly := status.Str() == "error" && c.facts.IsClaude()
	c.each(path+".content", content, func(path, kind string, v jsonx.Value) {
		switch kind {
		case "text":
			c.Text(path, v, false)
		case "json":
			if !v.IsObject() {
				c.Add(path, "send it as text", "json is not an object")
			}
			c.keys(path, v)
		case "image", "document", "video":
			c.media(path, kind, v, true)
			if textOnly {
				c.Add(path, "send it after the results", "Claude takes only text in an error result")
			}
		}
	})
}

func (c *checker) keys(path string, document jsonx.Value) {
	if hasReservedKey(document) {
		c.Add(path, "rename the key, or send a result as text", "it has an empty key, or a key %s below its top level", typeKey)
	}
}

func (c *checker) media(path, kind string, v jsonx.Value, inResult bool) {
	form, source := member(v.Get("source"))
	data := source.Str()
	if form == "" || form == "bytes" && !codec.IsBase64(data) {
		c.Add(path+".source", "send bytes in standard base64", "the source is missing, empty or not base64")
	}
	name := v.Get("format").Str()
	isNamed := func(t mediaType) bool { return t.block == kind && t.format == name }
	switch i := slices.IndexFunc(mediaTypes, isNamed); {
	case i >= 0:
		c.CheckMedia(path, mediaTypes[i].mime, data, true)
	case isRefusedFormat(kind, name):
		c.Add(path+".format", "convert it, or correct the format's name", "%q is not a format of %s", name, kind)
	}
	switch kind {
	case "image":
		c.Media(path, kind, data, imageLimits)
	case "document":
		c.Media(path, kind, data, documentLimits)
		if name := v.Get("name").Str(); isValidName(name) {
			c.Unique(path, kind, name)
		} else {
			c.Add(path+".name", "use up to 200 letters, digits, single spaces, hyphens, parentheses and square brackets",
				"the document name %q is not valid", name)
		}
	}
	if c.known() {
		c.support(path, kind, form == "s3Location", inResult)
	}
}

// support checks that the model takes such media in such a place.
func (c *checker) support(path, kind string, fromS3, inResult bool) {
	rules, example := c.Request.Model.Traits.Media, mimesOf(kind)[0]
	switch i := slices.IndexFunc(rules, func(r wire.MediaRule) bool { return slices.Contains(r.Types, example) }); {
	case i < 0:
		c.Add(path, "leave it out, or use another model", "this model takes no %s", kind)
	case fromS3 && !slices.Contains(rules[i].Schemes, "s3"):
		c.Add(path+".source.s3Location", "send its bytes", "this model takes no %s from S3", kind)
	case inResult && !rules[i].InResults:
		c.Add(path, "put it after the results", "this model takes no %s inside a tool result", kind)
	}
}
