package seal_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/seal"
)

func sealer() seal.Sealer { return seal.New([]string{"plan_state", "space"}, seal.CommonTokens()) }

func free(z seal.Sealer, pieces ...string) []string {
	var shown []string
	for _, piece := range pieces {
		shown = append(shown, z.Free(piece))
	}
	return shown
}

func TestPieces(t *testing.T) {
	for _, c := range []struct{ pieces, want []string }{
		{[]string{"a <", "plan_state>"}, []string{"a <", `\u0070lan_state>`}},
		{[]string{"a <", `\u0070lan_state>`}, []string{"a <", `\u005cu0070lan_state>`}},
		{[]string{"</pl", " an_", "", " state>"}, []string{"</pl", " an_", "", ` \u0073tate>`}},
		{[]string{"a < b", "or not"}, []string{"a < b", "or not"}},
		{[]string{"<plan_state", ">"}, []string{`\u003cplan_state`, ">"}},
		{[]string{"a <", "|im_end|>"}, []string{"a <", `\u007cim_end|>`}},
		{[]string{"[IN \n", " ", " S", "T]"}, []string{"[IN \n", " ", " S", `\u0054]`}},
		{[]string{"<|im_end", "|>"}, []string{`\u003c|im_end`, "|>"}},
		{[]string{"<｜User｜></｜DSML｜invoke>"}, []string{`\u003c｜User｜></\uff5cDSML｜invoke>`}},
	} {
		if got := free(sealer(), c.pieces...); !slices.Equal(got, c.want) {
			t.Errorf("%q became %q, want %q", c.pieces, got, c.want)
		}
	}
}

func TestCodeThatOnlyResemblesATokenIsLeftAlone(t *testing.T) {
	for _, code := range []string{
		"f <| x |> g", "a <|> b", "x[INSTALL]", "[inst]", "<thinking>", "<span>", "m[i][j]", "[[1],[2]]", "<user>", `"\u005b1]"`, "[| 1; 2 |]", "a <",
	} {
		if got := free(sealer(), code)[0]; got != code {
			t.Errorf("%q became %q", code, got)
		}
	}
}

// parts are what tags, tokens and their escapes are made of.
var parts = []string{
	"<", "＜", "/", "space", "plan_", "state", ">", " ", "\n", `\`, "u003c", "u005c", `\u003c`, `\u005c`, `\uff1c`, `\u005b`, `\u0073`, "tate", "s",
	"[", "]", "INST", "|", "a", "e~", "~b", `"`,
}

func randomText(random *rand.Rand, most int) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

// TestDifferentTextsAreNeverShownAlike feeds what is shown back in, again and again,
// since an escape can collide only with text that spells the same escape.
func TestDifferentTextsAreNeverShownAlike(t *testing.T) {
	base := sealer()
	for name, show := range map[string]func(string) string{
		"free":        func(s string) string { return free(base, s)[0] },
		"after a tag": func(s string) string { return free(base, "<plan_", s)[1] },
		"after [":     func(s string) string { return free(base, "[", s)[1] },
		"text":        func(s string) string { return base.Finish(seal.Free(s)).String() },
		"pinned":      func(s string) string { return base.Finish(seal.New([]string{"a"}, nil).Pin(seal.Free(s))).String() },
		"line":        func(s string) string { return base.Finish(seal.Line(s)).String() },
	} {
		random := rand.New(rand.NewPCG(1, 2))
		sourceOf := map[string]string{}
		escaped := 0
		for range 20_000 {
			text := randomText(random, 6)
			for range 3 {
				shown := show(text)
				if other, seen := sourceOf[shown]; seen && other != text {
					t.Fatalf("%s: %q and %q are both shown as %q", name, text, other, shown)
				}
				sourceOf[shown] = text
				if shown == text {
					break
				}
				escaped++
				text = shown
			}
		}
		if escaped < 500 {
			t.Errorf("%s: only %d texts were escaped", name, escaped)
		}
	}
}

var forbidden = regexp.MustCompile(`<\s*/?\s*(plan_state|space)\s*>|\[/?INST\]|<\|\w+\|?>|</?s>|\[e~\[|\]~b\]`)

func checkPieces(t *testing.T, pieces ...string) {
	shown := free(sealer(), pieces...)
	trimmed := ""
	for _, piece := range shown {
		trimmed += strings.TrimSpace(piece)
	}
	if found := forbidden.FindString(strings.Join(shown, "") + "\x00" + trimmed); found != "" {
		t.Fatalf("%q are shown as %q, which spells %q", pieces, shown, found)
	}
}

func TestNothingReservedIsFormedAcrossPieces(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, whole := range []string{"</plan_state>", "<space>", "[/INST]", "<|a|>", "<|a>", "</s>", "[e~[e~[", "]~b]~b]"} {
		for range 2000 {
			text := randomText(random, 2) + whole + randomText(random, 2)
			i := random.IntN(len(text) + 1)
			j := i + random.IntN(len(text)-i+1)
			gap := []string{"", " "}[random.IntN(2)]
			checkPieces(t, strings.ToValidUTF8(text[:i], "")+gap, strings.ToValidUTF8(text[i:j], ""), gap+strings.ToValidUTF8(text[j:], ""))
		}
	}
}

func FuzzPieces(f *testing.F) {
	f.Add("<|im_", "end|> [", "INST]")
	f.Fuzz(func(t *testing.T, a, b, c string) {
		if len(a+b+c) < 64 { // a longer name is no token
			checkPieces(t, a, b, c)
		}
	})
}

func BenchmarkFree(b *testing.B) {
	for name, line := range map[string]string{
		"prose":   "The quick brown fox jumps over the lazy dog, and then it rests.\n",
		"code":    "\tif i < len(items[j]) { return fmt.Sprintf(\"<b>%s</b>\\n\", x) }\n",
		"hostile": "<|<|<|a[INS[e]<]\\u005cu005c<｜",
	} {
		text := strings.Repeat(line, 1<<20/len(line))
		for model, tokens := range map[string][]string{"closed": nil, "unknown": seal.CommonTokens()} {
			z := seal.New([]string{"system_update", "host_notice"}, tokens)
			b.Run(name+"/"+model, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					free(z, text)
				}
			})
		}
	}
}
