package schema

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt/internal/format/codec"
)

var providers = map[string]Provider{"Claude": Claude, "OpenAI": OpenAI, "Gemini": Gemini, "Kimi": Kimi, "Lenient": Lenient}

// with returns the schema of a tool whose one parameter, "p", has the schema s.
func with(s jsonx.Value) jsonx.Value { return `{"type":"object","properties":{"p":` + s + `}}` }

func findings(p Provider, s jsonx.Value) codec.Findings {
	var found codec.Findings
	p.CheckTool(&found, "", s)
	return found
}

func TestRefusedSchemasAreRepaired(t *testing.T) {
	for _, c := range []struct {
		name, provider string
		in, want       jsonx.Value
		loses          bool
	}{
		{"draft 4 bounds", "Claude", with(`{"minimum":0,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false}`),
			with(`{"exclusiveMinimum":0,"maximum":9}`), false},
		{"draft 3 required", "Claude", with(`{"type":"string","required":true}`),
			`{"type":"object","properties":{"p":{"type":"string"}},"required":["p"]}`, false},
		{"tuple", "Gemini", with(`{"items":[{"type":"string"}],"additionalItems":false}`),
			with(`{"items":false,"prefixItems":[{"type":"string"}]}`), false},
		{"type names", "Claude", with(`{"anyOf":[{"type":"STRING"},{"type":"list[str]"},{"type":"int | None"},{"type":["bool",null]}]}`),
			with(`{"anyOf":[{"type":"string"},{"type":"array"},{"type":["integer","null"]},{"type":["boolean","null"]}]}`), false},
		{"unknown type", "Claude", with(`{"type":"Date","description":"When."}`),
			with(`{"description":"When.\nMust also satisfy: {\"type\":\"Date\"}"}`), false},
		{"nulls", "OpenAI", `{"type":"object","properties":null,"required":null,"description":null}`, Empty, false},
		{"empty array for an object", "OpenAI", `{"type":"object","properties":[]}`, Empty, false},
		{"shorthand", "Claude", with(`"string"`), with(`{"type":"string"}`), false},
		{"quoted numbers", "Claude", with(`{"maxLength":"5","uniqueItems":"true"}`), with(`{"maxLength":5,"uniqueItems":true}`), false},
		{"repeats", "Claude", with(`{"required":["a","a"],"enum":[1,1]}`), with(`{"required":["a"],"enum":[1]}`), false},
		{"identifier with a fragment", "Claude", with(`{"$id":"#/properties/p"}`), with(`{}`), false},
		{"nullable beside a fault", "Claude", with(`{"type":"STRING","nullable":true}`), with(`{"type":["string","null"]}`), false},
		{"no properties", "OpenAI", `{"type":"object"}`, Empty, false},
		{"boolean items", "OpenAI", with(`{"type":"array","items":true}`), with(`{"type":"array","items":{}}`), false},
		{"pattern", "OpenAI", with(`{"pattern":"\\p{L}"}`), with(`{"description":"Must also satisfy: {\"pattern\":\"\\\\p{L}\"}"}`), true},
		{"undeclared", "Gemini", `{"type":"object","required":["a"]}`, `{"type":"object","required":["a"],"properties":{"a":{}}}`, false},
		{"external", "Gemini", with(`{"$ref":"a.json"}`), with(`{"description":"Must also satisfy: {\"$ref\":\"a.json\"}"}`), true},
		{
			"loop through a map", "Gemini",
			`{"type":"object","properties":{"p":{"$ref":"#/$defs/j"}},"$defs":{"j":{"additionalProperties":{"$ref":"#/$defs/j"}}}}`,
			`{"type":"object","properties":{"p":{"$ref":"#/$defs/j"}},"$defs":{"j":{"additionalProperties":` +
				`{"description":"Must also satisfy: {\"$ref\":\"#/$defs/j\"}"}}}}`, true,
		},
		{
			"reference to a property", "Kimi", `{"type":"object","properties":{"a":{"type":"string"},"b":{"$ref":"#/properties/a"},"c":true}}`,
			`{"type":"object","properties":{"a":{"type":"string"},"b":{"$ref":"#/$defs/a_1"},"c":{}},"$defs":{"a_1":{"type":"string"}}}`, false,
		},
		{
			"definitions", "Kimi", `{"type":"object","properties":{"p":{"$ref":"#/definitions/n"}},"definitions":{"n":{"const":1}}}`,
			`{"type":"object","properties":{"p":{"$ref":"#/$defs/n_1"}},"$defs":{"n_1":{"const":1}}}`, false,
		},
	} {
		p := providers[c.provider]
		if len(findings(p, c.in)) == 0 {
			t.Errorf("%s: the check finds nothing", c.name)
		}
		got, lost, err := p.Tool(c.in)
		if got != c.want || c.loses != (len(lost) > 0) || err != nil {
			t.Errorf("%s:\n got %s, lost %q, %v\nwant %s", c.name, got, lost, err, c.want)
		}
	}
}

