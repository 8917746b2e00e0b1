package schema

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
	"github.com/stet/stet/prompt/internal/format/codec"
)

var schemas = flag.Int("schemas", 200, "how many random schemas the properties try")

type generator struct {
	*rand.Rand
	draft string
	refs  bool
}

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

// fill picks a template, and replaces each of its % signs with what next returns.
func (g generator) fill(next func() string, templates ...string) string {
	text := g.pick(templates...)
	var out strings.Builder
	for _, c := range text {
		if c == '%' {
			out.WriteString(next())
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

// junk returns any JSON, with keywords for keys.
func (g generator) junk(depth int) string {
	if depth == 0 || g.IntN(4) == 0 {
		return g.pick(`null`, `true`, `false`, `0`, `-1`, `2.5`, `1e999`, `"3"`, `""`, `[]`, `{}`, `"object"`, `"array"`, `"OBJECT"`, `"str"`,
			`"a"`, `["a","a"]`, `["object","null"]`, `"#"`, `"#/$defs/a"`, `"#/properties/a"`, `"#/items/0"`, `"#a"`, `"x.json"`, `"\\p{L}"`, `"("`)
	}
	if g.IntN(5) == 0 {
		return g.fill(func() string { return g.junk(depth - 1) }, `[%]`, `[%,%]`)
	}
	var members []string
	for range 1 + g.IntN(3) {
		key := g.pick("type", "type", "properties", "properties", "a", "a", "$top", "required", "items", "additionalItems", "prefixItems",
			"anyOf", "oneOf", "allOf", "not", "if", "$ref", "$defs", "definitions", "$id", "$anchor", "enum", "const", "nullable", "pattern",
			"patternProperties", "additionalProperties", "dependencies", "dependentRequired", "minimum", "exclusiveMinimum", "minItems",
			"description", "format")
		members = append(members, fmt.Sprintf("%q:%s", key, g.junk(depth-1)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// schema returns a valid schema of the generator's draft.
func (g generator) schema(depth int) string {
	if depth == 0 || g.IntN(3) == 0 {
		leaves := []string{
			`{}`, `{"type":"string"}`, `{"type":"string","pattern":"^\\p{Lu}"}`, `{"type":"integer","minimum":1}`, `{"enum":["a",1,null]}`,
			`{"type":["array","null"]}`, `{"required":["a"]}`, `{"type":"boolean"}`, `{"required":["a"],"additionalProperties":false}`,
		}
		if g.refs {
			leaves = append(leaves, `{"$ref":"#/definitions/d"}`, `{"$ref":"#/properties/b"}`)
		}
		if g.draft == "draft-04" {
			return g.pick(append(leaves, `{"minimum":1,"exclusiveMinimum":true}`, `{"maximum":1,"exclusiveMaximum":false}`)...)
		}
		return g.pick(append(leaves, `true`, `false`, `{"const":"a"}`)...)
	}
	return g.fill(func() string { return g.schema(depth - 1) },
		`{"type":"array","items":%}`, `{"type":"array","items":[%,%],"additionalItems":%}`, `{"not":%}`, `{"oneOf":[%,%]}`,
		`{"anyOf":[%,%]}`, `{"type":"string","anyOf":[%,%]}`, `{"allOf":[%,%]}`, `{"allOf":[%]}`, `{"type":"object","oneOf":[%,%]}`,
		`{"type":"object","properties":{"a":%,"b":%},"required":["a"]}`, `{"type":"object","properties":{"a":%,"r":{"$ref":"#"}}}`,
		`{"patternProperties":{"\\p{Ll}":%},"additionalProperties":false}`, `{"type":"object","additionalProperties":%}`)
}

// members returns keywords for the root of a tool, or for a part of that root.
func (g generator) members(depth int) string {
	text := g.fill(func() string { return g.schema(1) },
		`"properties":{"a":%,"`+g.pick("c", "$top")+`":%}`, `"properties":{"c":%},"additionalProperties":false`, `"required":["a"]`,
		`"properties":{"a":{"enum":[1]},"c":%},"required":["a"]`, `"patternProperties":{"^[a$]":%},"additionalProperties":false`,
		`"type":"object","additionalProperties":%`, `"properties":{"$top":%},"minProperties":1`, `"not":{"required":["c"]}`,
		`"if":{"required":["a"]},"then":%`, `"if":{"required":["c"]},"else":%`, `"dependencies":{"a":["$top"]}`,
		`"properties":{"a":%},"unevaluatedProperties":false`)
	if depth > 0 && g.IntN(3) > 0 {
		text += g.fill(func() string { return "{" + g.members(depth-1) + "}" }, `,"anyOf":[%,%]`, `,"oneOf":[%,%]`, `,"allOf":[%,%]`, `,"anyOf":[%]`)
	}
	return text
}

// sound returns a valid schema that takes objects, and its compiled form.
func (g generator) sound() (jsonx.Value, *jsonschema.Schema) {
	for {
		g.draft = g.pick("draft-04", "draft-07", "2019-09")
		g.refs = false // no reference may lead straight back to itself
		b, d := g.schema(2), g.schema(2)
		g.refs = true
		root := jsonx.Value(`{"$schema":"http://json-schema.org/` + g.draft + `/schema#",` + g.members(g.IntN(3)) + `}`)
		if g.draft == "2019-09" {
			root = root.With(`"https://json-schema.org/draft/2019-09/schema"`, "$schema")
		}
		root = root.With(jsonx.Value(b), "properties", "b").With(jsonx.Value(d), "definitions", "d")
		// An earlier draft ignores a later one's keywords, which a provider would apply.
		tooNew := g.draft != "2019-09" && strings.Contains(string(root), `"unevaluated`) || g.draft == "draft-04" && strings.Contains(string(root), `"if"`)
		if compiled, err := compile(string(root)); err == nil && !tooNew {
			return root, compiled
		}
	}
}

func (g generator) value(depth int) string {
	if depth == 0 || g.IntN(2) == 0 {
		return g.pick(`null`, `true`, `0`, `1`, `2`, `"a"`, `"A"`, `[]`, `{}`)
	}
	return g.fill(func() string { return g.value(depth - 1) },
		`[%]`, `[%,%,%]`, `{"a":%}`, `{"a":%,"b":%}`, `{"a":%,"r":{"$top":%}}`, `{"a":%,"r":null}`)
}

func compile(text string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	c := jsonschema.NewCompiler()
	c.UseLoader(jsonschema.SchemeURLLoader{})
	if err := errors.Join(err, c.AddResource("stet:///s", document)); err != nil {
		return nil, err
	}
	return c.Compile("stet:///s")
}

func fits(s *jsonschema.Schema, value string) bool {
	var v any
	return json.Unmarshal([]byte(value), &v) == nil && s.Validate(v) == nil
}

func TestValidArgumentsStayValid(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 1))}
	tried := 0
	for range *schemas {
		s, original := g.sound()
		for name, p := range providers {
			out, _, err := p.Tool(s)
			if out == s {
				continue
			}
			adapted, compileErr := compile(string(out))
			if err != nil || compileErr != nil {
				t.Fatalf("%s: %s became %s: %v, %v", name, s, out, err, compileErr)
			}
			forward := map[string]string{}
			for sent, given := range Renamed(s, out) {
				forward[given] = sent
			}
			values := generator{Rand: rand.New(rand.NewPCG(2, uint64(len(s))))}
			for range 30 {
				args := values.fill(func() string { return values.value(2) }, `{"a":%}`, `{"b":%}`, `{"$top":%}`, `{"a":%,"c":%}`, `{"c":%}`, `{"a":%,"$top":%}`)
				if !fits(original, args) {
					continue
				}
				tried++
				if sent, _ := RenameArgs(args, forward); !fits(adapted, sent) {
					t.Fatalf("%s: %s fits\n%s\nbut not\n%s", name, args, s, out)
				}
			}
		}
	}
	if tried < 3000 {
		t.Errorf("only %d valid values were tried", tried)
	}
}

// closed returns a schema that names the type of each value and all properties of each
// object, which is what constrained decoding asks for. Only "b" is ever optional.
func (g generator) closed(depth int) string {
	if depth == 0 || g.IntN(4) == 0 {
		return g.pick(`{"type":"string","minLength":1,"x-note":1}`, `{"type":"integer","minimum":1,"example":1}`, `{"enum":["a",1,null,[]]}`,
			`{"const":"a"}`, `{"type":["boolean","null"]}`, `{"type":"string","nullable":true}`, `{"$ref":"#/$defs/d","description":"D."}`,
			`{"type":"string","pattern":"^(?=A)"}`, `{"type":"integer","not":{"const":2}}`)
	}
	return g.fill(func() string { return g.closed(depth - 1) },
		`{"type":"array","items":%,"uniqueItems":true}`, `{"type":"array","prefixItems":[%],"items":%}`, `{"oneOf":[%,%]}`, `{"anyOf":[%,%]}`,
		`{"allOf":[%]}`, `{"type":"string","anyOf":[%,%]}`, `{"type":"object","properties":{"a":%,"b":%},"additionalProperties":false,"required":["a"]}`,
		`{"type":"object","properties":{"a":%},"patternProperties":{"^b":%},"additionalProperties":false,"required":["a"]}`,
		`{"type":"object","properties":{"a":%},"additionalProperties":true,"required":["a"]}`)
}

func TestValidRepliesStayValid(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(6, 6))}
	tried := 0
	for range *schemas {
		s := jsonx.Value(g.closed(3)).With(`{"type":"integer"}`, "$defs", "d")
		original, bad := validate.CompileAnyDraft("", s)
		if bad != nil {
			t.Fatal(s, bad)
		}
		var replies []jsonx.Value
		for range 40 {
			// Every object has the optional property, which strict mode would fill with null.
			reply := jsonx.Value(strings.NewReplacer("{", `{"b":1,`).Replace(g.fill(func() string { return g.pick(`1`, `"a"`, `"A"`, `null`, `[]`, `true`) },
				`%`, `[%]`, `[%,%]`, `{"a":%}`, `{"a":[%]}`, `[{"a":%}]`, `{"a":{"a":%}}`)))
			if original.Validate(reply) == nil {
				replies = append(replies, reply)
			}
		}
		for name, p := range providers {
			strict, _, _ := p.Output(s)
			loose, _ := p.LooseOutput(s)
			for _, out := range []jsonx.Value{strict, loose} {
				if out == "" || out == s {
					continue
				}
				adapted, bad := validate.Compile("", out)
				if bad != nil {
					t.Fatalf("%s: %s became %s: %v", name, s, out, bad)
				}
				for _, reply := range replies {
					if out.Get("properties", Wrapper) != "" {
						reply = jsonx.Value("").With(reply, Wrapper)
					}
					tried++
					if adapted.Validate(reply) != nil {
						t.Fatalf("%s: %s fits\n%s\nbut not\n%s", name, reply, s, out)
					}
				}
			}
		}
	}
	if tried < 1000 {
		t.Errorf("only %d valid values were tried", tried)
	}
}

func TestConstrainedOutputFitsTheOriginal(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(3, 3))}
	tried := 0
	for range 600 {
		g.draft = "draft-07"
		s := jsonx.Value(g.fill(func() string { return g.schema(2) }, `{"type":"object","properties":{"a":%}}`))
		original, bad := validate.CompileAnyDraft("", s)
		for _, p := range []Provider{Claude, OpenAI, Gemini} {
			out, lost, unfit := p.Output(s)
			if bad != nil || lost != nil || unfit != "" {
				continue
			}
			adapted, err := compile(string(out))
			if err != nil {
				t.Fatalf("%s became %s: %v", s, out, err)
			}
			for range 20 {
				if reply := `{"a":` + g.value(2) + `}`; fits(adapted, reply) {
					tried++
					if problems := original.Validate(original.WithoutNulls(jsonx.Value(reply))); problems != nil {
						t.Fatalf("%s fits\n%s\nbut not\n%s", reply, out, s)
					}
				}
			}
		}
	}
	if tried < 1000 {
		t.Errorf("only %d valid values were tried", tried)
	}
}

