package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/stet/stet/internal/dialect"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/legal"
	"github.com/stet/stet/prompt/wire"
)

func describe(keywords jsonx.Value) string { return "Must also satisfy: " + string(keywords) }

// sound has the rules under which a root can be flattened, if it is an object at all.
var sound = dialect.Dialect{Rules: dialect.LocalRefs | dialect.Finite, Describe: describe}

// Tool returns the schema of a tool as the provider takes it, and a phrase for
// each constraint that the provider no longer gets as one. At render version 1,
// what the provider accepted stays as it was, and so does the set of tools kept.
func (p Provider) Tool(s jsonx.Value, render int) (out jsonx.Value, lost []string, err error) {
	out, lost, err = Object(s, p.rootUnions)
	if err != nil && render > 1 {
		var faults []dialect.Fault
		s, faults = sound.Rewrite(s, "")
		out, lost, err = Object(s, p.rootUnions)
		lost = append(lost, loosened(faults)...)
	}
	if err != nil {
		return "", nil, err
	}
	d := p.tool
	d.Describe = describe
	if render > 1 {
		d.Rules |= p.avoids
		if unions := outline(s); unions != "" && !p.rootUnions {
			text := strings.TrimSpace(out.Get("description").Str() + "\n" + describe(unions))
			out = out.With(jsonx.Quote(text), "description")
		}
	} else if d.Rules&dialect.HasItems != 0 {
		out = withItems(out)
	}
	out, faults := d.Fit(out)
	if worst := dialect.Worst(faults); worst.Effect == dialect.Unfit {
		return "", nil, errors.New(phrase(worst) + "; simplify the schema")
	}
	if out.Get("type") != `"object"` { // it went into the branches of a union
		out = out.With(`"object"`, "type")
	}
	return out, append(lost, loosened(faults)...), nil
}

// withItems gives items to the arrays that lack them, as render version 1 spells it.
func withItems(s jsonx.Value) jsonx.Value {
	most := maxWork / len(s) // beyond that, the dialect's own repair is cheaper
	var lacking []jsonx.Value
	dialect.Walk(s, func(sub jsonx.Value) {
		if strings.Contains(string(sub.Get("type")), `"array"`) && sub.Get("items") == "" && len(lacking) < most {
			lacking = append(lacking, sub)
		}
	})
	for _, sub := range lacking { // parents come first, and the edit leaves their children's text alone
		s = jsonx.Value(strings.ReplaceAll(string(s), string(sub), `{"items":{},`+string(sub[1:])))
	}
	return s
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

// parameterName returns a name that Claude takes for a top-level property.
func parameterName(name string) string { return legal.Name(name, wire.NameRule{Max: 64, Extra: "_.-"}) }

// Renamed compares a tool's schema before and after it was adapted. It returns
// the original name of each parameter that got a new one, by the new name.
func Renamed(before, after jsonx.Value) map[string]string {
	if before == after {
		return nil
	}
	sent := map[string]bool{}
	for name := range after.Get("properties").Members() {
		sent[name] = true
	}
	var given map[string]string
	// Flattening and references can bring a parameter from anywhere in the schema.
	jsonx.MapStrings(before, func(text string) string {
		if name := parameterName(text); sent[name] && !sent[text] {
			if given == nil {
				given = map[string]string{}
			}
			given[name] = text
		}
		return text
	})
	return given
}