func TestAcceptedSchemasKeepTheirBytes(t *testing.T) {
	for _, s := range []jsonx.Value{
		`{ "$schema": "http://json-schema.org/draft-07/schema#", "id": "x", "type": "object", "properties": {} }`,
		with(`{"type":"string", "nullable":true, "format":"uint8", "pattern":"^(?!x)[\\w.-]+(?<=a)$", "enum":["a","a"]}`),
		with(`{"properties":{"$top":{"default":{"type":"STRING"}},"type":{},"next":{"$ref":"#"}}}`),
		with(`{"type":"array","items":{"$ref":"#"}}`),
	} {
		for name, p := range providers {
			if got, lost, err := p.Tool(s); got != s || lost != nil || err != nil || findings(p, s) != nil {
				t.Errorf("%s: %s became %s, %q, %v", name, s, got, lost, err)
			}
		}
	}
}

func TestLooseSchemasAreTidied(t *testing.T) {
	for _, c := range []struct {
		provider Provider
		in, want jsonx.Value // "" if the tool is left out
	}{
		{Claude, `{"type":"OBJECT","properties":{"p":{"type":"STRING"}}}`, with(`{"type":"string"}`)},
		{Claude, `{"$ref":"#"}`, `{"type":"object","description":"Must also satisfy: {\"$ref\":\"#\"}"}`},
		{Claude, `{"type":"string"}`, ""},
		{Gemini, with(`{"type":"STRING"}`), with(`{"type":"string"}`)},
		{Lenient, with(`{"enum":["a",null]}`), with(`{"anyOf":[{"enum":["a"]},{"type":"null"}]}`)},
		{Lenient, with(`{"type":"string","enum":["a",null]}`), with(`{"type":"string","enum":["a"]}`)},
		{OpenAI, with(`{"type":"array"}`), with(`{"type":"array","items":{}}`)},
		{
			OpenAI, `{"type":"object","anyOf":[{"required":["a"]},{"required":["b"]}]}`,
			`{"type":"object","properties":{},"description":"Must also satisfy: {\"anyOf\":[{\"required\":[\"a\"]},{\"required\":[\"b\"]}]}"}`,
		},
	} {
		if got, _, _ := c.provider.Tool(c.in); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.in, got, c.want)
		}
	}
}

func TestParametersAreRenamed(t *testing.T) {
	const in = `{"allOf":[{"properties":{"$top":{},"ok":{},"next":{"$ref":"#/$defs/n"}},"required":["$top"]}],` +
		`"$defs":{"n":{"properties":{"a[]":{}}}}}`
	out, _, err := Claude.Tool(in)
	top := parameterName("$top")
	if diff := cmp.Diff(map[string]string{top: "$top"}, Renamed(in, out)); diff != "" || err != nil {
		t.Fatal(diff, err)
	}
	if out.Get("required").Index(0).Str() != top || out.Get("properties", top, "title").Str() != "$top" {
		t.Errorf("got %s", out)
	}
}

func TestHostileSchemasStaySmall(t *testing.T) {
	var diamond, overlapping, wide strings.Builder
	for i := range 300 {
		fmt.Fprintf(&diamond, `"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
		fmt.Fprintf(&overlapping, `"r%d":{"$ref":"#/properties/%%62ig/properties/%s"},`, i, "x"+strings.Repeat("/not", i%40))
		fmt.Fprintf(&wide, `"k%d":%[1]d,`, i)
	}
	deep := strings.Repeat(`{"not":`, 40) + `{` + wide.String() + `"type":"INT"}` + strings.Repeat("}", 40)
	for name, text := range map[string]string{
		"diamond":      `{"type":"object","properties":{"p":{"$ref":"#/$defs/d0"}},"$defs":{` + diamond.String() + `"d300":{"type":"X"}}}`,
		"root diamond": `{"$ref":"#/$defs/d0","$defs":{` + diamond.String() + `"d300":{}}}`,
		"overlapping":  `{"type":"object","properties":{` + overlapping.String() + `"big":{"properties":{"x":` + deep + `}}}}`,
		"deep":         string(with(jsonx.Value(strings.Repeat(`{"not":`, 500) + "{}" + strings.Repeat("}", 500)))),
	} {
		for provider, p := range providers {
			out, _, err := p.Tool(jsonx.Value(text))
			if len(out) > 8*len(text) || err == nil && findings(p, out) != nil {
				t.Errorf("%s on %s: %d bytes became %d, with %v", name, provider, len(text), len(out), findings(p, out))
			}
		}
	}
}

func BenchmarkRealTools(b *testing.B) {
	data, err := os.ReadFile(testenv.Shared(b, "samples/github-mcp-tools.json"))
	if err != nil {
		b.Fatal(err)
	}
	var schemas []jsonx.Value
	for _, tool := range jsonx.Value(data).Items() {
		schemas = append(schemas, tool.Get("inputSchema"))
	}
	for b.Loop() {
		for _, s := range schemas {
			if _, _, err := OpenAI.Tool(s); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func TestRenameArgsKeepsEveryOtherByte(t *testing.T) {
	const sent = "{ \"a\\\"\" : \"x\",\n \"x\": {\"x\": 1.0}, \"y\":2, \"taken\":3 }"
	given, undo := RenameArgs(sent, map[string]string{"x": "$x", "y": "taken"})
	if want := strings.Replace(sent, `"x": {`, `"$x": {`, 1); given != want {
		t.Errorf("got %s, want %s", given, want)
	}
	if back, _ := RenameArgs(given, undo); back != sent {
		t.Errorf("it comes back as %s", back)
	}
}
