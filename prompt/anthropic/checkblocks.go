package anthropic

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
)

// maxCallName bounds the name in a call, which need not be that of a tool.
const maxCallName = 200

// A place is what the rules for a block need to know of its message.
type place struct {
	role history.Role
	// clears says that the message clears itself.
	clears bool
	// spaced says that it is a reply with words, between which the model may have
	// written blocks of only space.
	spaced bool
}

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

func (c *checker) block(path string, v jsonx.Value, at place) claude.Part {
	part := claude.Part{Path: path}
	typeName, _ := c.needString(path, v, "type")
	if role, ok := roleOfType[typeName]; ok && role != at.role {
		c.Add(path, "move it to a message of role "+string(role), "a message of role %s cannot hold a block of type %s", at.role, typeName)
		return part
	}
	unmarkable := choose(at.clears, "a message that clears itself", "")
	if at.clears && typeName != "text" {
		c.Add(path, "send it in a system message of its own", "a message that clears itself takes only text")
	}
	c.context(path, v, at.role)
	switch typeName {
	case "thinking", "redacted_thinking":
		part.Kind = claude.Thinking
		unmarkable = "thinking"
		if !isSigned(v) {
			c.Add(path, "send it back exactly as it came, or leave it out", "the thinking has no signature")
		}
		if typeName == "thinking" {
			c.needString(path, v, "thinking")
		}
	case "tool_use":
		c.callID(path, v, "id")
		if name, ok := c.needString(path, v, "name"); ok && (name == "" || utf8.RuneCountInString(name) > maxCallName) {
			c.Add(path+".name", "send the tool's name", "the name is empty or has over %d characters", maxCallName)
		}
		if !v.Get("input").IsObject() {
			c.Add(path+".input", "send an object, not its text; {} for no arguments", "input is missing or not an object")
		}
	case "tool_result":
		part.Kind = claude.Result
		c.callID(path, v, "tool_use_id")
		c.result(path, v)
	case "tool_addition", "tool_removal":
		part.Kind = claude.ToolChange
		c.toolChange(path+".tool", v.Get("tool"))
	case "fallback", "mcp_tool_listing":
		unmarkable = "a block of type " + typeName
	default:
		c.content(path, v, at.spaced)
		part = serverPart(typeName, v)
		part.Path = path
	}
	c.marker(path, v, unmarkable)
	return part
}

func (c *checker) callID(path string, v jsonx.Value, key string) {
	id, ok := c.needString(path, v, key)
	if ok && !callIDRule.Allows(id) {
		c.Add(path+"."+key, "use only letters, digits, underscores and hyphens", "the call id %q is not valid", id)
	}
}

func (c *checker) result(path string, v jsonx.Value) {
	switch status := v.Get("status"); {
	case status.Exists() && v.Get("is_error").Exists():
		c.Add(path+".status", "send only one of them", "status cannot go with is_error")
	case status.Str() == "running" && !c.waits && !c.unlisted:
		c.Add(path+".status", "declare the wait tool from the first request on", "a running result needs the wait tool")
	}
	content := v.Get("content")
	path += ".content"
	switch {
	case content.Exists() && !content.IsString() && !content.IsArray():
		c.Add(path, "send JSON as its text", "content is not a string or an array")
	case v.Get("is_error").Bool() && content.Len() == 0 && content.Str() == "":
		c.Add(path, "say what went wrong", "an error result is empty")
	}
	c.resultMix(path, v)
	for i, block := range content.Items() {
		at := codec.Index(path, i)
		c.context(at, block, history.RoleUser)
		switch typeName, _ := c.needString(at, block, "type"); typeName {
		case "tool_use", "tool_result", "thinking", "redacted_thinking":
			c.Add(at, "send text, images or documents", "a result cannot hold a block of type %s", typeName)
		case "tool_reference":
			c.reference(at+".tool_name", block.Get("tool_name").Str())
		}
		c.content(at, block, false)
		c.marker(at, block, "")
	}
}

