package toolreg

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
)

const maxSchemaBytes = 64 << 10

// A FieldError says which part of a document, a schema or an input is wrong.
// Its text is written to be shown to the model that made the mistake.
type FieldError struct {
	// Field is a path such as "name", "input.properties.city" or "$.stops[0]".
	Field string
	// Problem says what is wrong with the value there.
	Problem string
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Problem }

func fieldError(field, format string, args ...any) *FieldError {
	return (*FieldError)(validate.Problemf(field, format, args...))
}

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

func compileSchema(field, text string, restricted bool) (*Schema, error) {
	if len(text) > maxSchemaBytes {
		return nil, fieldError(field, "the schema has %d bytes; the limit is %d", len(text), maxSchemaBytes)
	}
	v, err := jsonx.ParseObject(text)
	if err != nil {
		return nil, fieldError(field, "%v", err)
	}
	v = jsonx.Repair(v)
	if _, bad := validate.Decode(field, v); bad != nil {
		return nil, (*FieldError)(bad)
	}
	checked := v
	if !restricted && !v.Get("type").Exists() { // arguments are an object in any case
		checked = v.With(`"object"`, "type")
	}
	if typ := checked.Get("type").Str(); typ != "object" && (restricted || !strings.EqualFold(typ, "object")) {
		return nil, fieldError(field+".type", `must be "object" at the root`)
	}
	compile := validate.CompileAnyDraft
	if restricted {
		if err := checkKeywords(field, v); err != nil {
			return nil, err
		}
		compile = validate.Compile
	}
	compiled, bad := compile(field, checked)
	if bad != nil {
		return nil, (*FieldError)(bad)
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
		return []*FieldError{fieldError("$", "%v", err)}
	}
	var list []*FieldError
	for _, problem := range s.compiled.Validate(v) {
		list = append(list, (*FieldError)(problem))
	}
	return list
}

func checkKeywords(path string, schema jsonx.Value) error {
	for keyword, value := range schema.Members() {
		at := validate.Member(path, keyword)
		switch keyword {
		case "type", "description", "required", "enum", "minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems":
		case "items", "additionalProperties":
			if err := checkKeywords(at, value); err != nil {
				return err
			}
		case "properties":
			for name, property := range value.Members() {
				if err := checkKeywords(validate.Member(at, name), property); err != nil {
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
