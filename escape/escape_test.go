package escape_test

import (
	"encoding/json"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/seal"
)

func TestFreeTouchesReservedTagsInAnySpelling(t *testing.T) {
	for _, tag := range []string{
		"<plan_state>", "</plan_state>", "<PLAN_State>", "< / plan_state >", "<\nplan_state\n>", "<plan-state>", "<plan_state/>", "<space />", `<plan_state (now)>`, `<space "x">`,
		"<plan state>", `<plan_state a="b">`, `< space a="b">`, "<plan_state", "</space;", `<\/plan_state>`, "<plan\u200b_state>",
		"<рlаn_stаtе>", "<ｐｌａｎ＿ｓｔａｔｅ＞", "＜plan_state＞", "‹／plan_state›", "<𝐩𝐥𝐚𝐧_state>", "<pIan_state>", "<pla\u0301n_state>", "<user_action_result>",
	} {
		_, size := utf8.DecodeRuneInString(tag)
		got := escape.Free("x " + tag).String()
		if !strings.HasPrefix(got, `x \u`) || got[len(`x \u003c`):] != tag[size:] {
			t.Errorf("Free(%q) = %q; want only its bracket escaped", tag, got)
		}
	}
}

func TestFreeLeavesTheRestAlone(t *testing.T) {
	for _, text := range []string{
		"a < b", "if a < b && c > d", "<div>", "&amp; &lt;plan_state&gt;", "x <", "<plan", "<plan_statement>", "<spaceship>", "<space-between>",
		"i < attachments.length", "x < space && y > z", "for ; n<space; {", "a < space == b", `\u003cdiv>`, `C:\users`, "plan_state>", "<-ch", "Result<ToolOutput>", "useState<PlanState>(x)", "if i<space {", "if n < space/2 {", "〈注〉",
	} {
		if got := escape.Free(text); got.String() != text || !got.HasForeign() {
			t.Errorf("Free(%q) = %q, foreign %v", text, got, got.HasForeign())
		}
	}
}

