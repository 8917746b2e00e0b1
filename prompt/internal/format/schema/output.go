package schema

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/dialect"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/words"
	"github.com/stet/stet/prompt/wire"
)

const (
	// OutputName names the schema of typed output, where a provider needs a name.
	OutputName = "reply"
	// Wrapper is the one property of the object that holds typed output of another
	// type, where a provider needs an object. It is unlikely to be a host's own.
	Wrapper = "wrapped_reply"
)

// Output returns the schema of typed output as the provider's constrained
// decoding takes it. Every value that fits the result fits s too, but for the
// constraints that the notices name, a null for an optional property, and the
// Wrapper. If s cannot be expressed, unfit says why.
func (p Provider) Output(s jsonx.Value) (out jsonx.Value, notices []wire.Notice, unfit string) {
	d := p.outputDialect()
	d.Rules |= p.outputAvoids
	d.Refused = slices.Concat(d.Refused, p.unenforced)
	return p.output(d, s)
}

// LooseOutput is like Output, for a provider that shows the model a schema
// without enforcing it.
func (p Provider) LooseOutput(s jsonx.Value) (out jsonx.Value, unfit string) {
	out, _, unfit = p.output(p.tool, s)
	return out, unfit
}

// outputDialect has the rules that the provider is known to enforce on typed output.
func (p Provider) outputDialect() dialect.Dialect {
	if p.strict.Rules == 0 {
		return p.tool
	}
	d := p.strict
	d.Rules |= p.tool.Rules
	d.Patterns |= p.tool.Patterns
	return d
}

func (p Provider) output(d dialect.Dialect, s jsonx.Value) (out jsonx.Value, notices []wire.Notice, unfit string) {
	d.Rules |= dialect.WellFormed | p.avoids
	d.Describe = words.Constraints
	s, isObject := rootObject(s)
	var faults []dialect.Fault
	if p.objectOutput && !isObject {
		s, faults = d.Wrap(s, Wrapper)
	}
	fit := d.Fit
	if strings.Contains(string(s), `"nullable"`) { // it is no fault, but only a rewritten schema makes it a type
		fit = d.Rewrite
	}
	out, more := fit(s)
	faults = append(faults, more...)
	if worst := dialect.Worst(faults); worst.Effect == dialect.Unfit {
		return "", nil, phrase(worst)
	}
	if lost := loosened(faults); lost != nil {
		detail := strings.Join(lost, "; ") + "; validate the reply with package typed"
		notices = append(notices, wire.Notice{Level: wire.Advice, Code: wire.SchemaChanged, Place: "output", Detail: detail})
	}
	return out, notices, ""
}

// IsObject reports whether s describes one kind of object.
func IsObject(s jsonx.Value) bool {
	_, isObject := rootObject(s)
	return isObject
}

// rootObject reports whether s describes one kind of object. If it does so
// through a reference, as generators write it, that is resolved.
func rootObject(s jsonx.Value) (jsonx.Value, bool) {
	if ref := s.Get("$ref"); ref != "" && isPlainObject(dialect.Target(s, ref.Str())) {
		if flat, _, err := Object(s, true); err == nil {
			s = flat
		}
	}
	if !isPlainObject(s) {
		return s, false
	}
	if s.Get("type") == "" {
		s = s.With(`"object"`, "type")
	}
	return s, true
}

func isPlainObject(s jsonx.Value) bool {
	if slices.ContainsFunc([]string{"$ref", "anyOf", "oneOf", "allOf"}, func(key string) bool { return s.Get(key) != "" }) {
		return false
	}
	return strings.EqualFold(s.Get("type").Str(), "object") || s.Get("type") == "" && s.Get("properties") != ""
}

// CheckOutput reports what the provider refuses in the schema of typed output.
func (p Provider) CheckOutput(found *codec.Findings, path string, s jsonx.Value) {
	const remedy = "change the schema, or ask for it with the Output option of stet, which adapts it"
	switch {
	case !s.IsObject():
		found.Add(path, "give a JSON Schema", "the schema is missing or not a JSON object")
	case p.objectOutput && (s.Get("type").Str() != "object" || s.Get("anyOf") != ""):
		found.Add(path, remedy, "the root of the schema is not one object")
	default:
		addFaults(found, path, remedy, p.outputDialect().Faults(s))
	}
}

// Imported returns a body's output schema as wire.Params holds it.
func Imported(s jsonx.Value) string {
	if !s.IsObject() {
		return ""
	}
	return jsonx.Compact(s)
}
