package shared

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/gpt"
	"github.com/stet/stet/prompt/wire"
)

const maxToolName = 64

var notInName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

// A Checker applies the rules that the two formats share.
type Checker struct {
	Profile
	codec.Findings
	Body  jsonx.Value
	Model wire.Model
	// Tools holds the names of the tools that are defined, and "" if there is any.
	Tools map[string]bool
}

// NewChecker parses a body. If model has no ID, the catalog gives the model that the body names.
func NewChecker(data []byte, model wire.Model, catalog wire.Catalog) (*Checker, error) {
	body, err := codec.Parse(data)
	if err != nil {
		return nil, err
	}
	// Where the caller names the model, the path may do so too, as that of an Azure deployment does.
	needsModel := model.ID == ""
	if needsModel {
		model = catalog.Model(body.Get("model").Str())
	}
	p, ok := ProfileOf(model.Format)
	if !ok {
		p, _ = ProfileOf(catalog.Model(model.ID).Format)
	}
	c := &Checker{Profile: p, Body: body, Model: model, Tools: map[string]bool{}}
	if needsModel && model.ID == "" && !body.Get("prompt").Exists() && !body.Get("models").Exists() && !c.ModelOptional {
		c.Add("model", "name the model", "it is missing or not a string")
	}
	return c, nil
}

// CheckSettings runs last, when the tools are known.
func (c *Checker) CheckSettings() []wire.Finding {
	r := review{Profile: c.Profile, model: c.Model.ID, stream: c.Body.Get("stream").Bool()}
	r.Body = c.Body.Without("messages", "input", "tools")
	r.offers = func(name string) bool { return c.Tools[name] }
	r.run()
	c.Findings = append(c.Findings, r.Findings()...)
	if stream := c.Body.Get("stream"); stream.Exists() && stream != "true" && stream != "false" {
		c.Add("stream", "use true or false", "it is not a boolean")
	}
	c.output()
	return c.Findings
}

// Objects calls check for each element of a list, which may be absent.
func (c *Checker) Objects(list jsonx.Value, path string, check func(v jsonx.Value, path string)) {
	if list.Exists() && !list.IsArray() {
		c.Add(path, "send an array", "it is not an array")
	}
	for at, v := range codec.Each(path, list) {
		if v.IsObject() {
			check(v, at)
		} else {
			c.Add(at, "send an object", "it is not an object")
		}
	}
}

// Str returns a member that must be a string.
func (c *Checker) Str(v jsonx.Value, path, key string) (s string, ok bool) {
	member := v.Get(key)
	if !member.IsString() {
		c.Add(path+"."+key, "send a string", "it is missing or not a string")
	}
	return member.Str(), member.IsString()
}

// Name checks the name of a tool, where it is defined or called.
func (c *Checker) Name(v jsonx.Value, path string) string {
	limit := 2 * maxToolName
	if c.IsChat {
		limit = maxToolName
	}
	name, ok := c.Str(v, path, "name")
	switch rule := c.Model.Traits.ToolName; {
	case !ok:
	case name == "" || len(name) > limit || notInName.MatchString(name):
		c.Add(path+".name", "rename the tool", "%q is not 1 to %d letters, digits, underscores and hyphens", name, limit)
	case rule.LetterFirst && !rule.Allows(name[:1]):
		c.Add(path+".name", "rename the tool", "%q does not begin with a letter or an underscore", name)
	}
	return name
}

// CallID checks the id of a call or of its result.
func (c *Checker) CallID(v jsonx.Value, path, key string) {
	id, ok := c.Str(v, path, key)
	const remedy = "rename the call and its result alike"
	switch rule := c.Model.Traits.CallID; {
	case !ok:
	case id == "":
		c.Add(path+"."+key, "give the call an id", "it is empty")
	case !c.ChecksCallIDs:
	case rule.Exact && !rule.Allows(id):
		c.Add(path+"."+key, remedy, "%q is not exactly 9 letters and digits", id)
	case len(id) > rule.Max && rule.Max > 0:
		c.Add(path+"."+key, remedy, "it has %d characters; the limit is %d", len(id), rule.Max)
	}
}

// Marker checks any cache marker on v. Where names a place that takes none, or is empty.
func (c *Checker) Marker(v jsonx.Value, path, where string) {
	m, path := v.Get("prompt_cache_breakpoint"), path+".prompt_cache_breakpoint"
	switch ttl := m.Get("ttl"); {
	case !m.Exists():
	case where != "":
		c.Add(path, "put it on a part of a user message or of a tool's output", "%s takes no cache marker", where)
	case c.OpenAI && !c.GPT.HasMarkers():
		c.Add(path, "leave it out", "%s has no cache markers", c.Model.ID)
	case m.Get("mode") != `"explicit"`:
		c.Add(path+".mode", `set it to "explicit"`, "it is missing or unknown")
	case !c.offersTTL(ttl):
		c.Add(path+".ttl", `use "30m"`, "the ttl %s is not offered", ttl)
	}
}

