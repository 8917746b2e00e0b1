package gemini

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

func (format) Check(data []byte, model wire.Model) ([]wire.Finding, error) {
	body, err := codec.Parse(data)
	if err != nil {
		return nil, err
	}
	f, ours := model.Format.(format)
	if !ours || f.row == nil || !f.row.Known() {
		f = Model(cmp.Or(model.ID, body.Get("model").Str())).Format.(format)
	}
	c := checker{row: f.row, body: body, settings: settings{row: f.row, onVertex: isVertex(model.ID)}}
	if model.MaxBodyBytes > 0 && len(data) > model.MaxBodyBytes {
		c.Add("contents", "upload large media and refer to it with fileData",
			"the body has %d bytes; the limit is %d", len(data), model.MaxBodyBytes)
	}
	c.system()
	c.tools()
	c.otherFields()
	c.contents()
	return c.Findings, nil
}

type checker struct {
	row *google.Model
	codec.Findings
	body     jsonx.Value
	settings settings
	// userSpoke says that there has been a user content, and called that a call has come since.
	userSpoke, called bool
	// unsigned has the calls that lack a needed signature in the current turn, which
	// starts at the last user content with ordinary parts.
	unsigned []string
}

func (c *checker) object(path string, v jsonx.Value) bool {
	if !v.IsObject() {
		c.Add(path, "give an object", "it is missing or not an object")
	}
	return v.IsObject()
}

// text returns a field of v that has to be a string with something in it.
func (c *checker) text(path string, v jsonx.Value, name string) string {
	key, member := find(v, name)
	if member.Str() == "" {
		c.Add(path+"."+key, "give a string", "it is missing, empty or not a string")
	}
	return member.Str()
}

func (c *checker) system() {
	key, system := find(c.body, "systemInstruction")
	if !system.Exists() || !c.object(key, system) {
		return
	}
	for path, part := range elements(key, system, "parts") {
		if !part.Get("text").IsString() {
			c.Add(path, "move it to contents", "a system instruction can only hold text")
		}
	}
}

// tools checks the declarations, and notes them for the settings.
func (c *checker) tools() {
	names := map[string]bool{}
	for path, group := range elements("", c.body, "tools") {
		if !c.object(path, group) {
			continue
		}
		if group.Get("name") != "" || group.Get("function") != "" {
			c.Add(path, "put it in a functionDeclarations list", "this is not a tool of generateContent")
		}
		for key, tool := range group.Members() {
			if tool.Exists() && !is(key, "functionDeclarations") {
				c.settings.builtins = append(c.settings.builtins, camel(key))
			}
		}
		for path, d := range elements(path, group, "functionDeclarations") {
			if !c.object(path, d) {
				continue
			}
			switch name := c.text(path, d, "name"); {
			case name == "":
			case !toolName.Allows(name):
				c.Add(path+".name", "use up to 128 letters, digits and _.:- with a letter or _ first", "%.140q is not a valid name", name)
			case names[name]:
				c.Add(path+".name", "declare each name once", "%q is declared twice", name)
			}
			names[d.Get("name").Str()] = true
			c.parameters(path, d)
		}
	}
	if len(names) > maxTools {
		c.Add("tools", "offer fewer", "%d functions are declared; the limit is %d", len(names), maxTools)
	}
	c.settings.functions = slices.Collect(maps.Keys(names))
}

func (c *checker) parameters(path string, d jsonx.Value) {
	key, s := find(d, "parametersJsonSchema")
	switch parameters := d.Get("parameters"); {
	case parameters.Exists() && s.Exists():
		c.Add(path, "keep only "+key, "both parameters and %s are set", key)
	case parameters.Exists():
		checkOpenAPI(&c.Findings, path+".parameters", parameters)
		if typ := strings.ToLower(parameters.Get("type").Str()); typ != "" && typ != "object" && typ != "type_unspecified" {
			c.Add(path+".parameters.type", "wrap the value in a property", "the parameters are not an object")
		}
	case s.Exists():
		checkSchema(&c.Findings, path+"."+key, s)
	}
}

func (c *checker) otherFields() {
	if c.body.Get("stream") != "" {
		c.Add("stream", "drop it and post to :streamGenerateContent", "the provider has no such field")
	}
	c.settings.Body = c.body.Without("contents", "tools")
	c.settings.review()
	c.Findings = append(c.Findings, c.settings.Findings()...)
	if s := get(c.body, outputPath...); s.Exists() {
		schema.Gemini.CheckOutput(&c.Findings, strings.Join(keysIn(c.body, outputPath...), "."), s)
	}
	for _, name := range []string{"systemInstruction", "tools"} {
		if key, member := find(c.body, name); member.Len() > 0 && c.settings.isCached() {
			c.Add(key, "move it into the cached content", "it cannot be sent beside cachedContent")
		}
	}
}

func (c *checker) contents() {
	last, byModel := "", false
	for path, content := range elements("", c.body, "contents") {
		if !c.object(path, content) {
			return
		}
		last, byModel = path, roleOf(content) == history.RoleAssistant
		c.content(path, content, byModel)
	}
	if last == "" {
		c.Add("contents", "give at least one content", "it is missing or empty")
		return
	}
	cacheread.CheckPairs(&c.Findings, format{row: c.row}, c.body)
	for _, path := range c.unsigned {
		c.Add(path, "return the signature that came with it or, for another model's call, send "+fallbackSignature,
			"the first call of a step in the current turn has no thoughtSignature")
	}
	if byModel && c.row.Version >= google.V36 {
		c.Add(last, "end with a user content", "the model does not continue its own turn")
	}
}

