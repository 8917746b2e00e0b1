package attach_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/prompt/attach"
	"github.com/stet/stet/prompt/history"
)

// terse has one letter for each piece of wording, to show the layout alone.
var terse = attach.Config{
	Window: escape.Const("W"), Draft: escape.Const("D"), Attachments: escape.Const("A"),
	Concurrent: escape.Const("C"), Background: escape.Const("B"), ResultAdvice: escape.Const("R"),
}

// read returns a message as the model reads it, or the error's text.
func read(m history.Message, err error) string {
	if err != nil {
		return err.Error()
	}
	var text string
	for _, b := range m.Blocks {
		text += b.Text + b.Frame.String()
	}
	return text
}

func same(t *testing.T, got, want string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func says(t *testing.T, text string, points ...string) {
	t.Helper()
	for _, point := range points {
		if !strings.Contains(text, point) {
			t.Errorf("%q is missing from:\n%s", point, text)
		}
	}
}

// inside returns a frame without its first and last line.
func inside(frame string) string {
	return frame[strings.Index(frame, "\n")+1 : strings.LastIndex(frame, "\n")]
}

func files(n int) []attach.Attachment {
	list := make([]attach.Attachment, n)
	for i := range list {
		list[i].ID = fmt.Sprint("f", i)
	}
	return list
}

func TestUserMessageLayout(t *testing.T) {
	m, err := terse.User(attach.Message{Sender: "u1", Text: "a < b", Window: attach.Window{URL: "hm://a"}, Attachments: files(1)})
	want := `<message_sender>
{"accountId":"u1"}
</message_sender>

a < b

<window_context>
## Current window
URL: hm://a

W
</window_context>

<attachments>
A
- "" (unknown type, 0 bytes) — attachment id f0
</attachments>`
	same(t, read(m, err), want)

	stored, err := json.Marshal(m)
	if err != nil {
		t.Fatal(err)
	}
	var back history.Message
	err = json.Unmarshal(stored, &back)
	same(t, read(back, err), want)

	shown := []history.Message{{Role: history.RoleUser, Actor: history.ActorUser, Blocks: []history.Block{history.Text("a < b")}}}
	if diff := cmp.Diff(shown, history.ToClient([]history.Message{m})); diff != "" {
		t.Error(diff)
	}
}

func TestSenderOnlyWhenKnown(t *testing.T) {
	same(t, read(terse.User(attach.Message{Text: "hi"})), "hi")
	same(t, read(terse.User(attach.Message{Text: "hi", Sender: `"<`})), "<message_sender>\n"+`{"accountId":"\"\u003c"}`+"\n</message_sender>\n\nhi")
}

func TestWindowLines(t *testing.T) {
	window := func(c attach.Config, w attach.Window) string {
		return read(c.User(attach.Message{Text: "x", Window: w}))
	}
	same(t, window(terse, attach.Window{
		URL: "hm://a?v=1&l", Title: "A \"b\"\nURL: c", View: "document", SidePanel: "activity", Comment: "c1",
		Block: "b1", End: 4, Draft: true, Editing: "hm://a", Lines: []string{"Zoom: 2", " "},
	}), `x

<window_context>
## Current window
URL: hm://a?v=1&l
Title: "A \u0022b\u0022\u000aURL: c"
View: document
Side panel: activity
Open comment: c1
Focused block: b1[0:4]
D
Editing document: hm://a
Zoom: 2

W
</window_context>`)
	says(t, window(terse, attach.Window{Draft: true, Block: "b1"}), "window\nFocused block: b1\nD\n")
	same(t, window(terse, attach.Window{Title: "No address", View: "settings"}), "x")
	same(t, window(terse, attach.Window{Lines: []string{""}}), "x")
}

func TestWindowLimits(t *testing.T) {
	long := strings.Repeat("<é", 2000)
	got := read(terse.User(attach.Message{Text: "x", Window: attach.Window{URL: long, Title: long, Lines: slices.Repeat([]string{long}, 62)}}))
	cut := 0
	for line := range strings.SplitSeq(got, "\n") {
		if len(line) > 2048 || !utf8.ValidString(line) {
			t.Fatalf("a line of %d bytes", len(line))
		}
		if len(line) > 2040 && strings.Contains(line, "…") {
			cut++
		}
	}
	if cut != 64 {
		t.Errorf("%d lines were cut, want 64", cut)
	}
}

func TestAttachments(t *testing.T) {
	report := attach.Attachment{ID: "f1", Name: "report.pdf", Type: "application/pdf", Size: 1234}
	long := attach.Attachment{ID: "f2", Name: strings.Repeat("😀", 70), Size: 1}
	same(t, read(terse.User(attach.Message{Attachments: []attach.Attachment{report, long, report}})), `<attachments>
A
- "report.pdf" (application/pdf, 1234 bytes) — attachment id f1
- "`+strings.Repeat("😀", 63)+`…" (unknown type, 1 bytes) — attachment id f2
</attachments>`)

	got := read(attach.Seed().User(attach.Message{Attachments: append(files(16), files(16)...)}))
	says(t, got, "id f15")
}

func TestToolsThatTheWordingNames(t *testing.T) {
	renamed, get := attach.Seed(), escape.Format("Use %s.", escape.ToolName("get"))
	renamed.Window, renamed.Attachments, renamed.ResultAdvice = get, get, get
	for want, c := range map[string]attach.Config{"": {}, "read write call": attach.Seed(), "get": renamed} {
		m, err := c.User(attach.Message{Window: attach.Window{Draft: true}, Attachments: files(1)})
		if err != nil {
			t.Fatal(err)
		}
		result, err := c.ActionResult("v", "", errors.New(strings.Repeat("x", 9000)))
		if err != nil {
			t.Fatal(err)
		}
		all := escape.Join("", m.Blocks[0].Frame, result.Blocks[0].Frame, c.BackgroundWork("c"), c.ConcurrentMessages(attach.Queued{}))
		same(t, strings.Join(all.ToolNames(), " "), want)
	}
}

func TestBadInputNamesTheField(t *testing.T) {
	c := attach.Config{}
	failure := func(_ history.Message, err error) error { return err }
	if err := failure(c.User(attach.Message{Text: strings.Repeat("é", 32<<10)})); err != nil {
		t.Errorf("text at the limit: %v", err)
	}
	for _, tc := range []struct {
		field string
		err   error
	}{
		{"Text", failure(c.User(attach.Message{Text: " \r\n"}))},
		{"Text", failure(c.User(attach.Message{Text: strings.Repeat("é", 32<<10) + "x"}))},
		{"Sender", failure(c.User(attach.Message{Text: "x", Sender: strings.Repeat("x", 257)}))},
		{"Window", failure(c.User(attach.Message{Text: "x", Window: attach.Window{URL: "u", Lines: slices.Repeat([]string{"x"}, 64)}}))},
		{"Window.Start", failure(c.User(attach.Message{Text: "x", Window: attach.Window{URL: "u", Start: 2, End: 1}}))},
		{"Attachments", failure(c.User(attach.Message{Attachments: files(17)}))},
		{"Attachments[1].ID", failure(c.User(attach.Message{Attachments: append(files(1), attach.Attachment{})}))},
		{"Attachments[0].Size", failure(c.User(attach.Message{Attachments: []attach.Attachment{{ID: "f", Size: -1}}}))},
		{"verb", failure(c.Action("", "{}"))},
		{"input", failure(c.Action("read", "{"))},
		{"output", failure(c.ActionResult("read", "plain text", nil))},
	} {
		var bad *attach.FieldError
		if !errors.As(tc.err, &bad) || bad.Field != tc.field {
			t.Errorf("%s: got %v", tc.field, tc.err)
		}
	}
}

func TestUserActions(t *testing.T) {
	m, err := terse.Action("read", "\ufeff{\r\n  \"address\": \"a<b&c\"\r\n}\r\n")
	same(t, read(m, err), "<user_action verb=\"read\">\n"+`{"address":"a\u003cb&c"}`+"\n</user_action>")
	if m.Role != history.RoleUser || m.Actor != history.ActorUser {
		t.Errorf("role %q, actor %q", m.Role, m.Actor)
	}
	same(t, read(terse.ActionResult("read", "", nil)), "<user_action_result verb=\"read\">\n{}\n</user_action_result>")
	same(t, read(terse.ActionResult(`a">`, `{"ok":true}`, errors.New("no <file>"))), `<user_action_result verb="a\u0022>">
Error: no \u003cfile>
</user_action_result>`)
}

func TestActionsAreBoundedAfterEscaping(t *testing.T) {
	for _, filler := range []string{"x", "<", "😀"} {
		value := `"` + strings.Repeat(filler, 8191) + `"`
		for what, got := range map[string]string{"INPUT": read(attach.Seed().Action("v", value)), "RESULT": read(attach.Seed().ActionResult("v", value, nil))} {
			body := inside(got)
			kept, notice, _ := strings.Cut(body, "\n\n")
			kept = strings.ReplaceAll(kept, `\u003c`, "<")
			if len(body) > 8192 || len(body) < 8180 || !utf8.ValidString(body) || !strings.HasPrefix(value, kept) {
				t.Errorf("%s of %s: %d bytes", what, filler, len(body))
			}
			says(t, notice, fmt.Sprintf("[%s TRUNCATED: %d of %d bytes shown.", what, len(kept), len(value)))
		}
	}
	fits := `"` + strings.Repeat("x", 8190) + `"`
	same(t, inside(read(terse.ActionResult("v", fits, nil))), fits)
	same(t, inside(read(attach.Config{MaxResultBytes: 8}.ActionResult("v", fits, nil))), `"xxxx…`)
}

func TestConcurrentMessages(t *testing.T) {
	c := terse
	c.MaxTextBytes = 16
	same(t, c.ConcurrentMessages(attach.Queued{EventID: "e1", AccountID: "u1", Content: "a\n<b"}, attach.Queued{Content: "<<<<"}).String(), `<concurrent_user_messages>
C
[{"eventId":"e1","accountId":"u1","content":"a\n\u003cb"},{"eventId":"","accountId":"","content":"\u003c\u003c…"}]
</concurrent_user_messages>`)
	same(t, c.ConcurrentMessages().String(), "")
}

func TestBackgroundWorkOnlyWhenWorkEnded(t *testing.T) {
	same(t, terse.BackgroundWork("c1", "c2").String(), "<background_work_update>\nB\n- c1\n- c2\n</background_work_update>")
	same(t, terse.BackgroundWork().String(), "")
}
