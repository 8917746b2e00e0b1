// Package schema fits the JSON Schemas of tools and of typed output to what providers take.
package schema

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/dialect"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

// Adapt runs adapt on each tool that is not built in, and reports the outcome.
// Adapt's function returns the tool to send and a phrase for each thing lost, or
// an error to leave the tool out.
func Adapt(tools []history.Tool, adapt func(history.Tool) (history.Tool, []string, error)) ([]history.Tool, []wire.Notice) {
	out := make([]history.Tool, 0, len(tools))
	var notices []wire.Notice
	for _, tool := range tools {
		if tool.Builtin {
			out = append(out, tool)
			continue
		}
		report := func(level wire.Level, code wire.Code, detail string) {
			notices = append(notices, wire.Notice{
				Level: level, Code: code, Source: "tool:" + tool.Name, Place: "tools",
				Detail: "tool " + strconv.Quote(tool.Name) + detail,
			})
		}
		adapted, lost, err := adapt(tool)
		switch {
		case err != nil:
			report(wire.Repair, wire.ToolDropped, " is left out: "+err.Error())
			continue
		case len(lost) > 0:
			report(wire.Repair, wire.SchemaChanged, ": "+strings.Join(lost, "; "))
		case misshapen(jsonx.Value(tool.Schema)):
			report(wire.Advice, wire.SchemaChanged, `: its schema declares no parameters; write it as {"type":"object","properties":{…}}`)
		case tool.Schema != "" && adapted.Schema != tool.Schema:
			report(wire.Info, wire.SchemaChanged, ": its schema is rewritten for the provider, with the same meaning")
		}
		out = append(out, adapted)
	}
	return out, notices
}

// misshapen reports whether s looks like a bare map of parameters, or a whole tool, given in place of a schema.
func misshapen(s jsonx.Value) bool {
	declares := slices.ContainsFunc([]string{"properties", "$ref", "allOf", "anyOf", "oneOf"}, func(key string) bool { return s.Get(key) != "" })
	return s.IsObject() && !declares && s.Get("type") != `"object"` && Standard(s).Len() < s.Len()
}

// Empty is the schema of a tool that takes no arguments.
const Empty jsonx.Value = `{"type":"object","properties":{}}`

// sound has the rules under which a root can be flattened, if it is an object at all.
var sound = dialect.Dialect{Rules: dialect.LocalRefs | dialect.Finite, Describe: words.Constraints}

// Object returns s with "type":"object" at its root, as providers demand of a
// tool: see [dialect.Dialect.Flatten]. Lost has a phrase for each constraint that
// did not survive. S is empty or has passed jsonx.Parse.
func Object(s jsonx.Value, rootUnions bool) (out jsonx.Value, lost []string, err error) {
	if !s.Exists() || s == "true" || s.IsObject() && s.Len() == 0 {
		return Empty, nil, nil
	}
	out, faults, err := sound.Flatten(s, rootUnions)
	return out, loosened(faults), err
}

// Tool returns the schema of a tool as the provider takes it, and a phrase for
// each constraint that the provider no longer gets as one.
func (p Provider) Tool(s jsonx.Value) (out jsonx.Value, lost []string, err error) {
	out, lost, err = Object(s, p.rootUnions)
	if err != nil {
		var faults []dialect.Fault
		s, faults = sound.Rewrite(s)
		out, lost, err = Object(s, p.rootUnions)
		lost = append(lost, loosened(faults)...)
	}
	if err != nil {
		return "", nil, err
	}
	d := p.tool
	d.Describe = words.Constraints
	d.Rules |= p.avoids
	out, faults := d.Fit(out)
	if worst := dialect.Worst(faults); worst.Effect == dialect.Unfit {
		return "", nil, errors.New(phrase(worst) + "; simplify the schema")
	}
	if out.Get("type") != `"object"` { // it went into the branches of a union
		out = out.With(`"object"`, "type")
	}
	return out, append(lost, loosened(faults)...), nil
}

func phrase(f dialect.Fault) string { return f.Problem + " at schema" + f.Path }

func loosened(faults []dialect.Fault) []string {
	var lost []string
	for _, f := range faults {
		if f.Effect == dialect.Loosened {
			lost = append(lost, phrase(f)+", so it is not enforced")
		}
	}
	return lost
}

