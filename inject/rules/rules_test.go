package rules_test

import (
	"context"
	"fmt"
	"io/fs"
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
		strings.Repeat("x", 101): "it is too large: the limit is 100 bytes",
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

func TestImports(t *testing.T) {
	files := fstest.MapFS{
		"a.md": file("a"), "my notes.md": file("notes"), ".claude/r_1.md": file("r"), "empty.md": file(""),
		"docs/b.md": file("b @../a.md @c.md @../AGENTS.md"), "docs/c.md": file("c @b.md"),
	}
	for text, want := range map[string]string{
		"@a.md":                           " a.md",
		"a.md":                            " a.md",
		"See @./a.md, then (@a.md#part).": " a.md",
		"- **@.claude/r_1.md**: more":     " .claude/r_1.md",
		`@my\ notes.md`:                   " my notes.md",
		`@docs\b.md`:                      " docs/b.md a.md docs/c.md",
		"a stray ` here\n@a.md and `x`":   " a.md",
		"```\n@docs/b.md\n```\n@a.md":     " a.md",

		"me@a.md `@a.md` <!-- @a.md -->":         "",
		"````\n```\n@a.md\n```\n````":            "",
		"~~~\n@a.md\n~~~":                        "",
		"@someone @scope/pkg @docs/ @empty.md @": "",
	} {
		files["AGENTS.md"] = file(text)
		if got, _ := answer(t, rules.Project{FS: files}, "{}"); got != "AGENTS.md"+want {
			t.Errorf("%q gives %q, want %q", text, got, "AGENTS.md"+want)
		}
	}
}

func TestImportsEndAtADepth(t *testing.T) {
	files := fstest.MapFS{"AGENTS.md": file("@1.md")}
	for i := 1; i < 9; i++ {
		files[fmt.Sprint(i, ".md")] = file(fmt.Sprint("@", i+1, ".md"))
	}
	if _, got := answer(t, rules.Project{FS: files}, "{}"); got != "@1.md|@2.md|@3.md|@4.md|@5.md|@6.md|it is over 5 imports deep" {
		t.Errorf("got %q", got)
	}
}

func TestLinksAndImportsReachNoSecret(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "p")
	check(t, os.CopyFS(top, fstest.MapFS{
		"out/AGENTS.md": file("SECRET"), "p/.env": file("SECRET"), "p/.env.md": file("SECRET"), "p/key.pem": file("SECRET"),
		"p/.private/notes.md": file("SECRET"), "p/.claude/settings.json": file("SECRET"), "p/CLAUDE.md": file("Fine."),
	}))
	link := func(target, name string) {
		_ = os.Remove(filepath.Join(dir, name))
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skipf("needs symbolic links: %v", err)
		}
	}
	link("../out", "away")
	link(".env", "hop.md")
	link(".private", "open")
	link("loop.md", "loop.md")
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()

	for _, fsys := range []fs.FS{os.DirFS(dir), root.FS(), struct{ fs.FS }{os.DirFS(dir)}} {
		shown := func() string {
			_, texts := answer(t, rules.Project{FS: fsys}, `{"path":"away/x"}`)
			return texts
		}
		for _, target := range []string{
			".env", ".env.md", "key.pem", ".private/notes.md", ".claude/settings.json", "hop.md", "open/notes.md", "loop.md",
			"../out/AGENTS.md", "away/AGENTS.md", filepath.Join(top, "out/AGENTS.md"),
		} {
			link(target, "AGENTS.md")
			linked := shown()
			check(t, os.Remove(filepath.Join(dir, "AGENTS.md")))
			check(t, os.WriteFile(filepath.Join(dir, "AGENTS.md"), []byte("@"+target), 0o644))
			if imported := shown(); strings.Contains(linked+imported, "SECRET") || !strings.HasPrefix(linked, "it is ") {
				t.Errorf("%T, %s: a link gives %q, and an import %q", fsys, target, linked, imported)
			}
		}
		link("CLAUDE.md", "AGENTS.md")
		if got := shown(); got != "Fine." {
			t.Errorf("%T: a link to CLAUDE.md gives %q", fsys, got)
		}
	}
}

func TestOfTooManyFilesTheNearestAreShown(t *testing.T) {
	for count, size := range map[int]int{600: 10, 60: 100 << 10} {
		files := fstest.MapFS{"AGENTS.md": file("root")}
		past := new(inject.Past)
		for i := range count {
			files[fmt.Sprintf("p%d/AGENTS.md", i)] = file(strings.Repeat("x", size))
			past.Calls = append(past.Calls, inject.Call{Args: fmt.Sprintf(`{"path":"p%d/x.go"}`, i)})
		}
		past.Calls = append(past.Calls, past.Calls[0])
		var modules inject.Registry
		check(t, modules.Add("rules", rules.Project{FS: files}, inject.Required()))
		results, err := modules.Gather(t.Context(), inject.Turn{Past: past})
		check(t, err)
		shown := map[string]bool{}
		for _, in := range results[0].Injections {
			shown[in.Namespace] = true
		}
		if !shown["AGENTS.md"] || !shown["p0/AGENTS.md"] || !shown[fmt.Sprintf("p%d/AGENTS.md", count-1)] || shown["p1/AGENTS.md"] || !shown[""] {
			t.Errorf("of %d files, these are shown: %v", count, shown)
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

func TestAbsolutePathsNeedNoDir(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, fstest.MapFS{"api/AGENTS.md": {Data: []byte("Use gRPC.")}}); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	call := inject.Call{Name: "read", Args: fmt.Sprintf(`{"path":%q}`, filepath.Join(dir, "api", "main.go"))}
	for _, fsys := range []fs.FS{os.DirFS(dir), root.FS()} {
		got, err := rules.Project{FS: fsys}.Inject(t.Context(), inject.Turn{Past: &inject.Past{Calls: []inject.Call{call}}})
		if len(got) != 1 || got[0].Text != "Use gRPC." || err != nil {
			t.Errorf("%T gives %v, %v", fsys, got, err)
		}
	}
}
