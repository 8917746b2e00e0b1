package toolreg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/stet/stet/internal/field"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
)

const maxSchemaBytes = 64 << 10

// A FieldError says which part of a document, a schema or an input is wrong.
// Its text is written to be shown to the model that made the mistake.
// It has the strings Field and Problem.
type FieldError = field.Error

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	text     string
	compiled *validate.Schema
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

func compileSchema(path, text string, restricted bool) (*Schema, error) {
	if len(text) > maxSchemaBytes {
		return nil, field.Errorf(path, "the schema has %d bytes; the limit is %d", len(text), maxSchemaBytes)
	}
	v, err := jsonx.ParseObject(text)
	if err != nil {
		return nil, field.Errorf(path, "%v", err)
	}
	v = jsonx.Repair(v)
	if _, bad := validate.Decode(path, v); bad != nil {
		return nil, bad
	}
	checked := v
	if !restricted && !v.Get("type").Exists() { // arguments are an object in any case
		checked = v.With(`"object"`, "type")
	}
	if typ := checked.Get("type").Str(); typ != "object" && (restricted || !strings.EqualFold(typ, "object")) {
		return nil, field.Errorf(path+".type", `must be "object" at the root`)
	}
	compile := validate.CompileAnyDraft
	if restricted {
		if err := checkKeywords(path, v); err != nil {
			return nil, err
		}
		compile = validate.Compile
	}
	compiled, bad := compile(path, checked)
	if bad != nil {
		return nil, bad
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(v)) // v has been parsed
	return &Schema{text: compact.String(), compiled: compiled}, nil
}

// String returns the schema as compact JSON, with its keys in the author's order.
func (s *Schema) String() string { return s.text }

// Validate returns everything that is wrong with the JSON text, sorted by path,
// or nil. Paths look like $.stops[0].
func (s *Schema) Validate(text string) []*FieldError {
	v, err := jsonx.Parse(text)
	if err != nil {
		return []*FieldError{field.Errorf("$", "%v", err)}
	}
	return s.compiled.Validate(v)
}

var keywords = []string{
	"type", "description", "properties", "required", "additionalProperties", "enum", "items",
	"minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems",
}

func checkKeywords(path string, schema jsonx.Value) (err error) {
	for keyword, value := range schema.Members() {
		switch at := validate.Member(path, keyword); {
		case !slices.Contains(keywords, keyword):
			return field.Errorf(at, "unsupported keyword; use only %s", strings.Join(keywords, ", "))
		case keyword == "items" || keyword == "additionalProperties":
			err = cmp.Or(err, checkKeywords(at, value))
		case keyword == "properties":
			for name, property := range value.Members() {
				err = cmp.Or(err, checkKeywords(validate.Member(at, name), property))
			}
		}
	}
	return err
}
