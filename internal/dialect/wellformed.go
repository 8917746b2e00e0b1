package dialect

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/internal/jsonx"
)

// A valueKind is what the meta-schema demands of a keyword's value.
type valueKind int

const (
	anyValue valueKind = iota
	oneSchema
	schemaOrFlag // a schema, where every reader takes true and false
	schemaList
	schemaMap
	typeNames
	propertyNames
	propertyNamesMap
	list
	text
	flag
	number
	positive
	count
	identifier
	anchor
)

var kinds = map[string]valueKind{
	"items": oneSchema, "not": oneSchema, "if": oneSchema, "then": oneSchema, "else": oneSchema,
	"contains": oneSchema, "propertyNames": oneSchema, "contentSchema": oneSchema,
	"additionalProperties": schemaOrFlag, "additionalItems": schemaOrFlag,
	"unevaluatedProperties": schemaOrFlag, "unevaluatedItems": schemaOrFlag,
	"allOf": schemaList, "anyOf": schemaList, "oneOf": schemaList, "prefixItems": schemaList,
	"properties": schemaMap, "patternProperties": schemaMap, "$defs": schemaMap, "definitions": schemaMap,
	"dependentSchemas": schemaMap, "dependencies": schemaMap,
	"type": typeNames, "required": propertyNames, "dependentRequired": propertyNamesMap,
	"enum": list, "examples": list,
	"title": text, "description": text, "format": text, "pattern": text, "contentEncoding": text, "contentMediaType": text,
	"$ref": text, "$schema": text, "$comment": text, "$dynamicRef": text, "$recursiveRef": text,
	"uniqueItems": flag, "deprecated": flag, "readOnly": flag, "writeOnly": flag,
	"minimum": number, "maximum": number, "exclusiveMinimum": number, "exclusiveMaximum": number, "multipleOf": positive,
	"minLength": count, "maxLength": count, "minItems": count, "maxItems": count,
	"minProperties": count, "maxProperties": count, "minContains": count, "maxContains": count,
	"$id": identifier, "$anchor": anchor, "$dynamicAnchor": anchor, "$recursiveAnchor": anchor,
}

var (
	types      = []string{"string", "number", "integer", "boolean", "array", "object", "null"}
	anchorName = regexp.MustCompile(`^[A-Za-z_][-A-Za-z0-9._]*$`)
)

// typeAliases has the names that programming languages give to the types.
var typeAliases = map[string]string{
	"str": "string", "text": "string",
	"int": "integer", "long": "integer", "int32": "integer", "int64": "integer",
	"float": "number", "double": "number", "decimal": "number", "float32": "number", "float64": "number",
	"bool": "boolean",
	"list": "array", "tuple": "array", "set": "array",
	"dict": "object", "map": "object",
	"none": "null", "nonetype": "null", "nil": "null",
}

func (k valueKind) allows(v jsonx.Value) bool {
	switch k {
	case oneSchema, schemaOrFlag:
		return isSchema(v)
	case schemaList:
		return v.IsArray() && v.Index(0) != ""
	case schemaMap:
		return v.IsObject()
	case typeNames:
		if v.IsString() {
			return slices.Contains(types, v.Str())
		}
		known := !slices.ContainsFunc(names(v), func(name string) bool { return !slices.Contains(types, name) })
		return known && isNameList(v) && v.Len() > 0
	case propertyNames:
		return isNameList(v)
	case propertyNamesMap:
		for _, member := range v.Members() {
			if !isNameList(member) {
				return false
			}
		}
		return v.IsObject()
	case list:
		return v.IsArray()
	case text:
		return v.IsString()
	case flag:
		return isBool(v)
	case number, positive, count:
		x, err := strconv.ParseFloat(string(v), 64)
		return err == nil && (k == number || k == positive && x > 0 || k == count && x >= 0 && x == math.Trunc(x))
	case identifier:
		return v.IsString() && !strings.Contains(strings.TrimSuffix(v.Str(), "#"), "#")
	case anchor:
		return anchorName.MatchString(v.Str())
	}
	return true
}

// intended returns what the author of a malformed value meant, or "" if that is unclear.
func (k valueKind) intended(v jsonx.Value) jsonx.Value {
	switch unquoted, err := jsonx.Parse(v.Str()); {
	case k == typeNames:
		return intendedType(v)
	case err == nil && k.allows(unquoted):
		return unquoted
	case k == propertyNames && (v.IsString() || v.IsArray()):
		return nameList(names(v))
	case k == schemaList && v.IsObject():
		return array(v)
	case k == oneSchema && intendedType(v) != "":
		return jsonx.Value("").With(intendedType(v), "type")
	}
	return ""
}

