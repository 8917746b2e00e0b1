package toolreg_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/mcp"
	"github.com/stet/stet/toolreg"
)

const everyKeyword = `{"type":"object","description":"d","required":["a","z"],"additionalProperties":false,"properties":{
	"a":{"type":"array","minItems":1,"maxItems":2,"items":{"type":"string","minLength":1,"maxLength":2}},
	"pattern":{"type":["integer","null"],"minimum":0,"maximum":9},
	"0":{"additionalProperties":{"enum":["x",{"$ref":"data"}]}}}}`

func TestSchemaKeywords(t *testing.T) {
	must(toolreg.CompileSchema(everyKeyword))
	for schema, want := range map[string]string{
		`{}`:                           "$.type",
		`{"type":"array"}`:             "$.type",
		`true`:                         "$",
		`{"type":"object",}`:           "$",
		`{"type":"object","$ref":"#"}`: "$.$ref",
		`{"type":"object","properties":{"a":{"items":{"pattern":"x"}}}}`:        "$.properties.a.items.pattern",
		`{"type":"object","additionalProperties":{"format":"uri"}}`:             "$.additionalProperties.format",
		`{"type":"object","properties":{"a b":{"type":"text"}}}`:                `$.properties["a b"].type`,
		`{"type":"object","items":[{"$ref":"#"}]}`:                              "$.items",
		`{"type":"object","required":["a",1]}`:                                  "$.required[1]",
		`{"type":"object","minimum":1e99999999}`:                                "$.minimum",
		`{"type":"object","type":"string"}`:                                     "$.type",
		`{"type":"object","description":"` + strings.Repeat("x", 64<<10) + `"}`: "$",
	} {
		if _, err := toolreg.CompileSchema(schema); field(err) != want {
			t.Errorf("%.80s: got %v, want an error about %s", schema, err, want)
		}
	}
}

func TestValidationErrors(t *testing.T) {
	schema := must(toolreg.CompileSchema(everyKeyword))
	for input, want := range map[string][]string{
		`{"a":["",1,"ok"],"pattern":10,"0":{"x/y ~%":"no"},"q":1,"p":1,"r":1}`: {
			"$: missing property 'z'",
			"$: additional properties 'p', 'q', 'r' not allowed",
			"$.a: maxItems: got 3, want 2",
			"$.a[0]: minLength: got 0, want 1",
			"$.a[1]: got number, want string",
			"$.pattern: maximum: got 10, want 9",
			`$["0"]["x/y ~%"]: 'enum' failed`,
		},
		`{"pattern":1e-99999999}`: {"$.pattern: the number is out of range"},
		`{"a":1,"a":["x"]}`:       {"$.a: given twice"},
		`[]`:                      {"$: got array, want object"},
	} {
		for range 20 { // the validator ranges over maps
			var got []string
			for _, problem := range schema.Validate(input) {
				got = append(got, problem.Error())
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("%s (-want +got):\n%s", input, diff)
			}
		}
	}
}

