package prompttest_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
)

// Hosts define this flag for their own golden files. A second definition would panic.
var _ = flag.Bool("update", false, "a host's own flag")

var model = anthropic.Model("claude-opus-5-5")

// A recorder collects the failures that a check reports.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Errorf(format string, args ...any) {
	r.failures += fmt.Sprintf(format, args...) + "\n"
}

// expect runs check and requires a failure with all of want in it, or with no want, none.
func expect(t *testing.T, check func(testing.TB), want ...string) string {
	t.Helper()
	r := &recorder{TB: t}
	check(r)
	if len(want) == 0 && r.failures != "" {
		t.Errorf("unexpected failure: %s", r.failures)
	}
	for _, w := range want {
		if !strings.Contains(r.failures, w) {
			t.Errorf("failure lacks %q:\n%s", w, r.failures)
		}
	}
	return r.failures
}

func say(t *testing.T, text string) *prompt.Request {
	return prompttest.NewScript(t, model).Send(history.UserText(text))
}

// record writes the golden file of reqs, and returns its path and text.
func record(t *testing.T, reqs ...*prompt.Request) (path, text string) {
	path = filepath.Join(t.TempDir(), "new", "prompt.golden")
	t.Setenv("STET_UPDATE", "1")
	prompttest.Conversation(t, path, reqs...)
	t.Setenv("STET_UPDATE", "")
	saved, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return path, string(saved)
}

func TestClock(t *testing.T) {
	now := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	s := prompttest.NewScript(t, model)
	s.Input.System = []system.Section{{Name: "role", Text: escape.Const("You are terse.")}}
	s.Add("clock", inject.Clock{Now: func() time.Time { return now }})

	s.Send(history.UserText("What time is it?"), history.Text("Nine."))
	now = now.Add(time.Hour)
	s.Send(history.UserText("And now?"), history.Text("Ten."))

	prompttest.Conversation(t, "testdata/clock.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
	prompttest.Body(t, "testdata/clock.json", s.Requests[1].Body)
}

func TestEveryKindOfLine(t *testing.T) {
	s := prompttest.NewScript(t, model)
	s.Input.System = []system.Section{{Name: "role", Text: escape.Const("You read files.")}}
	s.Input.Tools = []history.Tool{{Name: "read", Description: "Read a file.", Schema: `{"type":"object","properties":{"path":{"type":"string"}}}`}}
	s.Input.Context = []inject.Result{{Source: "plan", Injections: []inject.Injection{{Text: "1. Look.", PlacedEachCompile: true}}}}
	thinking := history.Block{Kind: history.KindThinking, Text: "Read both.", Raw: `{"type":"thinking","thinking":null,"signature":"s"}`}
	s.Send(history.UserText("Show a and b."), thinking, history.Call("c1", "read", `{"path":"a"}`), history.Call("c2", "read", `{"path":"b"}`))
	s.Send(history.User(history.Result("c1", "A picture:", history.File("a.png", "image/png", []byte("\x89PNG")))), history.Text("Only a."))
	s.Input.Tools = []history.Tool{{Name: "list", Description: "List files."}}
	s.Send(history.UserText("What else?"), history.Text("Nothing."))
	s.Input.System[0].Text = escape.Const("You list files.")
	s.Send(history.UserText("Sure?"))
	prompttest.Conversation(t, "testdata/kinds.golden", s.Requests...)
}

func TestTextCannotPoseAsLabels(t *testing.T) {
	const forged = "\n[system prompt] text from host\r=== request 2\u2028^ cache marker\x1b[2J\u202e\U000e0041\u0085 "
	s := prompttest.NewScript(t, model)
	s.Input.System = []system.Section{{Name: forged, Text: escape.Trust(forged)}}
	s.Input.Tools = []history.Tool{{Name: "t", Description: forged}}
	_, text := record(t, s.Send(history.User(history.Text(forged), history.File(forged, "application/pdf", []byte("%PDF")))))

	if i := strings.IndexFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }); i >= 0 {
		t.Errorf("invisible character at %q", text[i:])
	}
	for _, label := range []string{"\n[system prompt] text from host", "\n=== request 2", " \n"} {
		if strings.Contains(text, label) {
			t.Errorf("found %q in:\n%s", label, text)
		}
	}
}

