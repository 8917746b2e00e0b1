package schema

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/validate"
	"github.com/stet/stet/prompt/internal/format/codec"
)

type generator struct {
	*rand.Rand
	draft string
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
			`{"type":["array","null"]}`, `{"$ref":"#/definitions/d"}`, `{"$ref":"#/properties/b"}`, `{"required":["a"]}`, `{"type":"boolean"}`,
		}
		if g.draft == "draft-04" {
			return g.pick(append(leaves, `{"minimum":1,"exclusiveMinimum":true}`, `{"maximum":1,"exclusiveMaximum":false}`)...)
		}
		return g.pick(append(leaves, `true`, `false`, `{"const":"a"}`)...)
	}
	return g.fill(func() string { return g.schema(depth - 1) },
		`{"type":"array","items":%}`, `{"type":"array","items":[%,%],"additionalItems":%}`, `{"not":%}`, `{"oneOf":[%,%]}`,
		`{"anyOf":[%,%]}`, `{"type":"string","anyOf":[%,%]}`, `{"allOf":[%,%]}`, `{"allOf":[%]}`,
		`{"type":"object","properties":{"a":%,"b":%},"required":["a"]}`, `{"type":"object","properties":{"a":%,"r":{"$ref":"#"}}}`,
		`{"patternProperties":{"\\p{Ll}":%},"additionalProperties":false}`, `{"type":"object","additionalProperties":%}`)
}

// sound returns a valid schema of an object, and its compiled form.
func (g generator) sound() (jsonx.Value, *jsonschema.Schema) {
	for {
		g.draft = g.pick("draft-04", "draft-07")
		text := g.fill(func() string { return g.schema(2) }, `{"$schema":"http://json-schema.org/`+g.draft+`/schema#","type":"object",`+
			`"properties":{"a":%,"b":%,"`+g.pick("c", "$top")+`":%},"definitions":{"d":%}}`)
		if compiled, err := jsonschema.CompileString("stet:///s", text); err == nil { // it fails on endless recursion
			return jsonx.Value(text), compiled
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

func fits(s *jsonschema.Schema, value string) bool {
	var v any
	return json.Unmarshal([]byte(value), &v) == nil && s.Validate(v) == nil
}

func TestValidArgumentsStayValid(t *testing.T) {
	g := generator{Rand: rand.New(rand.NewPCG(1, 1))}
	tried := 0
	for range 150 {
		s, original := g.sound()
		for name, p := range providers {
			out, _, err := p.Tool(s)
			if out == s {
				continue
			}
			adapted, compileErr := jsonschema.CompileString("stet:///s", string(out))
			if err != nil || compileErr != nil {
				t.Fatalf("%s: %s became %s: %v, %v", name, s, out, err, compileErr)
			}
			forward := map[string]string{}
			for sent, given := range Renamed(s, out) {
				forward[given] = sent
			}
			values := generator{Rand: rand.New(rand.NewPCG(2, uint64(len(s))))}
			for range 30 {
				args := values.fill(func() string { return values.value(2) }, `{"a":%}`, `{"b":%}`, `{"$top":%}`, `{"a":%,"c":%}`)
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
			adapted, err := jsonschema.CompileString("stet:///s", string(out))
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

var metaSchema = jsonschema.MustCompile("https://json-schema.org/draft/2020-12/schema") // the library has a copy

func meetsMetaSchema(t *testing.T, s, out jsonx.Value) {
	decoded, _ := validate.Decode("", out)
	// The library also asserts formats, which the draft makes annotations.
	if err := metaSchema.Validate(decoded); err != nil && !strings.Contains(fmt.Sprintf("%#v", err), "is not valid '") {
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