func addFaults(found *codec.Findings, path, remedy string, faults []dialect.Fault) {
	for _, f := range faults {
		found.Add(path+f.Path, remedy, "%s", f.Problem)
	}
}

// CheckTool reports what the provider refuses in the schema of any tool, apart
// from the type of its root.
func (p Provider) CheckTool(found *codec.Findings, path string, s jsonx.Value) {
	for _, keyword := range [...]string{"oneOf", "allOf", "anyOf"} {
		if !p.rootUnions && p.tool.Rules != 0 && s.Get(keyword) != "" {
			found.Add(path+"."+keyword, "move it under a property", "the root of the schema uses %s", keyword)
			s = s.Without(keyword)
		}
	}
	addFaults(found, path, "correct the schema, or compile the request with stet, which adapts it", p.tool.Faults(s))
}

// CheckStrict reports what else the provider refuses in the schema of a strict tool.
func (p Provider) CheckStrict(found *codec.Findings, path string, s jsonx.Value) {
	d := p.strict
	d.Refused = slices.Concat(d.Refused, p.unenforced)
	for _, f := range d.Faults(s) {
		found.Add(path+f.Path, "change the schema, or turn strict off", "in strict mode, %s", f.Problem)
	}
}

// NotStrict words the loss of strict mode over the given finding.
func NotStrict(why wire.Finding) string {
	return "it is sent without strict mode, since " + strings.TrimPrefix(why.Problem, "in strict mode, ") + " at " + why.Path
}

// Standard returns s without the keywords that are not JSON Schema's.
// OpenAPI's "nullable" becomes a type.
func Standard(s jsonx.Value) jsonx.Value {
	out, _ := dialect.Dialect{Rules: dialect.Standard}.Fit(s)
	return out
}

// CheckStandard reports the keywords that [Standard] would remove.
func CheckStandard(found *codec.Findings, path string, s jsonx.Value) {
	const remedy = `remove it; in place of "nullable", list "null" among the types`
	addFaults(found, path, remedy, dialect.Dialect{Rules: dialect.Standard}.Faults(s))
}

// parameterName returns a name that Claude takes for a top-level property.
func parameterName(name string) string {
	return legal.Name(name, wire.NameRule{Max: 64, Extra: "_.-"})
}

// Renamed compares a tool's schema before and after it was adapted. It returns
// the original name of each parameter that got a new one, by the new name.
func Renamed(before, after jsonx.Value) map[string]string {
	if before == after || before.Get("properties") == after.Get("properties") {
		return nil
	}
	sent := keys(after.Get("properties"))
	var given map[string]string
	// Flattening and references can bring a parameter from anywhere in the schema.
	for text := range before.Strings() {
		if name := parameterName(text.Str()); sent[name] && !sent[text.Str()] {
			if given == nil {
				given = map[string]string{}
			}
			given[name] = text.Str()
		}
	}
	return given
}

func keys(object jsonx.Value) map[string]bool {
	set := map[string]bool{}
	for key := range object.Members() {
		set[key] = true
	}
	return set
}

// RenameArgs gives the top-level keys of a call's arguments their new names, and
// leaves every other byte alone. It also returns the names that undo the change.
// A key keeps its name if the arguments already have the new one.
func RenameArgs(args string, names map[string]string) (renamed string, undo map[string]string) {
	if len(names) == 0 {
		return args, nil
	}
	object, err := jsonx.ParseObject(args)
	if err != nil {
		return args, nil
	}
	taken := keys(object)
	var edits []jsonx.Edit
	end := 0 // of the member before
	for key, value := range (jsonx.Span{Value: object, At: strings.IndexByte(args, '{')}).Fields() {
		if name, ok := names[key]; ok && !taken[name] {
			if undo == nil {
				undo = map[string]string{}
			}
			undo[name] = key
			from, to := end+strings.IndexByte(args[end:], '"'), strings.LastIndexByte(args[:value.At], '"')+1
			edits = append(edits, jsonx.Edit{Old: jsonx.Span{Value: jsonx.Value(args[from:to]), At: from}, New: string(jsonx.Quote(name))})
		}
		end = value.At + len(value.Value)
	}
	return string(jsonx.Apply(jsonx.Value(args), edits)), undo
}