// intendedType reads such types as "STRING", "int", "list[str]" and "string | null".
func intendedType(v jsonx.Value) jsonx.Value {
	words := strings.Split(v.Str(), "|")
	if v.IsArray() {
		words = nil
		for _, item := range v.Items() {
			words = append(words, strings.Trim(string(item), `"`)) // null is often left unquoted
		}
	}
	for i, word := range words {
		word = strings.ToLower(strings.TrimSpace(word))
		if strings.HasSuffix(word, "[]") {
			word = "array"
		}
		word, _, _ = strings.Cut(word, "[")
		words[i] = cmp.Or(typeAliases[word], word)
	}
	list := nameList(words)
	switch {
	case !typeNames.allows(list):
		return ""
	case list.Len() == 1:
		return list.Index(0)
	}
	return list
}

func (p *pass) wellFormed(n *node) {
	p.earlierDrafts(n)
	for _, key := range n.keys {
		v := n.get(key)
		kind := kinds[key]
		if v == "" || kind.allows(v) {
			continue
		}
		p.fault(Equivalent, key, "%.40s is not a valid value of %s in JSON Schema 2020-12", jsonx.Compact(v), key)
		saysNothing := v == "null" || (v.IsArray() || v.IsObject()) && v.Len() == 0
		switch meant := kind.intended(v); {
		case meant != "":
			n.set(key, meant)
		case saysNothing || kind == identifier || kind == anchor || kind == propertyNames && isBool(v):
			n.remove(key)
		default:
			n.move(key)
		}
	}
}

// earlierDrafts translates what drafts 3 to 7 write in a way that is now
// invalid.
func (p *pass) earlierDrafts(n *node) {
	for _, keys := range [...][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		exclusive, bound := keys[0], keys[1]
		if !isBool(n.get(exclusive)) {
			continue
		}
		p.fault(Equivalent, exclusive, "%s is a boolean, as in draft 4, and must be a number", exclusive)
		if n.get(exclusive).Bool() {
			n.set(exclusive, n.get(bound))
			n.remove(bound)
		} else {
			n.remove(exclusive)
		}
	}
	p.tuple(n)
	if !strings.Contains(string(n.get("properties")), `"required"`) {
		return
	}
	var flagged []string // the fault is found in each property
	for name, property := range n.get("properties").Members() {
		if property.Get("required").Bool() {
			flagged = append(flagged, name)
		}
	}
	if flagged != nil {
		n.set("required", nameList(append(names(n.get("required")), flagged...)))
	}
}

func (p *pass) tuple(n *node) {
	if tuple := n.get("items"); tuple.IsArray() {
		p.fault(Equivalent, "items", "items is an array, as before draft 2020-12, and must be one schema")
		n.set("prefixItems", tuple)
		n.set("items", n.get("additionalItems"))
		n.remove("additionalItems")
	}
}

func boolAsObject(s jsonx.Value) jsonx.Value {
	if s.Bool() {
		return "{}"
	}
	return `{"not":{}}`
}

// asObject returns an object for a value that may not stand where a schema
// belongs, and any other value as it is.
func (p *pass) asObject(s jsonx.Value) jsonx.Value {
	switch {
	case s.IsObject():
		return s
	case isBool(s) && p.has(NoBooleans|Typed):
		p.fault(Equivalent, "", "a boolean schema is not supported")
		return boolAsObject(s)
	case isBool(s) || !p.has(WellFormed):
		return s
	}
	p.fault(Equivalent, "", "%.40s is not a schema", jsonx.Compact(s))
	switch meant := oneSchema.intended(s); {
	case meant != "":
		return meant
	case s == "null" || s == "[]":
		return "{}"
	}
	return jsonx.Value("").With(s, "description")
}

// dropIdentifiers removes what would make a reader take a rewritten schema for
// an earlier draft, or resolve its references from another base.
func (p *pass) dropIdentifiers(n *node) {
	for _, key := range [...]string{"$schema", "$id", "id", "$anchor"} {
		if n.get(key).IsString() {
			n.remove(key)
		}
	}
	if p.has(DefsRefs) {
		n.remove("definitions") // what is used of them has been hoisted
	}
}
