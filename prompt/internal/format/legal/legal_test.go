package legal

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt/wire"
)

func TestNamesAreLegalAndDistinct(t *testing.T) {
	names := []string{"", "ok", "f.read:0", "f:read.0", "9lives", "é", "è", strings.Repeat("a", 70), strings.Repeat("a", 71)}
	for _, rule := range []wire.NameRule{{}, {Max: 9, Exact: true}, {Max: 20, Exact: true}, {Max: 64, Extra: "_-"}, {Max: 40, AnyChar: true}, {Max: 128, Extra: "_.:-", LetterFirst: true}} {
		seen := map[string]bool{}
		for _, name := range names {
			got := Name(name, rule)
			if !rule.Allows(got) || seen[got] || rule.Allows(name) && got != name {
				t.Errorf("Name(%q, %+v) = %q", name, rule, got)
			}
			seen[got] = true
		}
	}
}