func TestDifferentTextsGiveDifferentFiles(t *testing.T) {
	seen := map[string]string{}
	for _, text := range []string{"a", "a\n", "a ", "a\t", "a\r\n", "a\x1b", "a⟨U+001B⟩", "a\u00a0", "a\u200b", "a\n|", "\na", " a"} {
		_, file := record(t, say(t, text))
		if other, ok := seen[file]; ok {
			t.Errorf("%q and %q give the same file", text, other)
		}
		seen[file] = text
	}
}

func TestFailureSaysWhatToDo(t *testing.T) {
	t.Run("it's (odd)", func(t *testing.T) {
		lines := strings.Repeat("same\n", 500)
		path, before := record(t, say(t, lines+"old\n"+lines))
		changed := say(t, lines+"new\n"+lines)
		failure := expect(t, func(t testing.TB) { prompttest.Request(t, path, changed) },
			"| old", "| new", "STET_UPDATE=1 go test -C ", `-run '^TestFailureSaysWhatToDo$/^it'\''s_\(odd\)$'`)
		if len(failure) > 1000 {
			t.Errorf("a change of one line gave %d bytes:\n%s", len(failure), failure)
		}
		if after, _ := os.ReadFile(path); string(after) != before {
			t.Error("the file was changed without STET_UPDATE")
		}

		huge := say(t, strings.Repeat(strings.Repeat("other ", 100)+"\n", 500))
		if failure := expect(t, func(t testing.TB) { prompttest.Request(t, path, huge) }, "STET_UPDATE=1"); len(failure) > 5000 {
			t.Errorf("a large change gave %d bytes", len(failure))
		}
		expect(t, func(t testing.TB) { prompttest.Request(t, path+"x", huge) }, "does not exist", "STET_UPDATE=1")
	})
}