func TestSchemasNeverLoadAnything(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte(`{"type":"object"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	builtin := func(schema string) error {
		_, err := toolreg.New(toolreg.Config{Builtins: []toolreg.Document{{Name: "t", Description: "d", Input: schema}}})
		return err
	}
	for _, address := range []string{server.URL, "file://" + filepath.ToSlash(file)} {
		for _, keyword := range []string{"$ref", "$schema"} {
			if err := builtin(fmt.Sprintf(`{"type":"object",%q:%q}`, keyword, address)); err == nil || !strings.Contains(err.Error(), "never loaded") {
				t.Errorf("%s %s: %v", keyword, address, err)
			}
		}
	}
	if err := builtin(`{"$schema":"http://json-schema.org/draft-07/schema#","type":"object",
		"properties":{"a":{"$ref":"#/definitions/a"}},"definitions":{"a":{"anyOf":[{"pattern":"^x"}]}}}`); err != nil {
		t.Errorf("a host's own schema may use every keyword: %v", err)
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(everyKeyword, `{"a":["",1],"pattern":1.5e3,"0":{"~":{"$ref":"data"}}}`)
	f.Fuzz(func(t *testing.T, text, input string) {
		schema, err := toolreg.CompileSchema(text)
		if err != nil {
			if !strings.HasPrefix(field(err), "$") {
				t.Fatalf("no path in %v", err)
			}
			return
		}
		if diff := cmp.Diff(schema.Validate(input), must(toolreg.CompileSchema(schema.String())).Validate(input)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestOneOddBuiltinCostsNoOther(t *testing.T) {
	var skipped []string
	r := must(toolreg.New(toolreg.Config{
		Builtins: []toolreg.Document{
			{Name: "files.read", Description: "Reads."},
			{Name: "mute"},
			{Name: "far", Input: `{"type":"object","properties":{"a":{"$ref":"a.json"}}}`},
			{Name: "mail", Input: `{"properties":{"to":{"type":"STRING","pattern":"^(?!x)","required":true}}}`},
		},
		OnBadBuiltin: func(d toolreg.Document, _ *toolreg.FieldError) { skipped = append(skipped, d.Name) },
	}))
	if len(r.Callables()) != 3 || fmt.Sprint(skipped) != "[far]" {
		t.Fatalf("kept %v, skipped %v", r.Callables(), skipped)
	}
	if contract, _ := r.Contract("mail"); !strings.Contains(contract, "(?!x)") {
		t.Errorf("the contract lacks the pattern:\n%s", contract)
	}
	for call, runs := range map[[2]string]bool{
		{"files.read", `{}`}: true, {"mute", `{}`}: true, {"mail", `{"to":"a"}`}: true, {"mail", `{"to":1}`}: false, {"mail", `{}`}: false,
		{"mail", `{"to":"x"}`}: false,
	} {
		if route := r.Route(history.Call("c", call[0], call[1])); (route.Result == nil) != runs {
			t.Errorf("%s: got %+v", call, route)
		}
	}
}

func TestGuardNeverFailsOpen(t *testing.T) {
	const slow = `"pattern":"^(?=a)(a+)+$"`
	endless := `"` + strings.Repeat("a", 64) + `!"`
	for _, c := range []struct{ schema, good, bad string }{
		{`{"pattern":"^(?!.*\\.\\.)[a-z./]+$"}`, `"a/b.c"`, `"../a"`},
		{`{"pattern":"^(?!x)[a-z]+$"}`, `"a"`, `"a\n"`},
		{`{"pattern":"^(?=.)\\p{Lu}\\u00e9[\\w-.]\\d$"}`, `"Éé-1"`, `"éé-1"`},
		{`{"pattern":"^(.)\\1$"}`, `"aa"`, `"ab"`},
		{`{"not":{"pattern":"(?<=a)b"}}`, `"b"`, `"ab"`},
		{`{"patternProperties":{"^(?!_)":{"type":"integer"}}}`, `{"_a":"x","b":1}`, `{"b":"x"}`},
		{`{"type":"STRING","pattern":"^(?!x)"}`, `"a"`, `"x"`},
		{`{"oneOf":[{"minimum":1},{"minimum":2}],"examples":"junk"}`, `1`, `2`},
		{`{"not":{"type":"string","pattern":"(a"}}`, `1`, `"b"`},
		{`{"format":"date"}`, `"2026-02-28"`, `"2026-02-30"`},
		{`{"not":{` + slow + `}}`, `"b"`, endless},
	} {
		r := must(toolreg.New(toolreg.Config{Builtins: []toolreg.Document{{Name: "t", Input: `{"properties":{"v":` + c.schema + `}}`}}}))
		for value, runs := range map[string]bool{c.good: true, c.bad: false} {
			if route := r.Route(history.Call("c", "t", `{"v":`+value+`}`)); (route.Result == nil) != runs {
				t.Errorf("%s, %s: got %+v", c.schema, value, route.Result)
			}
		}
	}
	if _, err := toolreg.New(toolreg.Config{Builtins: []toolreg.Document{{Name: "t", Input: `{"properties":{"v":{"$ref":"#/$defs/gone"}}}`}}}); err == nil {
		t.Error("a dangling reference accepts any value")
	}
}

func TestRealMCPToolsRegister(t *testing.T) {
	list := must(mcp.Tools(must(os.ReadFile(testenv.Shared(t, "samples/github-mcp-tools.json")))))
	var config toolreg.Config
	for _, tool := range list.Tools {
		config.Builtins = append(config.Builtins, toolreg.Document{Name: "github." + tool.Name, Description: tool.Description, Input: tool.Schema})
	}
	if got := len(must(toolreg.New(config)).Tools(nil, "")); got == 0 || got != len(list.Tools) {
		t.Errorf("%d of %d tools are offered", got, len(list.Tools))
	}
}
