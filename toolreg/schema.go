package toolreg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/internal/jsonx"
)

const (
	maxSchemaBytes = 64 << 10
	maxNesting     = 64
	maxFieldBytes  = 120
	maxProblemSize = 240
	schemaURL      = "stet:///schema"
)

// A FieldError says which part of a document, a schema or an input is wrong.
// Its text is written to be shown to the model that made the mistake.
type FieldError struct {
	Field   string // such as "name", "input.properties.city" or "$.stops[0]"
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

func fieldError(field, format string, args ...any) *FieldError {
	return &FieldError{clip.Ellipsis(field, maxFieldBytes), clip.Ellipsis(fmt.Sprintf(format, args...), maxProblemSize)}
}

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	text     string
	compiled *jsonschema.Schema
}

// CompileSchema compiles a schema that a model or a user wrote, of up to 64 KiB.
// Its root must say "type": "object", and it may use only these keywords, which
// are cheap to check and widely understood by providers:
//
//	type description properties required additionalProperties enum items
//	minLength maxLength minimum maximum minItems maxItems
//
// The error is a [*FieldError] with a path such as $.properties.city.pattern.
func CompileSchema(text string) (*Schema, error) { return compileSchema("$", text, true) }

func compileSchema(field, text string, restricted bool) (*Schema, error) {
	if len(text) > maxSchemaBytes {
		return nil, fieldError(field, "the schema has %d bytes; the limit is %d", len(text), maxSchemaBytes)
	}
	v, err := jsonx.ParseObject(text)
	if err != nil {
		return nil, fieldError(field, "%v", err)
	}
	v = jsonx.Repair(v)
	if _, bad := decode(field, v, 0); bad != nil {
		return nil, bad
	}
	if v.Get("type").Str() != "object" {
		return nil, fieldError(field+".type", `must be "object" at the root`)
	}
	if restricted {
		if err := checkKeywords(field, v); err != nil {
			return nil, err
		}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(v)) // v has been parsed
	s := &Schema{text: compact.String()}

	c := jsonschema.NewCompiler()
	c.Draft = jsonschema.Draft2020
	c.LoadURL = func(address string) (io.ReadCloser, error) {
		return nil, fmt.Errorf("%s is outside the schema and is never loaded; copy it into $defs", address)
	}
	if err = c.AddResource(schemaURL, &compact); err == nil {
		s.compiled, err = c.Compile(schemaURL)
	}
	if err != nil {
		return nil, explain(field, v, err)[0]
	}
	return s, nil
}

// String returns the schema as compact JSON, with its keys in the author's order.
func (s *Schema) String() string { return s.text }

// Validate returns everything that is wrong with the JSON text, sorted by path,
// or nil. Paths look like $.stops[0].
func (s *Schema) Validate(text string) []*FieldError {
	v, err := jsonx.Parse(text)
	if err != nil {
		return []*FieldError{fieldError("$", "%v", err)}
	}
	decoded, bad := decode("$", v, 0)
	if bad != nil {
		return []*FieldError{bad}
	}
	if err := s.compiled.Validate(decoded); err != nil {
		return explain("$", v, err)
	}
	return nil
}

func checkKeywords(path string, schema jsonx.Value) error {
	for keyword, value := range schema.Members() {
		at := member(path, keyword)
		switch keyword {
		case "type", "description", "required", "enum", "minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems":
		case "items", "additionalProperties":
			if err := checkKeywords(at, value); err != nil {
				return err
			}
		case "properties":
			for name, property := range value.Members() {
				if err := checkKeywords(member(at, name), property); err != nil {
					return err
				}
			}
		default:
			return fieldError(at, "unsupported keyword; use only type, description, properties, required, additionalProperties, "+
				"enum, items, minLength, maxLength, minimum, maximum, minItems and maxItems")
		}
	}
	return nil
}

