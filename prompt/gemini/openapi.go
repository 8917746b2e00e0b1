package gemini

import (
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/internal/format/schema"
)

// A declaration's "parameters" are not JSON Schema but a subset of OpenAPI 3.0.
var (
	openAPIKeywords = []string{
		"anyOf", "default", "defs", "description", "enum", "example", "format", "items", "maxItems", "maxLength",
		"maxProperties", "maximum", "minItems", "minLength", "minProperties", "minimum", "nullable", "pattern",
		"properties", "propertyOrdering", "ref", "required", "title", "type",
	}
	openAPITypes = []string{"string", "number", "integer", "boolean", "array", "object", "null", "type_unspecified"}
)

// schemaOf returns the JSON Schema of a declaration's "parameters".
func schemaOf(parameters jsonx.Value) jsonx.Value {
	var w jsonx.Writer
	writeSchema(&w, parameters)
	if object, _, err := schema.Object(w.Value(), true); err == nil {
		return object
	}
	return w.Value()
}

func writeSchema(w *jsonx.Writer, s jsonx.Value) {
	if s.IsArray() {
		w.Open("[")
		for _, sub := range s.Items() {
			writeSchema(w, sub)
		}
		w.Lit("]")
		return
	}
	if !s.IsObject() {
		w.Raw(s)
		return
	}
	typ, nullable := strings.ToLower(s.Get("type").Str()), s.Get("nullable").Bool()
	w.Open("{")
	for key, member := range s.Members() {
		if !member.Exists() && key != "default" && key != "const" {
			continue
		}
		switch name := camel(key); name {
		case "nullable", "propertyOrdering":
		case "type":
			writeType(w, member, nullable)
		case "format":
			if member.Str() != "enum" {
				w.Key(name).Raw(member)
			}
		case "enum":
			if !lacksEnumValues(s) {
				writeEnum(w.Key(name), member, typ, nullable)
			}
		case "example":
			if s.Get("examples") == "" {
				w.Open(`"examples":[`).Raw(member).Lit("]")
			}
		case "ref":
			w.Key("$ref").Str(strings.Replace(member.Str(), "#/defs/", "#/$defs/", 1))
		case "properties", "defs", "$defs", "definitions":
			if name == "defs" {
				name = "$defs"
			}
			w.Key(name).Open("{").Splice(member, func(_ string, sub jsonx.Value) bool {
				writeSchema(w, sub)
				return true
			}).Lit("}")
		case "anyOf":
			w.Key(name).Open("[")
			for _, sub := range repeated(member) {
				writeSchema(w, sub)
			}
			if nullable {
				w.Open(`{"type":"null"}`)
			}
			w.Lit("]")
		case "items", "prefixItems", "oneOf", "allOf", "not", "additionalProperties":
			writeSchema(w.Key(name), member)
		case "minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties", "minimum", "maximum":
			w.Key(name).Raw(unquoted(member))
		default:
			w.Key(key).Raw(member)
		}
	}
	w.Lit("}")
}

func writeType(w *jsonx.Writer, typ jsonx.Value, nullable bool) {
	switch typ = jsonx.MapStrings(typ, strings.ToLower); {
	case typ == `"type_unspecified"`:
	case nullable && typ.IsString() && typ != `"null"`:
		w.Open(`"type":[`).Raw(typ).Open(`"null"]`)
	default:
		w.Key("type").Raw(typ)
	}
}

// writeEnum writes the values of an enum, which the subset quotes whatever their type.
func writeEnum(w *jsonx.Writer, values jsonx.Value, typ string, nullable bool) {
	w.Open("[")
	for _, value := range repeated(values) {
		if typ == "integer" || typ == "number" || typ == "boolean" {
			value = unquoted(value)
		}
		nullable = nullable && value != "null"
		w.Raw(value)
	}
	if nullable {
		w.Open("null")
	}
	w.Lit("]")
}

// unquoted returns the value that a string encodes, or else v.
func unquoted(v jsonx.Value) jsonx.Value {
	if inner, err := jsonx.Parse(v.Str()); err == nil {
		return inner
	}
	return v
}

const useJSONSchema = "send the schema as parametersJsonSchema"

func checkOpenAPI(found *codec.Findings, path string, s jsonx.Value) {
	if !s.IsObject() {
		found.Add(path, "give a schema object", "the schema is not an object")
		return
	}
	for key, member := range s.Members() {
		at := path + "." + key
		switch name := camel(key); {
		case !slices.Contains(openAPIKeywords, name):
			found.Add(at, useJSONSchema, "parameters has no keyword %q", key)
		case !member.Exists():
		case name == "type" && !slices.Contains(openAPITypes, strings.ToLower(member.Str())):
			found.Add(at, useJSONSchema, "parameters takes the name of exactly one type")
		case name == "type" && strings.EqualFold(member.Str(), "array") && !s.Get("items").Exists():
			found.Add(path, "add items, or "+useJSONSchema, "the array has no items")
		case name == "format" && lacksEnumValues(s):
			found.Add(at, "remove the format", "Gemini 3 refuses the format enum with no values")
		case name == "enum":
			checkEnum(found, path, s)
		case name == "required":
			checkRequired(found, path, s)
		case name == "items":
			checkOpenAPI(found, at, member)
		case name == "anyOf":
			for at, sub := range elements(path, s, name) {
				checkOpenAPI(found, at, sub)
			}
		case name == "properties" || name == "defs":
			for property, sub := range member.Members() {
				checkOpenAPI(found, at+"."+property, sub)
			}
		}
	}
}

// lacksEnumValues reports whether s has the format enum and no values, which stands for any value.
func lacksEnumValues(s jsonx.Value) bool {
	values := s.Get("enum")
	return s.Get("format").Str() == "enum" && !values.IsString() && values.Len() == 0
}

func checkEnum(found *codec.Findings, path string, s jsonx.Value) {
	for at, value := range elements(path, s, "enum") {
		if value.Str() == "" {
			found.Add(at, useJSONSchema, "an enum in parameters takes only strings that are not empty")
			return
		}
	}
}

func checkRequired(found *codec.Findings, path string, s jsonx.Value) {
	declared := map[string]bool{}
	for name := range s.Get("properties").Members() {
		declared[name] = true
	}
	for at, name := range elements(path, s, "required") {
		if !declared[name.Str()] {
			found.Add(at, "declare the property, or do not require it", "%q is not among the properties", name.Str())
		}
	}
}
