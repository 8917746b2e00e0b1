// Package validate checks JSON values against JSON Schemas. It never loads a
// file or a URL, and its messages are the same on every run. What it cannot
// check, it refuses.
package validate

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/dialect"
	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
)

const (
	schemaURL   = "stet:///schema"
	neverLoaded = "a part outside the schema is never loaded"

	// patternTime is how long one value may spend in patterns that backtrack.
	patternTime = time.Second
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	document any
	// shared is nil if the schema has a pattern that backtracks. Each use then
	// compiles it again, to have a time limit of its own.
	shared *jsonschema.Schema
}

// Compile compiles a schema of draft 2020-12, or of the draft that it names.
// Paths in an error begin with path.
func Compile(path string, schema jsonx.Value) (*Schema, *field.Error) {
	document, bad := Decode(path, schema)
	if bad != nil {
		return nil, bad
	}
	s := &Schema{document: document}
	backtracks := false
	compiled, err := s.compile(func(pattern string) jsonschema.Regexp {
		backtracks = true
		return slowPattern{source: pattern}
	})
	if outside := (*jsonschema.LoadURLError)(nil); errors.As(err, &outside) {
		return nil, field.Errorf(path, "%s; copy %s into $defs", neverLoaded, outside.URL)
	}
	if err != nil {
		return nil, explain(path, document, err)[0]
	}
	if !backtracks {
		s.shared = compiled
	}
	return s, nil
}

// CompileAnyDraft is like Compile, but first repairs a malformed schema, where
// that loses no constraint.
func CompileAnyDraft(path string, schema jsonx.Value) (*Schema, *field.Error) {
	s, problem := Compile(path, schema)
	if problem == nil && !strings.Contains(string(schema), `"nullable"`) || problem != nil && strings.HasPrefix(problem.Problem, neverLoaded) {
		return s, problem
	}
	repaired, faults := dialect.Dialect{Rules: dialect.LocalRefs}.Rewrite(schema)
	if worst := dialect.Worst(faults); worst.Effect != dialect.Equivalent {
		return nil, field.Errorf(path+worst.Path, "%s, so no value could be checked", worst.Problem)
	}
	return Compile(path, repaired)
}

// compile passes slow the patterns that package regexp lacks the syntax for.
func (s *Schema) compile(slow func(pattern string) jsonschema.Regexp) (*jsonschema.Schema, error) {
	c := jsonschema.NewCompiler()
	c.DefaultDraft(jsonschema.Draft2020)
	c.AssertFormat()
	c.UseLoader(jsonschema.SchemeURLLoader{}) // it knows no scheme
	c.UseRegexpEngine(func(pattern string) (jsonschema.Regexp, error) {
		if re, err := regexp.Compile(pattern); err == nil {
			return re, nil
		}
		if slow == nil { // it is a value of the format "regex"
			return nil, nil
		}
		return slow(pattern), nil
	})
	if err := c.AddResource(schemaURL, s.document); err != nil {
		return nil, err
	}
	compiled, err := c.Compile(schemaURL)
	slow = nil
	return compiled, err
}

// A check is one use of a Schema.
type check struct {
	*jsonschema.Schema
	spent time.Duration
	// err says that a pattern could not be matched. Reporting that as a mismatch
	// would let the value through under "not".
	err error
}

func (s *Schema) begin() *check {
	c := &check{Schema: s.shared}
	if s.shared == nil {
		// It has compiled before.
		c.Schema, _ = s.compile(func(pattern string) jsonschema.Regexp {
			re, _ := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
			return slowPattern{pattern, re, c}
		})
	}
	return c
}

// A slowPattern is matched by backtracking, as lookaround and backreferences need.
type slowPattern struct {
	source string
	re     *regexp2.Regexp // nil if it is malformed
	check  *check
}

func (p slowPattern) String() string { return p.source }

func (p slowPattern) MatchString(text string) bool {
	if p.re == nil {
		p.check.err = fmt.Errorf("it cannot be checked, since the schema's pattern %.80q is malformed", p.source)
	}
	if p.check.err != nil {
		return false
	}
	start := time.Now()
	p.re.MatchTimeout = patternTime - p.check.spent
	matched, err := p.re.MatchString(text)
	p.check.spent += time.Since(start)
	if err != nil || p.check.spent >= patternTime {
		p.check.err = fmt.Errorf("checking it against the pattern %.80q takes too long; send a shorter value", p.source)
	}
	return matched
}

// Validate returns everything that is wrong with v, sorted by path, or nil.
func (s *Schema) Validate(v jsonx.Value) []*field.Error {
	decoded, bad := Decode("$", v)
	if bad != nil {
		return []*field.Error{bad}
	}
	c := s.begin()
	err := c.Validate(decoded)
	switch {
	case c.err != nil:
		return []*field.Error{field.Errorf("$", "%v", c.err)}
	case err != nil:
		return explain("$", decoded, err)
	}
	return nil
}

// explain turns the validator's tree of errors about a decoded value into a list. The
// validator ranges over maps, so everything is sorted to keep prompts repeatable.
func explain(root string, value any, err error) []*field.Error {
	if invalid := (*jsonschema.SchemaValidationError)(nil); errors.As(err, &invalid) {
		err = invalid.Err
	}
	var tree *jsonschema.ValidationError
	if !errors.As(err, &tree) {
		return []*field.Error{field.Errorf(root, "%v", err)}
	}
	var list []*field.Error
	english := message.NewPrinter(language.English)
	for todo := []*jsonschema.ValidationError{tree}; len(todo) > 0; {
		e := todo[0]
		todo = append(todo[1:], e.Causes...)
		if len(e.Causes) > 0 {
			continue
		}
		if unknown, ok := e.ErrorKind.(*kind.AdditionalProperties); ok {
			slices.Sort(unknown.Properties)
		}
		list = append(list, field.Errorf(locate(root, value, e.InstanceLocation), "%s", e.ErrorKind.LocalizedString(english)))
	}
	slices.SortFunc(list, func(a, b *field.Error) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(b.Problem, a.Problem))
	})
	return slices.CompactFunc(list, func(a, b *field.Error) bool { return *a == *b })
}

// locate follows the validator's steps through a value, since the step "0" may be an index or a key.
func locate(path string, value any, steps []string) string {
	for _, step := range steps {
		switch v := value.(type) {
		case map[string]any:
			path, value = Member(path, step), v[step]
		case []any:
			if i, err := strconv.Atoi(step); err == nil && i < len(v) {
				path, value = Element(path, i), v[i]
			}
		}
	}
	return path
}

const maxKeyBytes = 120

var plainKey = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$-]*$`)

// Member returns the path of an object's member.
func Member(path, key string) string {
	if key = clip.Ellipsis(key, maxKeyBytes); plainKey.MatchString(key) {
		return path + "." + key
	}
	return path + "[" + strconv.Quote(key) + "]"
}

// Element returns the path of an array's element.
func Element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
