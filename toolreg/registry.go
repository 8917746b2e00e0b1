// Package toolreg keeps a host's tools out of the prompt until they are needed.
//
// A few tools, called verbs, are in every request. The other tools are
// callable: the model sees one line for each. It can read a tool's contract
// (the description and schemas), and runs the tool through the call verb.
// Invalid input runs nothing and is answered with the contract. Once the model
// has used one of the host's builtin tools, that tool is promoted: it is
// declared in the request like any ordinary tool.
//
// For a host that only has many tools, history.Tool.Deferred is simpler. This
// package adds grants, validation, and tools that agents author. [Seed] returns
// the tools of an agent on Seed Hypermedia, a network of signed, linked
// documents.
//
//	reg, err := toolreg.New(toolreg.Seed())   // once
//	reg, err = reg.With(authored...)          // per agent
//	reg = reg.Grant(grants)
//
//	in.Tools = reg.Tools(msgs, "")            // per request
//	for _, call := range reply.Calls() {
//		route := reg.Route(call)              // an answer, or a tool to run
//	}
//
// Promotion is a pure function of the history, so it needs no storage and
// survives a restart. It only lengthens the list of tools. If the model
// supports it, the compiler appends that change, which keeps the prompt cache.
//
// The host runs tools and stores each authored [Document]. This package does no
// I/O: a schema never loads a file or a URL.
package toolreg

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
)

// A Registry is a set of tools with their schemas compiled. It is immutable and
// safe for concurrent use: a change returns a new Registry that shares the rest.
type Registry struct {
	config Config
	tools  map[string]tool
	// runtimes are those of the Config that the host can run.
	runtimes []Runtime
}

type tool struct {
	doc           Document
	input, output *Schema // input is narrowed; doc.Input is not
	narrowed      string  // a paragraph for each narrowing
	verb          bool
	withheld      bool // not granted, or narrowed to nothing
}

func (t tool) available() bool { return t.input != nil && !t.withheld && !t.doc.Disabled }
func (t tool) callable() bool  { return t.available() && !t.verb }

// New returns a registry of the verbs and builtins in config. The error is a
// [*FieldError].
func New(config Config) (*Registry, error) {
	config = config.withDefaults()
	r := &Registry{config: config, tools: map[string]tool{}, runtimes: config.Runtimes}
	switch {
	case config.CallVerb != "" && config.CallVerb == config.ReadVerb:
		return nil, field.Errorf("CallVerb", "must differ from ReadVerb")
	case r.pageBytes("") < minPageBytes:
		return nil, field.Errorf("MaxResultBytes", "leaves no room for a page beside the notes; raise it to 2 KiB or more")
	}
	for i, d := range slices.Concat(config.Verbs, config.Builtins) {
		t, err := config.newTool(d, Builtin)
		if _, taken := r.tools[d.Name]; taken {
			err = field.Errorf("name", "%q is used twice", d.Name)
		}
		t.verb = i < len(config.Verbs)
		if bad := (*FieldError)(nil); errors.As(err, &bad) {
			at := validate.Element("Verbs", i)
			if !t.verb {
				at = validate.Element("Builtins", i-len(config.Verbs))
			}
			bad = &FieldError{Field: at + "." + bad.Field, Problem: bad.Problem}
			if t.verb || config.OnBadBuiltin == nil {
				return nil, bad
			}
			config.OnBadBuiltin(d, bad)
			continue
		}
		r.tools[d.Name] = t
	}
	return r, nil
}

func (r *Registry) clone() *Registry { return &Registry{r.config, maps.Clone(r.tools), r.runtimes} }

// With returns a registry that also has the given authored tools. Each replaces
// any authored tool of the same name. Their schemas must suit [CompileSchema].
// A new tool needs a runtime that the host can run. A stored one, which has its
// Kind, is kept from the model while the host cannot. The error wraps a [*FieldError].
func (r *Registry) With(authored ...Document) (*Registry, error) {
	next := r.clone()
	for _, d := range authored {
		if d.Runtime == "" && len(r.runtimes) > 0 {
			d.Runtime = r.runtimes[0].Name
		}
		t, err := r.config.newTool(d, Lambda)
		t.withheld = findRuntime(r.runtimes, d.Runtime) == nil
		if err == nil && t.withheld && (d.Kind == "" || findRuntime(r.config.Runtimes, d.Runtime) == nil) {
			err = field.Errorf("runtime", "%s", r.runtimeChoices())
		}
		if r.tools[d.Name].doc.Kind == Builtin || slices.Contains(r.config.Reserved, d.Name) {
			err = field.Errorf("name", "belongs to one of the host's tools; choose another")
		}
		if err != nil {
			return nil, fmt.Errorf("tool %.64q: %w", d.Name, err)
		}
		next.tools[d.Name] = t
	}
	return next, nil
}

