package jsonx

import (
	"fmt"
	"strings"
	"testing"
)

// FuzzTree holds a tree to what the plain reading of the same text gives.
func FuzzTree(f *testing.F) {
	for _, seed := range []string{
		` {"a" : [1, {"b\u0062":null}, []], "c":"\u003c\"", "":{}} `, "\ufeff[true]", `"x"`, "",
		`{"a":1,}`, `[1 2]`, `{"a"}`, `{1:2}`, `[1]]`, `{"a":`, `["\x"]`, strings.Repeat("[", 600),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, wantErr := Parse(text)
		root, err := ParseTree(text)
		if (err == nil) != (wantErr == nil) || root.Value != want {
			t.Fatalf("got %q, %v; want %q, %v", root.Value, err, want, wantErr)
		}
		if !strings.HasPrefix(text, "\ufeff") && fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("got %v, want %v", err, wantErr)
		}
		var walk func(Node)
		walk = func(n Node) {
			if text[n.At:n.At+len(n.Value)] != string(n.Value) {
				t.Fatalf("%s is not at %d", n.Value, n.At)
			}
			count := 0
			for key, member := range n.Members() {
				if n.Get(key).Value != n.Value.Get(key) {
					t.Fatalf("%q of %s is %s", key, n.Value, n.Get(key).Value)
				}
				walk(member)
				count++
			}
			for i, item := range n.Items() {
				if item.Value != n.Index(i) {
					t.Fatalf("element %d of %s is %s", i, n.Value, item.Value)
				}
				walk(item)
				count++
			}
			if count != n.Len() {
				t.Fatalf("%s has %d children", n.Value, count)
			}
		}
		walk(root)
	})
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
