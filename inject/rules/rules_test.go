package rules_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/rules"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func project() fstest.MapFS {
	return fstest.MapFS{
		"AGENTS.md":         file("root rule"),
		"-a/AGENTS.md":      file("dash rule"),
		"a/AGENTS.md":       file("\uFEFFa rule\r\n"),
		"a/b/main.go":       file("package main"),
		"a/b/c/AGENTS.md":   file("c rule </injected_context>"),
		"other/AGENTS.md":   file("other rule"),
		"other/CLAUDE.md":   file("other name"),
		"renamed/CLAUDE.md": file("renamed rule"),
		"renamed/AGENTS.md": file(" \n"),
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// answer returns what the module says after a call with the given arguments.
func answer(t *testing.T, p rules.Project, args string) (namespaces, texts string) {
	t.Helper()
	injections, err := p.Inject(t.Context(), inject.Turn{Past: &inject.Past{Calls: []inject.Call{{Name: "tool", Args: args}}}})
	check(t, err)
	for _, in := range injections {
		namespaces += " " + in.Namespace
		texts += "|" + in.Text
	}
	return strings.TrimPrefix(namespaces, " "), strings.TrimPrefix(texts, "|")
}

func TestWhichFoldersACallTouches(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "project")
	check(t, os.CopyFS(dir, project()))
	check(t, os.WriteFile(filepath.Join(top, "AGENTS.md"), []byte("outside"), 0o644))
	absolute := func(name string) string { return fmt.Sprintf(`{"path":%q}`, filepath.Join(dir, name)) }
	for args, want := range map[string]string{
		`{"path":"a/b/main.go"}`:                     " a/AGENTS.md",
		`{"file_path":"./a/b/c/new/file.go"}`:        " a/AGENTS.md a/b/c/AGENTS.md",
		`{"workdir":"a/b/c/"}`:                       " a/AGENTS.md a/b/c/AGENTS.md",
		`{"paths":["other/x","-a/x"]}`:               " -a/AGENTS.md other/AGENTS.md",
		`{"edits":[{"fileName":"a/../other/x.go"}]}`: " other/AGENTS.md",
		`{"path":"a/b/main.go/x"}`:                   " a/AGENTS.md",
		absolute("other/x.go"):                       " other/AGENTS.md",

		absolute("../x.go"):         "",
		absolute("../project2/a/x"): "",
		`{"path":"../x.go"}`:        "",
		`{"content":"a/b/main.go"}`: "",
		`{"path":7}`:                "",
		`{"path":""}`:               "",
		`{"path":"a/\u0000"}`:       " a/AGENTS.md",
		`{"path":"a/b`:              "",
	} {
		if got, _ := answer(t, rules.Project{FS: os.DirFS(dir), Dir: dir}, args); got != "AGENTS.md"+want {
			t.Errorf("%s gives %q, want %q", args, got, "AGENTS.md"+want)
		}
	}
}

func TestHostChoosesNamesAndPaths(t *testing.T) {
	p := rules.Project{FS: project(), Names: []string{"AGENTS.md", "CLAUDE.md"}, Paths: func(call inject.Call) []string {
		return strings.Fields(call.Args)
	}}
	if _, got := answer(t, p, "renamed other a"); got != "root rule|a rule|other rule|renamed rule" {
		t.Errorf("got %q", got)
	}
}

func TestBadFileIsNamedAndTheRestAreShown(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat("x", 101): "it is over the limit of 100 bytes",
		"caf\xe9":                "it is not Unicode text: save it as UTF-8",
	} {
		files := project()
		files["a/AGENTS.md"] = file(text)
		_, got := answer(t, rules.Project{FS: files, MaxBytes: 100}, `{"path":"a/b/c"}`)
		if got != "root rule|"+want+"|c rule </injected_context>" {
			t.Errorf("got %q", got)
		}
	}
}

func TestMisuseNamesTheRemedy(t *testing.T) {
	for want, p := range map[string]rules.Project{
		"os.DirFS":  {},
		"negative":  {FS: project(), MaxBytes: -1},
		"no folder": {FS: project(), Names: []string{"../AGENTS.md"}},
	} {
		if _, err := p.Inject(t.Context(), inject.Turn{Past: new(inject.Past)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	if _, err := (rules.Project{FS: project()}).Inject(t.Context(), inject.Turn{}); err == nil {
		t.Error("a turn without its past passes for one without calls")
	}
}

// work reads two files in one folder, and then has that folder's rules edited.
func work(t *testing.T, model wire.Model) *prompttest.Script {
	files := project()
	s := prompttest.NewScript(t, model)
	s.WithPast = true
	s.Add("rules", rules.Project{FS: files})
	s.Input.Tools = []history.Tool{{Name: "read", Description: "Reads a file.", Schema: `{"type":"object"}`}}
	s.Send(history.UserText("Fix it."), history.Call("call_1", "read", `{"path":"a/b/c/x.go"}`))
	s.Send(history.User(history.Result("call_1", "package c")), history.Call("call_2", "read", `{"path":"a/b/c/y.go"}`))
	s.Send(history.User(history.Result("call_2", "package c")), history.Text("Done."))
	files["a/AGENTS.md"] = file("edited rule")
	s.Send(history.UserText("I have edited the rules."), history.Text("Noted."))
	return s
}

func TestGolden(t *testing.T) {
	prompttest.Conversation(t, "testdata/rules.golden", work(t, anthropic.Model("claude-opus-5-5")).Requests...)
}

func TestEachFileIsSentOnceAndSurvivesAFold(t *testing.T) {
	for _, model := range []wire.Model{
		anthropic.Model("claude-opus-5-5"), bedrock.Model("us.anthropic.claude-sonnet-4-6"), gemini.Model("gemini-3.5-flash"),
		openai.Responses("gpt-5.6"), openai.Chat("gpt-4.1"),
	} {
		t.Run(model.Format.Name(), func(t *testing.T) {
			s := work(t, model)
			shows := func(times int, texts ...string) {
				t.Helper()
				body := s.Requests[len(s.Requests)-1].Body
				if findings, err := model.Format.(wire.Checker).Check(body, model); err != nil || len(findings) > 0 {
					t.Errorf("the provider would refuse the request: %v, %v", findings, err)
				}
				for _, text := range texts {
					if n := strings.Count(string(body), text); n != times {
						t.Errorf("the request has %q %d times, want %d", text, n, times)
					}
				}
			}
			shows(1, "root rule", "a rule", "c rule", "edited rule")
			shows(0, "other rule")
			prompttest.Extends(t, s.Requests...)

			for range 4 {
				s.Send(history.UserText(strings.Repeat("And more. ", 200)), history.Text("Done."))
			}
			compiler, err := prompt.New(model)
			check(t, err)
			msgs, err := fold.Policy{Force: true}.Apply(t.Context(), compiler, s.Input, func(context.Context, *prompt.Request) (wire.Reply, error) {
				return wire.Reply{Message: history.Assistant(history.Text("Much was done."))}, nil
			})
			check(t, err)
			last := len(msgs) - 1
			s.Input.History = msgs[last-msgs[last].Fold.Keep:] // the host loads only what follows the summary
			s.Send(history.UserText("Carry on."))
			shows(1, "root rule", "c rule", "edited rule")
			shows(0, "a rule", "x.go")
		})
	}
}
