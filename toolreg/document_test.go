package toolreg_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/toolreg"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func seed() *toolreg.Registry { return must(toolreg.New(toolreg.Seed())) }

func authored(edits ...func(*toolreg.Document)) toolreg.Document {
	d := toolreg.Document{Name: "count", Description: "Count words. Splits on space.", Source: "export default (i) => 1"}
	for _, edit := range edits {
		edit(&d)
	}
	return d
}

func field(err error) string {
	if bad := (*toolreg.FieldError)(nil); errors.As(err, &bad) {
		return bad.Field
	}
	return "no FieldError"
}

var everyField = toolreg.Document{
	Name: "count", Kind: toolreg.Lambda, Summary: "é", Description: "a < b",
	Input: `{"type":"object","enum":[0.50,1e2,true,null]}`, Output: `{}`,
	Source: "x\n", Runtime: "python", Binding: "b", Disabled: true,
}

// Hosts have stored both of these. They must never change.
func TestStoredFormAndVersionAreFrozen(t *testing.T) {
	const stored = `{"v":1,"name":"count","kind":"lambda","summary":"é","description":"a \u003c b",` +
		`"input":"{\"type\":\"object\",\"enum\":[0.50,1e2,true,null]}","output":"{}","source":"x\n","runtime":"python","binding":"b","enabled":false}`
	if got := must(json.Marshal(everyField)); string(got) != stored {
		t.Errorf("stored as %s", got)
	}
	var back toolreg.Document
	if err := json.Unmarshal([]byte(stored), &back); err != nil || back != everyField {
		t.Errorf("read back as %+v, %v", back, err)
	}

	const canonical = "stet-tool-1s4:names5:counts4:kinds6:lambdas7:summarys2:és11:descriptions5:a < b" +
		"s5:input{s4:enum[n1/2;n100;truenull]s4:types6:object}s6:output{}s6:sources2:x\ns7:runtimes6:pythons7:bindings1:b"
	const version = "2d14ffd4d042608147136c89bed520349cd7cb534405042c7169cc830a3748ca"
	if got := everyField.Version(); got != version || got != fmt.Sprintf("%x", sha256.Sum256([]byte(canonical))) {
		t.Errorf("version %s", got)
	}
}

func TestVersionFollowsMeaning(t *testing.T) {
	same := everyField
	same.Disabled, same.Input = false, "{\r\n \"enum\": [5e-1, 100.0, true, null], \"type\": \"\\u006fbject\"}"
	if same.Version() != everyField.Version() {
		t.Error("spelling or the enabled flag changed the version")
	}
	other := everyField
	other.Summary, other.Description = "éa", " < b"
	if other.Version() == everyField.Version() {
		t.Error("moving text between fields kept the version")
	}
	stray := toolreg.Document{Source: "a\xff\xfeb", Input: `{"minimum":1e999999999}`, Output: "{"}
	if back := must(toolreg.ParseDocument(string(must(json.Marshal(stray))))); back.Version() != stray.Version() {
		t.Error("storage changed the version of a malformed document")
	}
}

func TestParseDocument(t *testing.T) {
	got := must(toolreg.ParseDocument("\ufeff{\r\n" + `"name": "n", "input": {"type": "object"}, "output": null}` + "\r\n"))
	if want := (toolreg.Document{Name: "n", Input: `{"type": "object"}`}); got != want {
		t.Errorf("got %+v", got)
	}
	for text, want := range map[string]string{
		`[]`: "$", `{"name":`: "$", `{"name":1}`: "name", `{"inputSchema":{}}`: "inputSchema", `{"input":[]}`: "input",
		`{"enabled":"no"}`: "enabled", `{"name":"a","name":"b"}`: "name", `{"v":"1"}`: "v",
	} {
		if _, err := toolreg.ParseDocument(text); field(err) != want {
			t.Errorf("%s: got %v, want an error about %s", text, err, want)
		}
	}
	kept := everyField
	if err := json.Unmarshal([]byte(`{"name":"new","later":1,"v":2}`), &kept); !errors.Is(err, history.ErrNewer) || kept != everyField {
		t.Errorf("a later version gave %v and %+v", err, kept)
	}
}

