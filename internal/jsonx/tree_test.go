package jsonx

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzTree holds a tree, and the spans of the same text, to what encoding/json reads.
func FuzzTree(f *testing.F) {
	for _, seed := range []string{
		` {"a" : [1, {"b\u0062":null}, []], "c":"\u003c\"", "":{}} `, "\ufeff[true]", `"x"`, "", `{"a":1,"a":[2]} {`, `12x`,
		`{"a":1,}`, `[1 2]`, `{"a"}`, `{1:2}`, `[1]]`, `{"a":`, `["\x"]`, strings.Repeat("[", 600),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := ParseTree(text)
		if plain, plainErr := Parse(text); root.Value != plain || (err == nil) != (plainErr == nil) {
			t.Fatalf("ParseTree gives %q, %v, and Parse %q, %v", root.Value, err, plain, plainErr)
		}
		if err == nil {
			checkPlaces(t, text, root)
		}

		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		var want any
		wantErr := decoder.Decode(&want)
		first, syntax := ParseFirst(text)
		switch {
		case syntax != nil && (wantErr != nil || strings.Contains(syntax.Problem, "nested")):
		case syntax != nil || wantErr != nil:
			t.Fatalf("ParseFirst(%q) gives %v, and encoding/json %v", text, syntax, wantErr)
		case first.At+len(first.Value) != int(decoder.InputOffset()):
			t.Fatalf("the first value of %q is %q", text, first.Value)
		case utf8.ValidString(text) && !reflect.DeepEqual(decodeNode(first), want):
			t.Fatalf("walking %q gives %v, encoding/json gives %v", text, decodeNode(first), want)
		}
	})
}

func decodeNode(n Node) any {
	switch {
	case n.IsObject():
		members := map[string]any{}
		for key, member := range n.Members() {
			members[key] = decodeNode(member)
		}
		return members
	case n.IsArray():
		items := []any{}
		for _, item := range n.Items() {
			items = append(items, decodeNode(item))
		}
		return items
	}
	return decode(n.Value)
}

// checkPlaces holds every node to its place in text, and to what a Span finds there.
func checkPlaces(t *testing.T, text string, n Node) {
	if text[n.At:n.At+len(n.Value)] != string(n.Value) {
		t.Fatalf("%s is not at %d", n.Value, n.At)
	}
	var got, want []Span
	for key, member := range n.Members() {
		if n.Get(key).Span != n.Field(key) {
			t.Fatalf("%q of %s is %s", key, n.Value, n.Get(key).Value)
		}
		got = append(got, member.Span)
		checkPlaces(t, text, member)
	}
	for _, item := range n.Items() {
		got = append(got, item.Span)
		checkPlaces(t, text, item)
	}
	for _, member := range n.Fields() {
		want = append(want, member)
	}
	for _, item := range n.Elements() {
		want = append(want, item)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the tree has %v in %s, and its spans %v", got, n.Value, want)
	}
}

func TestTreeDigestsWhatIsWritten(t *testing.T) {
	first, _ := ParseTree(`{"a":"<é","b":[1]}`)
	for text, same := range map[string]bool{
		`{ "\u0061": "\u003c\u00e9", "b": [ 1 ] }`: true,
		`{"b":[1],"a":"<é"}`:                       false,
		`{"a":"<é","b":[1.0]}`:                     false,
		`{"a":"<é","b":["1"]}`:                     false,
		`{"a":"<é","b":1}`:                         false,
	} {
		if other, _ := ParseTree(text); (other.Sum == first.Sum) != same {
			t.Errorf("%s: the same digest is %t", text, !same)
		}
	}
}
