package jsonx

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzStr(f *testing.F) {
	for _, s := range []string{"", "plain text, longer than a word", "<a href=\"x\">&\\\b\f\n\r\t\x00\x7f", "é😀\u2028\u2029 and \xff\xc3", "0123456$'=?;#!", strings.Repeat("<\t\"a line of code\"\n", 9) + "é" + strings.Repeat("A", 100)} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		want, _ := json.Marshal(s)
		if got := Quote(s); string(got) != string(want) {
			t.Fatalf("Quote(%q) = %s, encoding/json gives %s", s, got, want)
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, s := range []string{
		`{"z": 1, "id":9007199254740993, "a":[1.0,-2e+3,true,null,{}], "s":"<\"\\\ud83d\ude00\ud83d>"}`,
		` [ "a\\" , "\u2028" ] `, `{"a":`, `01`, `"\x"`, "\"\xff\xfe\"", `["1234567\"<\\","123456\\\"\\\\ &é\n" , "a b"]`, `[1,]`, `{"a":1}}`,
	} {
		f.Add(s)
	}
	f.Fuzz(func(t *testing.T, s string) {
		v, err := Parse(s)
		if err != nil {
			decode(Value(s)) // must not panic
			if json.Valid([]byte(s)) && !strings.Contains(err.Error(), "nested") {
				t.Fatalf("Parse(%q): %v, but encoding/json accepts it", s, err)
			}
			return
		}
		var compact, want bytes.Buffer
		fixed := Repair(v)
		if err := json.Compact(&compact, []byte(fixed)); err != nil {
			t.Fatalf("Parse accepts %q, but encoding/json says %v", s, err)
		}
		json.HTMLEscape(&want, compact.Bytes())
		if got := new(Writer).Raw(fixed).Value(); string(got) != want.String() {
			t.Fatalf("Raw(%q) = %s, encoding/json gives %s", fixed, got, &want)
		}
		if _, _, broken, _ := Digest(string(v)); broken != (fixed != v) {
			t.Fatalf("%q: broken = %v, but Repair gives %q", v, broken, fixed)
		}
		if !Equal(v, Value(want.String())) {
			t.Fatalf("%q and %q have different digests", v, &want)
		}
		dec := json.NewDecoder(strings.NewReader(string(v)))
		dec.UseNumber()
		var tree any
		if err := dec.Decode(&tree); err != nil {
			t.Fatal(err)
		}
		if got := decode(v); utf8.ValidString(s) && !reflect.DeepEqual(got, tree) {
			t.Fatalf("walking %q gives %v, encoding/json gives %v", s, got, tree)
		}
	})
}

func decode(v Value) any {
	switch {
	case v.IsObject():
		members := map[string]any{}
		for key, member := range v.Members() {
			members[key] = decode(member)
		}
		return members
	case v.IsArray():
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, decode(item))
		}
		return items
	case v.IsString():
		return v.Str()
	case v == "true" || v == "false":
		return v.Bool()
	case v == "null":
		return nil
	}
	return json.Number(v)
}

func TestSyntaxErrorNamesLineAndColumn(t *testing.T) {
	for in, want := range map[string]SyntaxError{
		"{\r\n  \"é\": x\r\n}":   {2, 8, 11, "expected a value"},
		`{"a":"b`:                {1, 8, 7, "the text ends too soon"},
		"{}\n {}":                {2, 2, 4, "more text after the value"},
		strings.Repeat("[", 600): {1, 513, 512, "nested more than 512 deep"},
	} {
		var got *SyntaxError
		if _, err := Parse(in); !errors.As(err, &got) || *got != want {
			t.Errorf("Parse(%.20q) = %v, want %v", in, err, &want)
		}
	}
}

func TestEqual(t *testing.T) {
	if !Equal(`{"a":1.0,"b":["\u003c"]}`, `{ "b":["<"], "a":1 }`) {
		t.Error("respelling changed the digest")
	}
	for _, pair := range [][2]Value{{`[1,2]`, `[2,1]`}, {`{"a":1,"b":2}`, `{"a":2,"b":1}`}, {`"1"`, `1`}, {`{}`, `[]`}} {
		if Equal(pair[0], pair[1]) {
			t.Errorf("%s equals %s", pair[0], pair[1])
		}
	}
}

func TestEdit(t *testing.T) {
	const v Value = `{"z":1,"o":{"a":"x"}}`
	for _, c := range [][2]Value{
		{v.With("2", "z"), `{"z":2,"o":{"a":"x"}}`},
		{v.With("2", "n", "m"), `{"z":1,"o":{"a":"x"},"n":{"m":2}}`},
		{v.Without("z"), `{"o":{"a":"x"}}`},
		{Merge(v, `{"o":{"b":2},"z":[],"y":0}`), `{"z":[],"o":{"a":"x","b":2},"y":0}`},
		{MapStrings(v, strings.ToUpper), `{"Z":1,"O":{"A":"X"}}`},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