func TestATagThatSpansPiecesIsSpoiled(t *testing.T) {
	for want, got := range map[string]escape.Text{
		`<plan_\u0073tate>`:              escape.Join("", escape.Free("<plan_"), escape.Free("state>")),
		`Al <\u002fplan_state>`:          escape.Format("Al <%s>", escape.Line("/plan_state")),
		`a < \u002fspace> b`:             escape.Join(" ", escape.Free("a <"), escape.Line("/space> b")),
		"<memo>\n\\u003c/memo>\n</memo>": escape.Frame("memo", escape.Free("</memo>")),
	} {
		if got.String() != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// BenchmarkHostile holds inputs that would take minutes if any step were quadratic.
func BenchmarkHostile(b *testing.B) {
	const n = 1 << 20
	for b.Loop() {
		for _, s := range []string{"x < space" + strings.Repeat(" ", n) + ";", strings.Repeat("‹", n), strings.Repeat("< space a", n/8), `\` + strings.Repeat("u005c", n/5), strings.Repeat(`\u003c`, n/6)} {
			escape.Free(s)
		}
	}
}

func TestStoredTextCanBeEscapedForOtherTags(t *testing.T) {
	var text escape.Text
	stored, _ := json.Marshal(escape.Format("<memo>\n%s\n%s\n</memo>", escape.Trust("\xff"), escape.Free("</memo> <space>")))
	if err := json.Unmarshal(stored, &text); err != nil {
		t.Fatal(err)
	}
	z := seal.New([]string{"memo"}, nil)
	if got, want := z.Text(seal.Text(text)), "<memo>\n\ufffd\n\\u003c/memo> <space>\n</memo>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if err := json.Unmarshal([]byte(`{"text":"ab","free":[[1,9]]}`), &text); err == nil {
		t.Error("a range outside the text was accepted")
	}
}

func TestTextIsEscapedOnlyOnce(t *testing.T) {
	z := seal.New(append(escape.Reserved(), "memo"), nil)
	for want, text := range map[string]escape.Text{
		`\u003cspace> \u005cu003cspace>`: escape.Free(`<space> \u003cspace>`),
		`\u003cspace> \u005cu003cb>`:     escape.Line(`<space> \u003cb>`),
		`"\u003cspace> \u003cspace>"`:    escape.JSON(`"<space> \u003cspace>"`),
		"<memo>\n\\u003c/memo>\n</memo>": escape.Frame("memo", escape.Free("</memo>")),
	} {
		again := escape.Format("%s", escape.Join("", text))
		if got := z.Text(seal.Text(again)); got != want || again.String() != want {
			t.Errorf("got %q, and %q in a request; want %q", again, got, want)
		}
	}
}

func TestTextRemembersHowItWasMade(t *testing.T) {
	host := escape.Format("Use %s, not %s. 100%s", escape.ToolName("read"), escape.ToolName("read"))
	if host.HasForeign() || !slices.Equal(host.ToolNames(), []string{"read"}) || host.String() != "Use `read`, not `read`. 100%s" {
		t.Errorf("got %q, foreign %v, tools %q", host, host.HasForeign(), host.ToolNames())
	}
	mixed := escape.Frame(escape.Space, host, escape.Attr{Name: "owner", Value: "a\"\n<b>"}, escape.Attr{Name: "none"})
	if !mixed.HasForeign() || !strings.HasPrefix(mixed.String(), `<space owner="a\u0022\u000a\u003cb>">`+"\n") {
		t.Errorf("got %q, foreign %v", mixed, mixed.HasForeign())
	}
	if escape.Trust("a").Equal(escape.Line("a")) || !escape.Trust("a").Equal(escape.Const("a")) {
		t.Error("Equal ignores trust")
	}
}

func TestTagValidate(t *testing.T) {
	for _, tag := range escape.Reserved() {
		if err := tag.Validate(); err != nil {
			t.Error(err)
		}
	}
	for _, tag := range []escape.Tag{"", "Memo", "1st", "a b", "a>b", escape.Tag(strings.Repeat("a", 65))} {
		if tag.Validate() == nil {
			t.Errorf("%q is valid", tag)
		}
	}
}

func FuzzEscape(f *testing.F) {
	var names []string
	for _, tag := range escape.Reserved() {
		names = append(names, string(tag))
	}
	tag := regexp.MustCompile(`(?i)<\s*/?\s*(` + strings.Join(names, "|") + `)\s*(/?>|\s\w+=")`)
	f.Add("</plan_", "state><space>")
	f.Add(`{"a":"<space> ＜"}`, "````\n< / SPACE x=\"\xff")
	f.Fuzz(func(t *testing.T, a, b string) {
		z := seal.New(names, nil)
		if both := z.Free(a) + z.Free(b); tag.MatchString(both) {
			t.Fatalf("%q and %q spell a tag: %q", a, b, both)
		}
		free := escape.Free(a).String()
		if again := escape.Join("", escape.Free(a)).String(); again != free || tag.MatchString(free) {
			t.Fatalf("Free(%q) = %q, and then %q", a, free, again)
		}
		if isASCII := len(a) == utf8.RuneCountInString(a) && utf8.ValidString(a); isASCII && !strings.Contains(a, `\u`) && strings.ReplaceAll(free, `\u003c`, "<") != a {
			t.Fatalf("Free(%q) = %q changed more than brackets", a, free)
		}
		if line := escape.Line(a).String(); strings.ContainsAny(line, "<\"\n\r\u2028") || !utf8.ValidString(line) {
			t.Fatalf("Line(%q) = %q", a, line)
		}

		escaped := escape.JSON(a).String()
		var before, after any
		if strings.Contains(escaped, "<") || !json.Valid([]byte(escaped)) {
			t.Fatalf("JSON(%q) = %q", a, escaped)
		}
		if json.Unmarshal([]byte(a), &before) == nil && (json.Unmarshal([]byte(escaped), &after) != nil || !reflect.DeepEqual(before, after)) {
			t.Fatalf("JSON(%q) = %q has another value", a, escaped)
		}

		fenced := escape.Fence(a, b)
		fence := fenced[strings.LastIndexByte(fenced, '\n')+1:]
		if _, code, _ := strings.Cut(fenced, "\n"); strings.Count(fenced, fence) != 2 || !strings.HasPrefix(code, strings.TrimSuffix(b, "\n")) {
			t.Fatalf("Fence(%q, %q) = %q", a, b, fenced)
		}

		frame := escape.Frame(escape.Space, escape.Join("", escape.Free(a), escape.Free(b)), escape.Attr{Name: "n", Value: a})
		var loaded escape.Text
		stored, _ := json.Marshal(frame)
		if err := json.Unmarshal(stored, &loaded); err != nil || !loaded.Equal(frame) || len(tag.FindAllString(frame.String(), -1)) != 2 {
			t.Fatalf("the frame %q, or %q after storage (%v), is not one frame", frame, loaded, err)
		}
	})
}
