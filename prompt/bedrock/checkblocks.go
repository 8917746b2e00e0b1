package bedrock

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/claude"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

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

func (c *checker) content(path string, content jsonx.Value, entry *claude.Entry, last bool) {
	if content.IsArray() && content.Len() == 0 {
		c.Add(path, "remove the message", "the message is empty")
	}
	hasWords := strings.TrimSpace(textOf(content, "")) != ""
	// A block of only space is taken beside other text.
	spaced := hasWords || strings.Contains(string(content), `"citationsContent"`)
	ending := ""
	document := "" // the path of the first one that is no PDF
	c.each(path, content, func(path, kind string, v jsonx.Value) {
		ending = v.Str()
		if role, ok := roleOfKind[kind]; ok && role != entry.Role {
			c.Add(path, "move it to a message of role "+string(role), "a message of role %s cannot hold %s", entry.Role, kind)
			return
		}
		if kind == "document" && document == "" && v.Get("format").Str() != "pdf" {
			document = path
		}
		if kind == "document" && !hasWords {
			c.Add(path, "add a text block to the message", "the document has no text beside it")
		}
		entry.Parts = append(entry.Parts, c.block(path, kind, v, entry.Role, spaced))
	})
	c.besideResults(entry, document)
	if last && entry.Role == history.RoleAssistant && c.vendor == vendorClaude && strings.TrimRight(ending, " \t\r\n") != ending {
		c.Add(path, "trim it", "the trailing assistant message ends in whitespace")
	}
}

// besideResults checks what else stands in the turn of some results. Document is
// the path of the entry's first document that is no PDF, or empty.
func (c *checker) besideResults(entry *claude.Entry, document string) {
	const remedy = "add it to a result's content, or put an assistant message before it"
	isResult := func(p claude.Part) bool { return p.Kind == claude.Result }
	if entry.Role != history.RoleUser {
		c.answering = false
		return
	}
	c.answering = c.answering || slices.ContainsFunc(entry.Parts, isResult)
	other := slices.IndexFunc(entry.Parts, func(p claude.Part) bool { return !isResult(p) })
	switch {
	case !c.answering:
	case other >= 0 && c.afterResults() == wire.TextAfterReply:
		c.Add(entry.Parts[other].Path, remedy, "this model takes no other block in the turn of a tool result")
	case document != "" && c.vendor == vendorClaude:
		c.Add(document, remedy, "Claude takes no document but a PDF beside a tool result")
	}
}

func (c *checker) block(path, kind string, v jsonx.Value, role history.Role, spaced bool) claude.Part {
	part := claude.Part{Path: path}
	switch kind {
	case "text":
		c.text(path, v, spaced)
	case "toolUse":
		part.ID = c.name(path, v, "toolUseId")
		if v.Get("type").Str() == serverToolUse {
			part.Kind = claude.ServerCall
		}
		c.counts[kind]++
		c.name(path, v, "name")
		if !v.Get("input").IsObject() {
			c.Add(path+".input", "send an object, not its text; {} for no arguments", "input is missing or not an object")
		}
		c.keys(path+".input", v.Get("input"))
	case "toolResult":
		part.Kind = claude.Result
		part.ID = c.name(path, v, "toolUseId")
		c.counts[kind]++
		if role == history.RoleAssistant {
			part.Kind = claude.ServerResult
		} else {
			c.result(path, v)
		}
	case "reasoningContent":
		part.Kind = claude.Thinking
		if c.vendor == vendorClaude && v.Get("reasoningText", "signature").Str()+v.Get("redactedContent").Str() == "" {
			c.Add(path, "send it back exactly as it came, or leave it out", "the reasoning has no signature")
		}
	case "toolAddition", "toolRemoval":
		part.Kind = claude.ToolChange
		if name := v.Get("tool", "name").Str(); !c.declared[name] {
			c.Add(path+".tool.name", "keep it in toolConfig.tools", "the tool %q is not declared", name)
		}
	case "image", "document", "video":
		c.media(path, kind, v, false)
	}
	return part
}

func (c *checker) text(path string, v jsonx.Value, spaced bool) {
	if text := v.Str(); text == "" || !spaced && strings.TrimSpace(text) == "" {
		c.Add(path, "remove the block", "the text is blank or not a string")
	}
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
			c.text(path, v, false)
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
	c.counts[kind]++
	switch kind {
	case "image":
		c.limits(path, kind, len(data), maxImageBytes, maxImages)
		if pixels := codec.LongerSide(data); pixels > maxPixels {
			c.Add(path, "shrink the image", "a side of the image has %d pixels; the limit is %d", pixels, maxPixels)
		}
	case "document":
		c.limits(path, kind, len(data), maxDocumentBytes, maxDocuments)
		c.documentName(path+".name", v.Get("name").Str())
	}
	if c.known() {
		c.support(path, kind, form == "s3Location", inResult)
	}
}

func (c *checker) limits(path, kind string, size, maxBytes, maxCount int) {
	if size > maxBytes {
		c.Add(path+".source", "shrink it", "the %s has %d bytes in base64; the limit is %d", kind, size, maxBytes)
	}
	if c.counts[kind] == maxCount+1 {
		c.Add(path, "leave out old ones", "there are more than %d %ss", maxCount, kind)
	}
}

func (c *checker) documentName(path, name string) {
	if !isValidName(name) {
		c.Add(path, "use up to 200 letters, digits, single spaces, hyphens, parentheses and square brackets",
			"the document name %q is not valid", name)
	} else if c.documents[name] {
		c.Add(path, "give each document a name of its own", "the document name %q is used twice", name)
	}
	c.documents[name] = true
}

// support checks that the model takes such media in such a place.
func (c *checker) support(path, kind string, fromS3, inResult bool) {
	rules, example := c.model.Traits.Media, mimesOf(kind)[0]
	switch i := slices.IndexFunc(rules, func(r wire.MediaRule) bool { return slices.Contains(r.Types, example) }); {
	case i < 0:
		c.Add(path, "leave it out, or use another model", "this model takes no %s", kind)
	case fromS3 && !slices.Contains(rules[i].Schemes, "s3"):
		c.Add(path+".source.s3Location", "send its bytes", "this model takes no %s from S3", kind)
	case inResult && !rules[i].InResults:
		c.Add(path, "put it after the results", "this model takes no %s inside a tool result", kind)
	}
}
