package delegate

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/fallback"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/show"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/toolreg"
)

// A Request is a checked call of the delegate verb. It has a Brief or a Script.
type Request struct {
	// Title names the work for people: one line of at most 256 bytes.
	Title string

	// Brief is the child's first message. Reserved tags in it are escaped, unless
	// [Config.ReplaceSystem] gives the parent the host's authority anyway.
	Brief history.Block
	// Prompt is the parent's system prompt for the child: see [Config.System].
	Prompt string
	// AgentID names another agent to run the child as. The host must check that
	// the parent may use it.
	AgentID string
	// Tools are those that the parent allows, or nil if it set no limit. See
	// [Config.Tools] and [Request.Limit].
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

// Limit returns the registry of the child's agent, less the callable tools that
// the parent does not allow.
func (r Request) Limit(agent *toolreg.Registry) *toolreg.Registry {
	if r.Tools == nil {
		return agent
	}
	child := agent.Grant(r.Tools)
	var authored []string // which need no grant
	for _, d := range child.Callables() {
		if !slices.Contains(r.Tools, d.Name) {
			authored = append(authored, d.Name)
		}
	}
	child, _ = child.Without(authored...)
	return child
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
	brief := cmp.Or(given["input"], given["brief"])
	if brief == "" && given["script"] == "" && given["agentId"] == "" {
		brief = given["prompt"]
		delete(given, "prompt")
	}
	if err := checkCombination(given); err != nil {
		return Request{}, err
	}
	req := Request{Title: clip.Ellipsis(show.OneLine(given["title"].Str()), 256), Detached: given["await"] == "false"}
	if given["script"] != "" {
		req.Script = given["script"].Str()
		req.Input = string(given["input"])
		return req, nil
	}
	if brief == "" {
		return Request{}, field.Errorf("brief", "is required: say what the child should do, with all that it needs to know")
	}
	req.Brief = history.Block{Kind: history.KindText, Text: briefText(brief), Verbatim: c.ReplaceSystem}
	req.Prompt = given["prompt"].Str()
	req.AgentID = given["agentId"].Str()

	if given["tools"] != "" {
		if json.Unmarshal([]byte(given["tools"]), &req.Tools) != nil {
			return Request{}, field.Errorf("tools", "must be an array of names")
		}
	}
	if given["output"] != "" {
		req.Output, err = toolreg.CompileSchema(string(given["output"]))
		if bad := (*toolreg.FieldError)(nil); errors.As(err, &bad) {
			return Request{}, field.Errorf("output"+strings.TrimPrefix(bad.Field, "$"), "%s", bad.Problem)
		}
	}
	return req, nil
}

// checkCombination refuses an argument that another rules out.
func checkCombination(given map[string]jsonx.Value) error {
	var why string
	var excluded []string
	switch {
	case given["await"] == "false":
		why, excluded = "await: false, which takes only a brief and a title", []string{"script", "prompt", "agentId", "tools", "output"}
	case given["script"] != "":
		why, excluded = "script, which takes only an input and a title", []string{"brief", "prompt", "agentId", "tools", "output"}
	case given["agentId"] != "":
		why, excluded = "agentId, since that agent has its own prompt", []string{"prompt"}
	}
	for _, name := range excluded {
		if given[name] != "" {
			return field.Errorf(name, "cannot be given with %s", why)
		}
	}
	return nil
}

// arguments returns those that were given, each declared and of the right type.
func (c Config) arguments(args string) (map[string]jsonx.Value, error) {
	if most := fallback.Limit(c.MaxBytes, 256<<10); len(args) > most {
		return nil, field.Errorf("$", "the arguments have %d bytes; the limit is %d, so refer to large material instead of including it",
			len(args), most)
	}
	object, err := jsonx.ParseObject(cmp.Or(args, "{}"))
	if err != nil {
		return nil, field.Errorf("$", "%v", err)
	}
	schema, err := jsonx.Parse(c.Tool().Schema)
	if err != nil {
		return nil, field.Errorf("Verb.Input", "%v", err)
	}
	given := map[string]jsonx.Value{}
	for name, value := range object.Members() {
		switch {
		case !value.Exists() || value.IsString() && strings.TrimSpace(value.Str()) == "":
			continue
		case schema.Get("properties", name) == "":
			return nil, field.Errorf(name, "is not an argument of this tool")
		case given[name] != "":
			return nil, field.Errorf(name, "given twice")
		case slices.Contains([]string{"title", "script", "prompt", "agentId"}, name) && !value.IsString():
			return nil, field.Errorf(name, "must be a string")
		case name == "await" && value != "true" && value != "false":
			return nil, field.Errorf(name, "must be true or false")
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
