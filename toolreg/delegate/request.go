package delegate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/toolreg"
)

// A Request is a checked call of the delegate verb. It has a Brief or a Script.
type Request struct {
	// Title names the work for people: one line of at most 256 bytes.
	Title string

	// Brief is the child's first message. It is Verbatim: nothing in it is
	// escaped, so a parent can write reserved tags to its child.
	Brief history.Block
	// Prompt is the parent's system prompt for the child: see [Config.System].
	Prompt string
	// AgentID names another agent to run the child as. The host must check that
	// the parent may use it.
	AgentID string
	// Tools are those that the parent allows, or nil for all: see [Request.Grants].
	Tools []string
	// Output is the schema of a typed child's result, or nil.
	Output *toolreg.Schema
	// Detached means that the parent does not wait for the child or get its result.
	Detached bool

	// Script is a program for the host to run.
	Script string
	// Input is the argument of Script, as JSON text.
	Input string
}

// Grants returns the tools of the child's agent that the parent also allows. In
// both the argument and the result, nil means all, as for [toolreg.Registry.Grant].
func (r Request) Grants(agent []string) []string {
	switch {
	case r.Tools == nil:
		return slices.Clone(agent)
	case agent == nil:
		return slices.Clone(r.Tools)
	}
	return slices.DeleteFunc(slices.Clone(agent), func(name string) bool { return !slices.Contains(r.Tools, name) })
}

func invalid(field, format string, args ...any) error {
	return &toolreg.FieldError{Field: clip.Ellipsis(field, 120), Problem: fmt.Sprintf(format, args...)}
}

// Parse reads the arguments of a call of the delegate verb. The brief is input,
// or else brief, or else a prompt that came alone. A string is used as it is and
// any other value as fenced JSON. Null and blank arguments count as left out.
//
// The error is a [*toolreg.FieldError], written for the model.
func (c Config) Parse(args string) (Request, error) {
	given, err := c.arguments(args)
	if err != nil {
		return Request{}, err
	}
	req := Request{
		Title:    clip.Ellipsis(show.OneLine(given["title"].Str()), 256),
		Detached: given["await"] == "false",
	}
	refuse := func(why string, names ...string) error {
		if i := slices.IndexFunc(names, func(name string) bool { return given[name] != "" }); i >= 0 {
			return invalid(names[i], "cannot be given with %s", why)
		}
		return nil
	}
	if given["agentId"] != "" {
		if err := refuse("agentId, since that agent has its own prompt", "prompt"); err != nil {
			return Request{}, err
		}
	}
	brief := cmp.Or(given["input"], given["brief"])
	if brief == "" && given["script"] == "" {
		brief = given["prompt"]
		given["prompt"] = ""
	}
	if req.Detached {
		const why = "await: false, which takes only a brief and a title"
		if err := refuse(why, "script", "prompt", "agentId", "tools", "output"); err != nil {
			return Request{}, err
		}
	}
	if given["script"] != "" {
		if err := refuse("script, which takes only an input and a title", "brief", "prompt", "agentId", "tools", "output"); err != nil {
			return Request{}, err
		}
		req.Script = given["script"].Str()
		req.Input = string(given["input"])
		return req, nil
	}
	if brief == "" {
		return Request{}, invalid("brief", "is required: say what the child should do, with all that it needs to know")
	}
	req.Brief = history.Block{Kind: history.KindText, Text: briefText(brief), Verbatim: true}
	req.Prompt = given["prompt"].Str()
	req.AgentID = given["agentId"].Str()

	if given["tools"] != "" {
		if err := json.Unmarshal([]byte(given["tools"]), &req.Tools); err != nil {
			return Request{}, invalid("tools", "must be an array of names")
		}
	}
	if given["output"] != "" {
		req.Output, err = toolreg.CompileSchema(string(given["output"]))
		if bad := (*toolreg.FieldError)(nil); errors.As(err, &bad) {
			return Request{}, invalid("output"+strings.TrimPrefix(bad.Field, "$"), "%s", bad.Problem)
		}
	}
	return req, nil
}

// arguments returns those that were given, each declared and of the right type.
func (c Config) arguments(args string) (map[string]jsonx.Value, error) {
	if most := fallback.Limit(c.MaxBytes, 256<<10); len(args) > most {
		return nil, invalid("$", "the arguments have %d bytes; the limit is %d, so refer to large material instead of including it",
			len(args), most)
	}
	object, err := jsonx.ParseObject(cmp.Or(args, "{}"))
	if err != nil {
		return nil, invalid("$", "%v", err)
	}
	schema, err := jsonx.Parse(c.Tool().Schema)
	if err != nil {
		return nil, invalid("Verb.Input", "%v", err)
	}
	given := map[string]jsonx.Value{}
	for name, value := range object.Members() {
		switch {
		case !value.Exists() || value.IsString() && strings.TrimSpace(value.Str()) == "":
			continue
		case schema.Get("properties", name) == "":
			return nil, invalid(name, "is not an argument of this tool")
		case given[name] != "":
			return nil, invalid(name, "given twice")
		case slices.Contains([]string{"title", "script", "prompt", "agentId"}, name) && !value.IsString():
			return nil, invalid(name, "must be a string")
		case name == "await" && value != "true" && value != "false":
			return nil, invalid(name, "must be true or false")
		}
		given[name] = value
	}
	return given, nil
}

func briefText(brief jsonx.Value) string {
	if brief.IsString() {
		return brief.Str()
	}
	return show.FencedJSON(string(brief))
}
