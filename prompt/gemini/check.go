package gemini

import (
	"cmp"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/google"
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
	c := checker{row: f.row, body: body}
	if model.MaxBodyBytes > 0 && len(data) > model.MaxBodyBytes {
		c.Add("contents", "upload large media and refer to it with fileData",
			"the body has %d bytes; the limit is %d", len(data), model.MaxBodyBytes)
	}
	c.system()
	c.toolChoice(c.tools())
	c.settings()
	c.output()
	c.contents()
	return c.Findings, nil
}

type checker struct {
	row *google.Model
	codec.Findings
	body jsonx.Value
}

// at returns the JSON path of a field of the body.
func (c *checker) at(path ...string) string { return strings.Join(keysIn(c.body, path...), ".") }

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

// tools checks the declarations and returns their names.
func (c *checker) tools() map[string]bool {
	names := map[string]bool{}
	for path, group := range elements("", c.body, "tools") {
		if !c.object(path, group) {
			continue
		}
		if group.Get("name") != "" || group.Get("function") != "" {
			c.Add(path, "put it in a functionDeclarations list", "this is not a tool of generateContent")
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
	return names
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

func (c *checker) toolChoice(declared map[string]bool) {
	mode := modeOf(c.body)
	switch {
	case !slices.Contains([]string{"", "MODE_UNSPECIFIED", "AUTO", "ANY", "NONE", "VALIDATED"}, mode):
		c.Add(c.at(modePath...), "use AUTO, ANY, NONE or VALIDATED", "%.40q is not a mode", mode)
	case mode == "ANY" && len(declared) == 0:
		c.Add(c.at(modePath...), "declare a function, or drop the mode", "a call is forced, but no function is declared")
	}
	for path, name := range elements(c.at(callingPath...), get(c.body, callingPath...), "allowedFunctionNames") {
		if !narrows(mode) {
			c.Add(c.at(allowedPath...), "set the mode to ANY or VALIDATED", "the mode takes no list of names")
			break
		}
		if !declared[name.Str()] {
			c.Add(path, "declare it, or take it off the list", "%.140q is not a declared function", name.Str())
		}
	}
}

func (c *checker) settings() {
	if c.body.Get("stream") != "" {
		c.Add("stream", "drop it and post to :streamGenerateContent", "the provider has no such field")
	}
	for _, name := range []string{"generationConfig", "toolConfig"} {
		if key, config := find(c.body, name); config.Exists() {
			c.object(key, config)
		}
	}
	for _, path := range [][]string{maxTokensPath, budgetPath} {
		if limit := get(c.body, path...); limit.Exists() && codec.Unquoted(limit) == "" {
			c.Add(c.at(path...), "give a number", "it is not a number")
		}
	}
	level, budget := get(c.body, levelPath...), get(c.body, budgetPath...)
	switch n := integer(budget); {
	case level.Exists() && c.row.Version.Before(google.V3):
		c.Add(c.at(levelPath...), "use thinkingBudget", "models before Gemini 3 have no thinking levels")
	case !budget.Exists():
	case c.row.Version >= google.V4:
		c.Add(c.at(budgetPath...), "use thinkingLevel", "Gemini 4 takes no thinking budget")
	case level.Exists():
		c.Add(c.at(budgetPath...), "keep only thinkingLevel", "both a thinking level and a budget are set")
	case c.row.NearestBudget(n) != n:
		c.Add(c.at(budgetPath...), "use -1, or a budget in that range",
			"%d is outside the model's range of %d to %d", n, c.row.MinBudget, c.row.MaxBudget)
	}

	if !c.cached() {
		return
	}
	if c.row.Version >= google.V4 {
		c.Add(c.at("cachedContent"), "put the content in the request", "Gemini 4 has no explicit cache")
		return
	}
	for _, name := range []string{"systemInstruction", "tools", "toolConfig"} {
		if key, member := find(c.body, name); member.Len() > 0 {
			c.Add(key, "move it into the cached content", "it cannot be sent beside cachedContent")
		}
	}
}

func (c *checker) cached() bool { return get(c.body, "cachedContent").Str() != "" }