// passes checks that whatever is sent for s passes the check, and the
// meta-schema where the provider applies it.
func passes(t *testing.T, s jsonx.Value) {
	for name, p := range providers {
		out, _, err := p.Tool(s)
		if err == nil {
			if _, err := jsonx.Parse(string(out)); err != nil || out.Get("type").Str() != "object" || findings(p, out) != nil {
				t.Fatalf("%s: %s became %s: %v, %v", name, s, out, err, findings(p, out))
			}
			if _, tooOdd := validate.Decode("", out); name == "OpenAI" && tooOdd == nil {
				meetsMetaSchema(t, s, out)
			}
		}
		if out, _, unfit := p.Output(s); s.IsObject() && unfit == "" {
			var found codec.Findings
			p.CheckOutput(&found, "", out)
			if _, err := jsonx.Parse(string(out)); err != nil || found != nil {
				t.Fatalf("%s: the output %s became %s: %v, %v", name, s, out, err, found)
			}
		}
	}
	_, _ = validate.CompileAnyDraft("", s) // it must not panic
}

var metaSchema = jsonschema.NewCompiler().MustCompile("https://json-schema.org/draft/2020-12/schema") // the library has a copy

func meetsMetaSchema(t *testing.T, s, out jsonx.Value) {
	decoded, _ := validate.Decode("", out)
	// The library also asserts formats, which the draft makes annotations.
	if err := metaSchema.Validate(decoded); err != nil && !strings.Contains(err.Error(), "is not valid ") {
		t.Fatalf("%s became %s: %#v", s, out, err)
	}
}

func TestAnyJSONIsMadeLegal(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(4, 4))}
	for range 250 {
		passes(t, jsonx.Value(g.fill(func() string { return g.junk(4) }, `%`, `{"type":"object","properties":{"a":%},"$defs":{"a":%}}`)))
	}
}

func FuzzAnyJSONIsMadeLegal(f *testing.F) {
	g := generator{Rand: rand.New(rand.NewPCG(5, 5))}
	for range 10 {
		f.Add(g.junk(4))
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := jsonx.Parse(text); err == nil {
			passes(t, jsonx.Repair(s))
		}
	})
}