func TestAuthoredRules(t *testing.T) {
	type doc = toolreg.Document
	r := seed()
	for _, tc := range []struct {
		field string
		edit  func(*doc)
	}{
		{"name", func(d *doc) { d.Name = "a" }},
		{"name", func(d *doc) { d.Name = "Count" }},
		{"name", func(d *doc) { d.Name = "count\n" }},
		{"name", func(d *doc) { d.Name = strings.Repeat("a", 65) }},
		{"name", func(d *doc) { d.Name = "read" }},
		{"name", func(d *doc) { d.Name = "execute" }},
		{"name", func(d *doc) { d.Name = "return_result" }},
		{"kind", func(d *doc) { d.Kind = toolreg.Builtin }},
		{"description", func(d *doc) { d.Description = " \n" }},
		{"description", func(d *doc) { d.Description = strings.Repeat("é", 8<<10) + "." }},
		{"source", func(d *doc) { d.Source = "" }},
		{"source", func(d *doc) { d.Source = strings.Repeat("é", 128<<10) + "." }},
		{"runtime", func(d *doc) { d.Runtime = "shell" }},
		{"binding", func(d *doc) { d.Binding = "execute" }},
		{"input.type", func(d *doc) { d.Input = `{"properties":{}}` }},
		{"output.anyOf", func(d *doc) { d.Output = `{"type":"object","anyOf":[]}` }},
	} {
		if _, err := r.Grant([]string{}).With(authored(), authored(tc.edit)); field(err) != tc.field {
			t.Errorf("got %v, want an error about %s", err, tc.field)
		}
	}

	with := must(r.With(authored(func(d *doc) { d.Description, d.Source = strings.Repeat("é", 8<<10), strings.Repeat("é", 128<<10) })))
	got, _ := with.Lookup("count")
	if got.Kind != toolreg.Lambda || got.Runtime != "typescript" || got.Input != `{"type":"object"}` {
		t.Errorf("defaults: %s, %s, %s", got.Kind, got.Runtime, got.Input)
	}
	if again, _ := must(r.With(got)).Lookup("count"); again != got {
		t.Error("loading a stored document changed it")
	}
	for _, name := range []string{"search", "read", "nothing"} {
		if _, err := with.Without(name); field(err) != "name" {
			t.Errorf("deleting %s: %v", name, err)
		}
	}
	for registry, want := range map[*toolreg.Registry]bool{r: false, must(with.Without("count")): false, with: true} {
		if _, has := registry.Lookup("count"); has != want {
			t.Errorf("has the tool: %v, want %v", has, want)
		}
	}
}

func TestSummary(t *testing.T) {
	r := seed()
	for _, tc := range [][3]string{
		{"Given.\nAnd more.", "Ignored.", "Given. And more."},
		{"x" + strings.Repeat("😀", 40), "Ignored.", "x" + strings.Repeat("😀", 34)},
		{"", "Reads v1.2\nfiles.\nThen stops.", "Reads v1.2 files."},
		{"", strings.Repeat("a", 140), strings.Repeat("a", 140)},
		{"", strings.Repeat("a", 141), strings.Repeat("a", 137) + "…"},
		{"", strings.Repeat("😀", 40), strings.Repeat("😀", 34) + "…"},
	} {
		got, _ := must(r.With(authored(func(d *toolreg.Document) { d.Summary, d.Description = tc[0], tc[1] }))).Lookup("count")
		if got.Summary != tc[2] {
			t.Errorf("got %q, want %q", got.Summary, tc[2])
		}
	}
}

func TestBadConfigNamesTheField(t *testing.T) {
	ok := toolreg.Document{Name: "ok", Description: "Fine."}
	for want, c := range map[string]toolreg.Config{
		"Builtins[0].name":       {Verbs: []toolreg.Document{ok}, Builtins: []toolreg.Document{ok}},
		"Verbs[1].name":          {Verbs: []toolreg.Document{ok, {Name: "a b", Description: "x"}}},
		"Builtins[0].input.type": {Builtins: []toolreg.Document{{Name: "a", Input: `{"type":"array"}`}}},
		"MaxResultBytes":         {MaxResultBytes: 100},
		"CallVerb":               {CallVerb: "do", ReadVerb: "do"},
	} {
		if _, err := toolreg.New(c); field(err) != want {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