// Without returns a registry without the named authored tools. For any other
// name the error is a [*FieldError].
func (r *Registry) Without(names ...string) (*Registry, error) {
	next := r.clone()
	for _, name := range names {
		if r.tools[name].doc.Kind != Lambda {
			return nil, field.Errorf("name", "there is no authored tool %.64q, and a builtin cannot be deleted", name)
		}
		delete(next.tools, name)
	}
	return next, nil
}

// Grant returns a registry in which, of the callable builtins, only those named
// can be seen or run. Verbs and authored tools need no grant. A nil or empty list
// keeps none, and unknown names are ignored. Granting again can only take more away.
func (r *Registry) Grant(names []string) *Registry {
	next := r.clone()
	next.withhold(func(t tool) bool { return !t.verb && t.doc.Kind == Builtin && !slices.Contains(names, t.doc.Name) })
	return next
}

// Narrow returns a registry in which an enum of strings in a tool's input is cut
// to the values that the host supports: in its contract, which gets a note, in
// validation, and in the schema given to the provider. The tool's document and
// version do not change. With no values the tool is left out altogether.
// Narrowing the runtime of [Config.Sandbox] also limits authored tools.
//
//	reg.Narrow("execute", "runtime", "python", "shell")
//
// The error is a [*FieldError].
func (r *Registry) Narrow(name, property string, values ...string) (*Registry, error) {
	t, ok := r.tools[name]
	if !ok {
		return nil, field.Errorf("name", "there is no tool %.64q", name)
	}
	schema := jsonx.Value(t.input.text)
	enum := schema.Get("properties", property, "enum")
	if !enum.IsArray() {
		return nil, field.Errorf("property", "the input of %q has no enum %.64q", name, property)
	}
	var all, kept []string
	for _, value := range enum.Items() {
		all = append(all, value.Str())
		if value.IsString() && slices.Contains(values, value.Str()) {
			kept = append(kept, string(value))
		}
	}
	for i, value := range values {
		if !slices.Contains(all, value) {
			return nil, field.Errorf(validate.Element("values", i), "%.64q is not one of: %s", value, strings.Join(all, ", "))
		}
	}
	switch len(kept) {
	case 0:
		t.withheld = true
	case len(all):
	default:
		var err error
		schema = schema.With(jsonx.Value("["+strings.Join(kept, ",")+"]"), "properties", property, "enum")
		if t.input, err = compileSchema("input", string(schema), false); err != nil {
			return nil, err
		}
		t.narrowed += fmt.Sprintf("\n\n%s `%s`: %s.", r.config.NarrowedNote, property, strings.Join(kept, ", "))
	}
	next := r.clone()
	next.tools[name] = t
	if name == r.config.Sandbox && property == "runtime" {
		next.keepRuntimes(values)
	}
	return next, nil
}

// keepRuntimes withdraws the other runtimes, and the authored tools that need them.
func (r *Registry) keepRuntimes(values []string) {
	r.runtimes = slices.DeleteFunc(slices.Clone(r.runtimes), func(rt Runtime) bool {
		return !slices.Contains(values, cmp.Or(rt.InSandbox, rt.Name))
	})
	r.withhold(func(t tool) bool { return t.doc.Kind == Lambda && findRuntime(r.runtimes, t.doc.Runtime) == nil })
}

func (r *Registry) withhold(matches func(tool) bool) {
	for name, t := range r.tools {
		t.withheld = t.withheld || matches(t)
		r.tools[name] = t
	}
}

// Lookup returns a tool's document with its defaults filled in, which is the
// form to store. It also finds tools that are disabled or not granted.
func (r *Registry) Lookup(name string) (Document, bool) {
	t, ok := r.tools[name]
	return t.doc, ok
}

// Callables returns the builtin and authored tools that are enabled and
// granted, sorted by name.
func (r *Registry) Callables() []Document {
	var docs []Document
	for _, t := range r.tools {
		if t.callable() {
			docs = append(docs, t.doc)
		}
	}
	slices.SortFunc(docs, func(a, b Document) int { return cmp.Compare(a.Name, b.Name) })
	return docs
}

func (r *Registry) verbs() []Document {
	var docs []Document
	for _, d := range r.config.Verbs {
		if t := r.tools[d.Name]; t.available() {
			docs = append(docs, t.doc)
		}
	}
	return docs
}