// decode gives v the form that the validator takes. It refuses a repeated key,
// which the validator and the tool might read differently, and a number too
// large for the validator's exact arithmetic.
func decode(path string, v jsonx.Value, depth int) (any, *FieldError) {
	switch {
	case depth > maxNesting:
		return nil, fieldError(path, "nested more than %d deep", maxNesting)
	case v.IsObject():
		object := map[string]any{}
		for key, value := range v.Members() {
			at := member(path, key)
			if _, repeated := object[key]; repeated {
				return nil, fieldError(at, "given twice")
			}
			var bad *FieldError
			if object[key], bad = decode(at, value, depth+1); bad != nil {
				return nil, bad
			}
		}
		return object, nil
	case v.IsArray():
		array := []any{}
		for i, value := range v.Items() {
			item, bad := decode(element(path, i), value, depth+1)
			if bad != nil {
				return nil, bad
			}
			array = append(array, item)
		}
		return array, nil
	case v.IsString():
		return v.Str(), nil
	case v == "null":
		return nil, nil
	case v == "true" || v == "false":
		return v.Bool(), nil
	case !modestNumber(v):
		return nil, fieldError(path, "the number is out of range")
	}
	return json.Number(v), nil
}

// modestNumber reports whether exact arithmetic on the number v is cheap.
func modestNumber(v jsonx.Value) bool {
	const most = 400 // beyond any float64
	_, exponent, _ := strings.Cut(strings.ToLower(string(v)), "e")
	n, err := strconv.Atoi(cmp.Or(exponent, "0"))
	return err == nil && -most <= n && n <= most && len(v) <= most
}

// explain turns the validator's tree of errors about v into a list. The
// validator ranges over maps, so everything is sorted to keep prompts repeatable.
func explain(root string, v jsonx.Value, err error) []*FieldError {
	var tree *jsonschema.ValidationError
	if !errors.As(err, &tree) {
		return []*FieldError{fieldError(root, "%v", cmp.Or(errors.Unwrap(err), err))}
	}
	var list []*FieldError
	paths := pointers{"": {root, v}}
	for todo := []*jsonschema.ValidationError{tree}; len(todo) > 0; {
		e := todo[0]
		todo = append(todo[1:], e.Causes...)
		if len(e.Causes) > 0 {
			continue
		}
		message := e.Message
		if names, ok := strings.CutPrefix(message, "additionalProperties "); ok {
			sorted := slices.Sorted(strings.SplitSeq(strings.TrimSuffix(names, " not allowed"), ", "))
			message = "unknown properties: " + strings.Join(sorted, ", ")
		}
		list = append(list, fieldError(paths.find(e.InstanceLocation).path, "%s", message))
	}
	slices.SortFunc(list, func(a, b *FieldError) int {
		return cmp.Or(strings.Compare(a.Field, b.Field), strings.Compare(b.Problem, a.Problem))
	})
	return slices.CompactFunc(list, func(a, b *FieldError) bool { return *a == *b })
}

// pointers maps JSON pointers to paths. That takes the value, since /0 may be an
// index or a key.
type pointers map[string]place

type place struct {
	path  string
	value jsonx.Value
}

func (p pointers) find(pointer string) place {
	pointer, _ = url.PathUnescape(pointer)
	return p.lookup(pointer)
}

func (p pointers) lookup(pointer string) place {
	if found, ok := p[pointer]; ok {
		return found
	}
	up := pointer[:max(strings.LastIndexByte(pointer, '/'), 0)]
	parent := p.lookup(up)
	for i, item := range parent.value.Items() {
		p[up+"/"+strconv.Itoa(i)] = place{element(parent.path, i), item}
	}
	for key, value := range parent.value.Members() {
		token := strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
		p[up+"/"+token] = place{member(parent.path, key), value}
	}
	return cmp.Or(p[pointer], parent)
}

var plainKey = regexp.MustCompile(`^[A-Za-z_$][A-Za-z0-9_$-]*$`)

func member(path, key string) string {
	if key = clip.Ellipsis(key, maxFieldBytes); plainKey.MatchString(key) {
		return path + "." + key
	}
	return path + "[" + strconv.Quote(key) + "]"
}

func element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }
