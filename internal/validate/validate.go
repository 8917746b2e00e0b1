// Package validate checks JSON values against JSON Schemas. It never loads a
// file or a URL, and its messages are the same on every run.
package validate

import (
	"fmt"
	"io"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/stet/stet/internal/dialect"
	"github.com/stet/stet/internal/jsonx"
)

const (
	schemaURL   = "stet:///schema"
	neverLoaded = "is outside the schema and is never loaded; copy it into $defs"
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct{ compiled *jsonschema.Schema }

// Compile compiles a schema of draft 2020-12, or of the draft that it names.
// Paths in a Problem begin with field.
func Compile(field string, schema jsonx.Value) (*Schema, *Problem) {
	s, problem, _ := compile(field, schema)
	return s, problem
}

// CompileAnyDraft is like Compile, but repairs a malformed schema and leaves out
// the patterns that package regexp cannot compile.
func CompileAnyDraft(field string, schema jsonx.Value) (*Schema, *Problem) {
	s, problem, external := compile(field, schema)
	if external || problem == nil && !strings.Contains(string(schema), `"nullable"`) {
		return s, problem
	}
	compilable := dialect.Dialect{Rules: dialect.LocalRefs | dialect.Finite, Patterns: dialect.NotGo}
	repaired, _ := compilable.Rewrite(schema, "")
	return Compile(field, repaired)
}

func compile(field string, schema jsonx.Value) (s *Schema, problem *Problem, external bool) {
	if _, bad := Decode(field, schema); bad != nil {
		return nil, bad, false
	}
	c := jsonschema.NewCompiler()
	c.Draft = jsonschema.Draft2020
	c.LoadURL = func(address string) (io.ReadCloser, error) {
		external = true
		return nil, fmt.Errorf("%s %s", address, neverLoaded)
	}
	s = new(Schema)
	err := c.AddResource(schemaURL, strings.NewReader(string(schema)))
	if err == nil {
		s.compiled, err = c.Compile(schemaURL)
	}
	if err != nil {
		return nil, explain(field, schema, err)[0], external
	}
	return s, nil, false
}

// Validate returns everything that is wrong with v, sorted by path, or nil.
func (s *Schema) Validate(v jsonx.Value) []*Problem {
	decoded, bad := Decode("$", v)
	if bad != nil {
		return []*Problem{bad}
	}
	if err := s.compiled.Validate(decoded); err != nil {
		return explain("$", v, err)
	}
	return nil
}
