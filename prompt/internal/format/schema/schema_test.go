package schema

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
)

func TestObject(t *testing.T) {
	const union = `{"type":"object", "anyOf":[{"required":["a"]},{"required":["b"]}]}`
	for _, c := range []struct {
		name     string
		in, want jsonx.Value
		unions   bool
		lost     int
	}{
		{name: "absent", want: Empty},
		{name: "empty", in: `{ }`, want: Empty},
		{name: "legal", in: `{ "z":1.0, "type": "object" }`, want: `{ "z":1.0, "type": "object" }`},
		{name: "untyped", in: `{"properties":{"a":{}}}`, want: `{"type":"object","properties":{"a":{}}}`},
		{name: "nullable", in: `{"type":["null","object"]}`, want: `{"type":"object"}`},
		{name: "union allowed", in: union, want: union, unions: true},
		{name: "union of requirements", in: union, lost: 1, want: `{"type":"object","properties":{},` +
			`"description":"Must also satisfy: {\"anyOf\":[{\"required\":[\"a\"]},{\"required\":[\"b\"]}]}"}`},
		{
			name: "recursive reference",
			in:   `{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"properties":{"next":{"$ref":"#/$defs/a~1b"}}}}}`,
			want: `{"type":"object","$defs":{"a/b":{"properties":{"next":{"$ref":"#/$defs/a~1b"}}}},"properties":{"next":{"$ref":"#/$defs/a~1b"}}}`,
		},
		{
			name: "allOf",
			in:   `{"allOf":[{"properties":{"a":{"minimum":1}},"required":["a"]},{"properties":{"a":{"maximum":2},"b":{}},"required":["b","a"]}]}`,
			want: `{"type":"object","properties":{"a":{"allOf":[{"minimum":1},{"maximum":2}]},"b":{}},"required":["a","b"]}`,
		},
		{name: "clash", in: `{"allOf":[{"minProperties":1},{"minProperties":2}]}`, want: `{"type":"object","minProperties":1}`, lost: 1},
		{
			name: "tagged union",
			in:   `{"oneOf":[{"properties":{"op":{"const":1},"x":{}},"required":["op","x"]},{"properties":{"op":{"const":2}},"required":["op"]}]}`,
			want: `{"type":"object","properties":{"op":{"anyOf":[{"const":1},{"const":2}]},"x":{}},"required":["op"],"description":` +
				jsonx.Quote(`Must also satisfy: {"anyOf":[{"required":["op","x"],"properties":{"op":{"const":1}}},{"required":["op"],"properties":{"op":{"const":2}}}]}`) + `}`,
			lost: 1,
		},
		{
			name: "either or",
			in:   `{"oneOf":[{"properties":{"a":{}},"additionalProperties":false},{"properties":{"b":{}},"additionalProperties":false}]}`,
			want: `{"type":"object","properties":{"a":{},"b":{}},"description":` +
				jsonx.Quote(`Must also satisfy: {"anyOf":[{"propertyNames":{"enum":["a"]}},{"propertyNames":{"enum":["b"]}}]}`) + `}`,
			lost: 1,
		},
		{
			name: "reference into a union",
			in:   `{"anyOf":[{"properties":{"a":{"$ref":"#/anyOf/1"}}},{"x":1}]}`,
			want: `{"type":"object","$defs":{"1_1":{"x":1}},"properties":{"a":{"anyOf":[{"$ref":"#/$defs/1_1"},{}]}}}`,
			lost: 1,
		},
		{name: "optional object", in: `{"anyOf":[{"type":"null"},{"required":["a"]}]}`, want: `{"type":"object","required":["a"]}`},
	} {
		got, lost, err := Object(c.in, c.unions)
		if got != c.want || len(lost) != c.lost || err != nil {
			t.Errorf("%s: got %s, lost %q, error %v; want %s and %d lost", c.name, got, lost, err, c.want, c.lost)
		}
		if again, _, _ := Object(got, c.unions); again != got {
			t.Errorf("%s: a second pass gives %s", c.name, again)
		}
	}
}

func TestObjectRefuses(t *testing.T) {
	for in, want := range map[jsonx.Value]string{
		`{"type":"string"}`:                     "does not describe an object",
		`[]`:                                    "does not describe an object",
		`{"anyOf":[{"type":"array"}]}`:          "does not describe an object",
		`{"$ref":"other.json"}`:                 "not in it",
		`{"$ref":"#"}`:                          "refers to itself",
		`{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`: "refers to itself",
	} {
		if _, _, err := Object(in, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Object(%s) gives %v, want %q", in, err, want)
		}
	}
}

func TestAdapt(t *testing.T) {
	in := []history.Tool{{Name: "search", Builtin: true}, {Name: "bad"}, {Name: "lossy"}, {Name: "respelled", Schema: "{}"}, {Name: "bare"}}
	tools, notices := Adapt(in, func(tool history.Tool) (history.Tool, []string, error) {
		tool.Schema = string(Empty)
		switch tool.Name {
		case "bad", "search":
			return tool, nil, errors.New("no")
		case "lossy":
			return tool, []string{"a bound"}, nil
		}
		return tool, nil, nil
	})
	var got []string
	for _, tool := range tools {
		got = append(got, tool.Name)
	}
	for _, n := range notices {
		got = append(got, string(n.Level)+" "+string(n.Code)+" "+n.Source)
	}
	want := []string{
		"search", "lossy", "respelled", "bare",
		"repair tool_dropped tool:bad", "repair schema_changed tool:lossy", "info schema_changed tool:respelled",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