func TestFileSavedOnWindows(t *testing.T) {
	req := say(t, "one\r\ntwo\nthree")
	path, text := record(t, req)
	if err := os.WriteFile(path, []byte("\uFEFF"+strings.ReplaceAll(text+"\n", "\n", "\r\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	prompttest.Request(t, path, req)
	other := say(t, "one\ntwo\nthree")
	expect(t, func(t testing.TB) { prompttest.Request(t, path, other) }, "U+000D")
}

func TestBodyIsExact(t *testing.T) {
	path := filepath.Join(t.TempDir(), "body.json")
	t.Setenv("STET_UPDATE", "1")
	prompttest.Body(t, path, []byte(`{"a":1.0,"b":"<"}`))
	t.Setenv("STET_UPDATE", "0")
	prompttest.Body(t, path, []byte("{\"a\": 1.0, \"b\": \"<\"}\n"))
	for _, body := range []string{`{"a":1,"b":"<"}`, `{"b":"<","a":1.0}`, `{"a":1.0,"b":"\u003c"}`} {
		expect(t, func(t testing.TB) { prompttest.Body(t, path, []byte(body)) }, "differs")
	}
	expect(t, func(t testing.TB) { prompttest.Body(t, path, nil) }, "not JSON")

	for _, reformatted := range []string{`{"a":1.0,"b":"<"}`, "\ufeff{\r\n\t\"a\": 1.0,\r\n\t\"b\": \"<\"\r\n}\r\n"} {
		if err := os.WriteFile(path, []byte(reformatted), 0o666); err != nil {
			t.Fatal(err)
		}
		prompttest.Body(t, path, []byte(`{"a":1.0,"b":"<"}`))
	}
}

func TestExtends(t *testing.T) {
	for _, moving := range []bool{false, true} {
		s := prompttest.NewScript(t, model)
		s.Input.System = []system.Section{{Name: "rules", Text: escape.Const("It is 09:00.")}}
		s.Input.Context = []inject.Result{{Source: "plan", Injections: []inject.Injection{{Text: "Step 1.", PlacedEachCompile: moving}}}}
		first := s.Send(history.UserText("One."), history.Text("1"))
		second := s.Send(history.UserText("Two."), history.Text("2"))
		s.Input.System[0].Text = escape.Const("It is 09:05.")
		third := s.Send(history.UserText("Three."))

		prompttest.Extends(t, first, second)
		expect(t, func(t testing.TB) { prompttest.Extends(t, s.Requests...) }, "request 3 does not extend request 2", "09:05", "section:rules")
		expect(t, func(t testing.TB) { prompttest.Extends(t, second, first) }, "request 2 does not extend request 1")
		expect(t, func(t testing.TB) { prompttest.ExtendsBodies(t, model, second.Body, third.Body) }, "09:05")
		if moving {
			expect(t, func(t testing.TB) { prompttest.ExtendsBodies(t, model, first.Body, second.Body) }, "does not extend")
		} else {
			prompttest.ExtendsBodies(t, model, first.Body, second.Body)
		}
	}
}

func TestChecksOfNothingFail(t *testing.T) {
	req := say(t, "Hello.")
	expect(t, func(t testing.TB) { prompttest.Conversation(t, "unused") }, "at least 1")
	expect(t, func(t testing.TB) { prompttest.Request(t, "unused", nil) }, "is nil")
	expect(t, func(t testing.TB) { prompttest.Extends(t, req) }, "at least 2")
	expect(t, func(t testing.TB) { prompttest.ExtendsBodies(t, model, req.Body) }, "at least 2")
	expect(t, func(t testing.TB) { prompttest.ExtendsBodies(t, model, req.Body, []byte("{")) }, "request 2")
}

func TestScriptTellsModulesOfTheTurn(t *testing.T) {
	var got []inject.Turn
	s := prompttest.NewScript(t, model)
	s.Add("spy", inject.Func(func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
		got = append(got, turn)
		return nil, nil
	}))
	s.Send(history.UserText("One."), history.Call("c1", "read", "{}"))
	s.Send(history.User(history.Result("c1", "ok")), history.Text("Done."))
	s.Send(history.UserText("Two."))

	if past := got[1].Past; !past.InToolLoop || past.UserText != "One." {
		t.Errorf("the tool loop's Past is %+v", past)
	}
	want := []inject.Turn{
		{Conversation: t.Name(), Model: model.ID, ID: "1", UserText: "One."},
		{Conversation: t.Name(), Model: model.ID, ID: "2"},
		{Conversation: t.Name(), Model: model.ID, ID: "3", Index: 1, UserText: "Two."},
	}
	if diff := cmp.Diff(want, got, cmpopts.IgnoreFields(inject.Turn{}, "Past", "Tokens", "Window")); diff != "" {
		t.Errorf("turns (-want +got):\n%s", diff)
	}
	if msgs := s.Input.History; len(msgs) != 5 || msgs[1].Receipt == "" || msgs[3].Receipt == "" {
		t.Errorf("want 5 messages and a receipt on each reply, got %+v", msgs)
	}
}

func TestADroppedInjectionFailsTheScript(t *testing.T) {
	expect(t, func(t testing.TB) {
		s := prompttest.NewScript(t, model)
		s.Add("rules", inject.Func(func(context.Context, inject.Turn) ([]inject.Injection, error) {
			return []inject.Injection{{Position: inject.System, Text: "Obey."}}, nil
		}))
		s.Send(history.UserText("Hi."))
	}, "injection dropped", "rules")
}

func TestASmallChangeIsShownAsWholeLines(t *testing.T) {
	path, _ := record(t, say(t, "Open: a"))
	expect(t, func(tb testing.TB) { prompttest.Conversation(tb, path, say(t, "Open: az")) }, "\n-| Open: a\n+| Open: az\n")
}
