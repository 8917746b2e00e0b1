package gemini

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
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