func (c *checker) content(path string, content jsonx.Value, byModel bool) {
	role := content.Get("role")
	known := slices.Contains([]string{"", "user", "model", "function", "tool"}, strings.ToLower(role.Str()))
	if role.Exists() && (!role.IsString() || !known) {
		c.Add(path+".role", `use "user" or "model"; system text goes in systemInstruction`, "%.40s is not a role", role)
	}
	if parts := content.Get("parts"); !parts.Exists() || parts.IsArray() && parts.Len() == 0 {
		c.Add(path+".parts", "give a part, or drop the content", "it is missing or empty")
	}
	responds := false
	other := "" // the path of the last part that is neither a call nor a response
	for path, part := range elements(path, content, "parts") {
		if !c.object(path, part) {
			continue
		}
		switch name := c.part(path, part); {
		case name == "functionCall" && !byModel:
			c.Add(path, `move it to a content with the role "model"`, "only the model can call a function")
		case name == "functionResponse" && byModel:
			c.Add(path, `move it to a following content with the role "user"`, "a response cannot share a content with calls")
		case name == "functionCall":
			c.call(path, part)
		case name == "functionResponse":
			responds = true
		default:
			other = path
		}
	}
	if other != "" && responds && c.row.Version >= google.V36 {
		c.Add(other, "nest media in the response's parts, and add text to its output", "no other part may stand beside a functionResponse")
	}
	if !byModel {
		c.userSpoke, c.called = true, false
	}
	if !byModel && other != "" {
		c.unsigned = nil
	}
}

// call checks the place of a call. The provider reads neighbouring model contents as
// one step, and has rules only for the first call of a step.
func (c *checker) call(path string, part jsonx.Value) {
	if !c.called && !c.userSpoke && !c.settings.isCached() {
		c.Add(path, "put a user content first", "a call has to follow a user content")
	}
	if !c.called && !signed(part) && c.row.Version >= google.V3 {
		c.unsigned = append(c.unsigned, path)
	}
	c.called = true
}

// part checks one part by itself and returns the name of its content.
func (c *checker) part(path string, part jsonx.Value) string {
	name, data := dataOf(part)
	for key, member := range part.Members() {
		switch other := camel(key); {
		case !member.Exists():
		case isData(other) && other != name && member != `""`:
			c.Add(path, "give each its own part", "the part has both %s and %s", name, other)
		case other == "thoughtSignature" && !isBase64(member):
			c.Add(path+"."+key, "send it exactly as it was received", "it is not base64")
		case other == "type":
			c.Add(path+".type", "drop it", "a part has no such field")
		}
	}
	if name == "" {
		if !signed(part) {
			c.Add(path, "drop it", "the part holds nothing")
		}
		return name
	}
	path += "." + keysIn(part, name)[0]
	switch {
	case name == "text":
		if !data.IsString() {
			c.Add(path, "give a string", "it is not a string")
		}
	case !isData(name) || !c.object(path, data):
	case name == "inlineData":
		c.text(path, data, "mimeType")
		if c.text(path, data, "data") != "" && !isBase64(data.Get("data")) {
			c.Add(path+".data", "send bare base64, with no data: prefix", "it is not base64")
		}
		c.CheckMedia(path, get(data, "mimeType").Str(), codec.StandardBase64(data.Get("data").Str()), false)
	case name == "fileData":
		c.text(path, data, "fileUri")
	case name == "functionCall":
		c.text(path, data, "name")
		if args := data.Get("args"); args.Exists() {
			c.object(path+".args", args)
		}
	case name == "functionResponse":
		c.response(path, data)
	}
	return name
}

func (c *checker) response(path string, response jsonx.Value) {
	c.text(path, response, "name")
	if v := response.Get("response"); !v.IsObject() && c.row.Version.Before(google.V35) {
		c.Add(path+".response", `wrap the result, as in {"output":"..."}`, "it is missing or not an object")
	}
	var names []string
	for _, part := range repeated(response.Get("parts")) {
		names = appendDisplayName(names, part)
	}
	if name, found := strayReference(response.Get("response"), names); found {
		c.Add(path+".response", `send the result as text, as in {"output":"..."}`,
			"%s is reserved for naming one of the response's parts, and none is named %.140q", referenceKey, name)
	}
	for path, part := range elements(path, response, "parts") {
		name, media := dataOf(part)
		switch {
		case c.row.Version.Before(google.V3):
			c.Add(path, "move it to a following user content", "models before Gemini 3 take no media in a response")
		case name == "text" || name == "functionCall" || name == "functionResponse":
			c.Add(path, "put text in the response object", "a response's parts can only hold media")
		case isRecording(get(media, "mimeType").Str()):
			c.Add(path, "move it to a following user content", "a response's parts can hold images and documents, but no audio or video")
		default:
			c.part(path, part)
		}
	}
}

func isRecording(mimeType string) bool {
	return strings.HasPrefix(mimeType, "audio/") || strings.HasPrefix(mimeType, "video/")
}

// isBase64 allows either alphabet, as the provider does.
func isBase64(v jsonx.Value) bool {
	return v.IsString() && !strings.ContainsFunc(strings.TrimRight(v.Str(), "=\r\n"), func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '0' || r > '9') && !strings.ContainsRune("+/-_\r\n", r)
	})
}