// Content checks a string or a list of parts. Types lists the parts that OpenAI takes there.
func (c *Checker) Content(content jsonx.Value, path string, types ...string) {
	switch {
	case content.IsString():
		return
	case !content.IsArray():
		c.Add(path, "send a string or a list of parts", "it is missing or of another type")
		return
	case c.IsChat && content.Index(0) == "" && !c.EmptyLists:
		c.Add(path, "send a string or at least one part", "the list is empty")
	}
	c.Objects(content, path, func(part jsonx.Value, path string) {
		kind, ok := c.Str(part, path, "type")
		if !ok {
			return
		}
		// Other servers and newer replies have parts of their own, but not those of another place or format.
		closed := c.OpenAI && types[0] != "output_text"
		misplaced := slices.Contains(standardParts[:], kind) && !c.AnyPart
		if !slices.Contains(types, kind) && (closed || misplaced) {
			c.Add(path+".type", "use "+strings.Join(types, " or "), "a part of type %q cannot stand here", kind)
			return
		}
		c.part(part, path, kind)
	})
}

var standardParts = [...]string{
	"text", "image_url", "file", "refusal", "input_text", "input_image", "input_file", "output_text", "tool_use", "tool_result",
}

func (c *Checker) part(part jsonx.Value, path, kind string) {
	switch kind {
	case "text", "input_text":
		c.Str(part, path, "text")
	case "output_text":
		c.Str(part, path, "text")
		c.Marker(part, path, "a reply")
		return
	case "image_url", "input_image", "file", "input_file", "input_audio", "video_url":
		c.media(part, path, kind)
	}
	c.Marker(part, path, "")
}

func (c *Checker) media(part jsonx.Value, path, kind string) {
	fields, source := mediaFields(part)
	mimeType, damaged := "", false
	if rest, ok := strings.CutPrefix(source, "data:"); ok {
		mimeType = rest[:max(0, strings.IndexAny(rest, ";,"))]
		_, data, encoded := strings.Cut(rest, ";base64,")
		damaged = encoded && !codec.IsBase64(codec.StandardBase64(data))
		c.CheckMedia(path, mimeType, data, false)
	}
	const remedy = "leave it out, or describe it in text"
	image := strings.Contains(kind, "image")
	rule := c.mediaRule(image)
	switch {
	case len(c.Model.Traits.Media) == 0 && (c.ClosedMedia || c.OpenAI && image):
		c.Add(path, remedy, "%s takes only text", c.Model.ID)
	case c.ClosedMedia && rule == nil && kind != "input_audio":
		c.Add(path, remedy, "%s takes no part of type %q", c.Model.ID, kind)
	case c.ClosedMedia && rule != nil && len(rule.Schemes) == 0 && strings.HasPrefix(source, "http"):
		c.Add(path, "send its data", "%s fetches no URL", c.Server.Name)
	case source == "" && fields.Get("file_id").Str() == "":
		c.Add(path, "give its data, URL or file id", "the part has no source")
	case damaged:
		c.Add(path, "encode the file again", "its data is not base64")
	case !c.OpenAI:
	case kind == "image_url" && fields == part:
		c.Add(path+".image_url", `send {"url":...}`, "it is not an object")
	case kind == "input_audio" && !c.GPT.Has(gpt.Audio) && (c.IsChat || !c.GPT.Has(gpt.Hears)):
		c.Add(path, "use an audio model, or send a transcript", "%s takes no audio", c.Model.ID)
	case fields.Get("audio_url").Exists() && mimeType == "":
		c.Add(path, "send its data in a data URL", "OpenAI fetches no audio")
	case image && rule != nil && mimeType != "" && mimeType != "image/jpg" && !slices.Contains(rule.Types, mimeType):
		c.Add(path, "convert it to PNG, JPEG, WebP or GIF", "an image cannot be of type %q", mimeType)
	case kind == "file" && mimeType != "" && mimeType != PDF:
		c.Add(path, "send a PDF, or the file's text", "a file cannot be of type %q", mimeType)
	case kind == "input_file" && isRecording(mimeType, fields.Get("file_url").Str()):
		c.Add(path, remedy, "a file cannot be audio or video")
	case fields.Get("file_data").Exists() && fields.Get("filename").Str() == "":
		c.Add(path, "add a filename", "the file has data but no name")
	}
}

// mediaRule returns the model's rule for images, or else for documents. It is nil if there is none.
func (c *Checker) mediaRule(image bool) *wire.MediaRule {
	for i, rule := range c.Model.Traits.Media {
		if image && slices.Contains(rule.Types, "image/png") || !image && slices.Contains(rule.Types, PDF) {
			return &c.Model.Traits.Media[i]
		}
	}
	return nil
}

// TakesSystemFirstOnly reports whether a system message is refused anywhere but first.
func (c *Checker) TakesSystemFirstOnly() bool {
	return c.SystemFirst && c.Model.Traits.SystemMessages == wire.Nowhere
}

func isRecording(mimeType, url string) bool {
	url, _, _ = strings.Cut(url, "?")
	mimeType = cmp.Or(mimeType, typeOfName(url))
	return strings.HasPrefix(mimeType, "audio/") || strings.HasPrefix(mimeType, "video/")
}
