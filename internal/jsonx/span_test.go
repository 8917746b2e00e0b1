package jsonx

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestApplyEditsInPlace(t *testing.T) {
	const text = `{ "a" : "a", "list": [ 1 , {"a":"a"} ] }`
	root := Span{Value: text}
	edits := []Edit{{root.Field("a"), "true"}}
	for i, item := range root.Field("list").Elements() {
		if i == 1 {
			edits = append([]Edit{{item.Field("a"), "[]"}}, edits...)
		}
	}
	if got := string(Apply(text, edits)); got != `{ "a" : true, "list": [ 1 , {"a":[]} ] }` {
		t.Errorf("got %s", got)
	}
}

func TestStringEndAmongEscapes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`\"`, `\"`, `\\`, "a", "bc", "\xa2\xdc", strings.Repeat("d", 70)}
	for range 5000 {
		s := `"`
		for range random.IntN(20) {
			s += pieces[random.IntN(len(pieces))]
		}
		if got := StringEnd(s+`","and more to read"`, 0); got != len(s)+1 {
			t.Fatalf("%q ends at %d", s, got)
		}
	}
}
