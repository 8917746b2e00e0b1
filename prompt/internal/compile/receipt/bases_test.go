package receipt

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
)

func TestAnyRunOfBasesComesBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	sections := make([]PinnedSection, 8)
	var written, read Bases
	patches := 0
	for n := range 500 {
		s := &sections[random.IntN(len(sections))]
		s.Text = fmt.Sprint(strings.Repeat("é},{\"x ", random.IntN(40)), string(rune(0x1F600+random.IntN(4))), " and the same ending")
		want := (&Base{Sections: sections[random.IntN(2):]}).JSON()

		r := Receipt{Edition: Edition, Sums: Sums{Lane: 1, Base: digest.Of(string(want)).Int(n)}}
		written.Store(&r, want)
		written.Add(&r)
		var stored Receipt
		if err := stored.Decode(r.String()); err != nil {
			t.Fatal(err)
		}
		read.Add(&stored)
		if got := read.Newest(); got != want {
			t.Fatalf("base %d reads as\n%s\nwant\n%s", n, got, want)
		}
		if stored.Patch != "" {
			patches++
		}
	}
	if patches < 250 {
		t.Errorf("only %d bases were patches", patches)
	}
}

func TestAPatchOnAChangedParentIsNoBase(t *testing.T) {
	base := func(first, second string) RawJSON {
		return (&Base{Sections: []PinnedSection{{Text: strings.Repeat(first, 500)}, {Text: second}}}).JSON()
	}
	var bases, others Bases
	bases.Add(&Receipt{Sums: Sums{Base: 1}, Base: base("a", "1")})
	child := Receipt{Sums: Sums{Base: 2}}
	bases.Store(&child, base("a", "2"))

	others.Add(&Receipt{Sums: Sums{Base: 1}, Base: base("b", "1")})
	others.Add(&child)
	if got := others.Newest(); child.Patch == "" || got != "" {
		t.Errorf("the patch %s gives %.60s", child.Patch, got)
	}
}

func FuzzPatch(f *testing.F) {
	f.Add(`[{"a":"some text that is long enough"},{"b":2}]`, `[{"b":2},{"a":"some text that is longer, enough"}]`)
	f.Fuzz(func(t *testing.T, parent, text string) {
		if hostile, err := jsonx.Parse(text); err == nil {
			applyPatch(parent, hostile) // it must not panic
		}
		if !utf8.ValidString(parent) || !utf8.ValidString(text) {
			return
		}
		steps := patchSteps(parent, text)
		if got, ok := applyPatch(parent, jsonx.Value(`[""`+steps+"]")); !ok || got != text {
			t.Errorf("the steps %s give %q", steps, got)
		}
	})
}