func (c *checker) toolChange(path string, tool jsonx.Value) {
	typeName, _ := c.needString(path, tool, "type")
	if c.platform == bedrock || c.platform == vertex && typeName == "tool_definition" {
		c.Add(path, "change the top-level tools", "%s does not take this change of tools", c.platform)
	}
	switch typeName {
	case "tool_definition":
		c.tool(path+".definition", tool.Get("definition"))
	case "tool_reference":
		c.reference(path+".name", tool.Get("name").Str())
	}
}

func (c *checker) reference(path, name string) {
	if !c.declared[name] && !c.unlisted {
		c.Add(path, "keep it in tools, with defer_loading if it arrives late", "the tool %q is not declared", name)
	}
}

// content checks a block that may also stand inside a result.
func (c *checker) content(path string, v jsonx.Value, spaced bool) {
	switch typeName := v.Get("type").Str(); typeName {
	case "text":
		c.text(path, v, spaced)
	case "image", "document":
		c.source(path+".source", v.Get("source"), typeName == "image")
	case "image_url", "input_text", "input_image", "output_text":
		c.Add(path+".type", "send a block of type text or image", "the block is in OpenAI's form")
	}
}

func (c *checker) text(path string, v jsonx.Value, spaced bool) {
	if text, ok := c.needString(path, v, "text"); ok && (text == "" || !spaced && strings.TrimSpace(text) == "") {
		c.Add(path+".text", "remove the block", "the text is blank")
	}
	for i, citation := range v.Get("citations").Items() {
		if citation.Get("cache_control").Exists() {
			c.marker(codec.Index(path+".citations", i), citation, "a citation")
		}
	}
}

// An image is one that a request holds, with its longer side if that is known.
type image struct {
	path   string
	pixels int
}

func (c *checker) source(path string, source jsonx.Value, isImage bool) {
	data, types := "", []string{"application/pdf"}
	if isImage {
		types = imageRule().Types
	}
	typeName, _ := c.needString(path, source, "type")
	if c.platform.isCloud() && (typeName == "url" || typeName == "file") {
		c.Add(path+".type", "send the data in base64", "%s takes no source of type %s", c.platform, typeName)
	}
	switch typeName {
	case "url":
		c.needString(path, source, "url")
	case "file":
		c.needString(path, source, "file_id")
	case "text":
		c.needString(path, source, "data")
	case "base64":
		if mime := source.Get("media_type").Str(); !slices.Contains(types, mime) {
			c.Add(path+".media_type", "send one of "+strings.Join(types, ", "), "the media type %q is not taken here", mime)
		}
		var ok bool
		if data, ok = c.needString(path, source, "data"); ok && !codec.IsBase64(data) {
			c.Add(path+".data", "send standard base64, with no data: prefix", "the data is empty or not base64")
		}
		c.CheckMedia(path, source.Get("media_type").Str(), data, true)
	}
	if !isImage {
		return
	}
	limit := imageRule().MaxBytes
	if c.platform.isCloud() {
		limit = smallImageBytes
	}
	if len(data) > limit {
		c.Add(path+".data", "shrink the image", "the image has %d bytes in base64; the limit is %d", len(data), limit)
	}
	c.images = append(c.images, image{path, codec.LongerSide(data)})
}

func (c *checker) imageLimits() {
	rule := imageRule()
	if c.facts.Known() && c.facts.Window <= smallWindow {
		rule.MaxCount = smallWindowImages
	}
	if len(c.images) > rule.MaxCount {
		c.Add(c.images[rule.MaxCount].path, "leave out old images", "there are more than %d images", rule.MaxCount)
	}
	for _, image := range c.images {
		if image.pixels > rule.MaxPixels {
			c.Add(image.path, "shrink the image", "a side of the image has %d pixels; the limit is %d", image.pixels, rule.MaxPixels)
		} else if image.pixels > rule.LargePixels && len(c.images) > rule.MaxWithLarge {
			c.Add(image.path, "shrink it, or send fewer images", "a side of the image has %d pixels; with over %d images the limit is %d",
				image.pixels, rule.MaxWithLarge, rule.LargePixels)
		}
	}
}
