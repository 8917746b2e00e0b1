package skills_test

import (
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/inject/skills"
	"github.com/stet/stet/internal/testing/testenv"
	"github.com/stet/stet/prompt/history"
)

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func skillText(name, description, instructions string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n---\n\n" + instructions + "\n"
}

func library(dirs ...fs.FS) *skills.Library {
	l := &skills.Library{Logger: slog.New(slog.DiscardHandler)}
	for _, dir := range dirs {
		l.Dirs = append(l.Dirs, skills.Dir{FS: dir, Location: ".agents/skills"})
	}
	return l
}

// listed returns each skill as "name|description|instructions".
func listed(l *skills.Library) (lines []string, err error) {
	all, err := l.List()
	for _, s := range all {
		lines = append(lines, s.Name+"|"+s.Description+"|"+s.Instructions)
	}
	return lines, err
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestSkillAsUsersSaveIt(t *testing.T) {
	const instructions = "  One.\n\n---\nTwo."
	clean := skillText("pdf", "Reads a PDF file.", instructions)
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":  "\uFEFF" + clean,
		"blank lines":      " \n\n" + clean + "\n\n",
		"comments first":   "<!-- Generated -- do not edit. -->\n<!--\n---\nname: other\n---\n--->\n" + clean,
		"spaces after ---": strings.Replace(clean, "---\n", "--- \t\n", 2),
		"folded":           skillText("pdf", ">\n  Reads a\n  PDF file.", instructions),
		"literal":          skillText("pdf", "|\n  Reads a\n  PDF file.\n", instructions),
		"quoted":           skillText(`"pdf"`, `'Reads a PDF file.'`, instructions),
		"unknown fields":   skillText("pdf\nversion: 1.0\nmetadata: {a: [1, {b: c}]}\nallowed-tools: [Read]", "Reads a PDF file.", instructions),
		"no name":          strings.Replace(clean, "name: pdf\n", "", 1),
		"endless name":     skillText(strings.Repeat("x", 65), "Reads a PDF file.", instructions),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := listed(library(fstest.MapFS{"pdf/SKILL.md": file(text)}))
			check(t, err)
			equal(t, got, []string{"pdf|Reads a PDF file.|" + instructions})
		})
	}
}

func TestBrokenSkillIsSkippedAndNamed(t *testing.T) {
	for want, text := range map[string]string{
		"no front matter":  "# Just Markdown",
		"between two line": "---\nname: bad\ndescription: never closed",
		"no description":   "---\n---\nText.",
		"also named":       skillText("a", "A second.", ""),
		"UTF-8":            skillText("bad", "caf\xe9", ""),
		"262144 bytes":     skillText("bad", "Long.", strings.Repeat("x", 256<<10)),
	} {
		t.Run(want, func(t *testing.T) {
			var log strings.Builder
			l := library(fstest.MapFS{
				"a/SKILL.md": file(skillText("a", "A.", "")), "bad/SKILL.md": file(text), "c/SKILL.md": file(skillText("c", "C.", "")),
				"README.md": file("No skill."), "notes/todo.txt": file("No skill."),
			})
			l.Logger = slog.New(slog.NewTextHandler(&log, nil))
			got, err := listed(l)
			equal(t, got, []string{"a|A.|", "c|C.|"})
			if err == nil || !strings.Contains(err.Error(), `".agents/skills/bad/SKILL.md"`) || !strings.Contains(err.Error(), want) {
				t.Errorf("List gives the error %v", err)
			}
			for range 3 {
				injections, err := l.Inject(t.Context(), inject.Turn{Past: new(inject.Past)})
				check(t, err)
				equal(t, injections[0].Text, "- a: A.\n- c: C.")
			}
			equal(t, strings.Count(log.String(), "bad/SKILL.md"), 1)
		})
	}
}

func TestLooseFrontMatter(t *testing.T) {
	for header, want := range map[string]string{
		"description: Use when: asked":                          "Use when: asked",
		"description: Use when:\n  asked: twice\nlicense: MIT":  "Use when: asked: twice",
		"description: [beta] Counts.":                           "[beta] Counts.",
		"description: `count` counts.":                          "`count` counts.",
		`description: "Count" means "add"`:                      `"Count" means "add"`,
		"description: \"A \\\"b\\\".\"\nargument-hint: [a] [b]": `A "b".`,
		"hint: a: b\ndescription: >-\n  One\n  two.":            "One two.",
		"description: Old.\ndescription: New.":                  "New.",
		"Description:Tight.\nmetadata:\n\tname: other":          "Tight.",
	} {
		got, err := listed(library(fstest.MapFS{"x/SKILL.md": file("---\nname: a\n" + header + "\n---\nBody.")}))
		check(t, err)
		equal(t, got, []string{"a|" + want + "|Body."})
	}
}

func TestNestedSkills(t *testing.T) {
	files := fstest.MapFS{}
	for folder, name := range map[string]string{
		"team/a": "a", "team/a/b": "b", ".curated/c": "c", "1/2/3/4/5/d": "d",
		"team/a/assets/sample": "no", "node_modules/x": "no", ".trash/x": "no", "1/2/3/4/5/6/7": "no",
	} {
		files["p/"+folder+"/SKILL.md"] = file(skillText(name, "D.", ""))
	}
	got, err := listed(&skills.Library{Dirs: []skills.Dir{{FS: files, Path: "p", Location: "/at"}}})
	equal(t, got, []string{"a|D.|", "b|D.|", "c|D.|", "d|D.|"})
	if err == nil || !strings.Contains(err.Error(), `"/at/1/2/3/4/5/6/7/SKILL.md" is skipped: the search ends`) {
		t.Errorf("List gives the error %v", err)
	}
}

func TestManualSkillIsKeptFromTheModel(t *testing.T) {
	for _, marks := range [][2]string{
		{"disable-model-invocation: true", ""},
		{"disable-model-invocation: 'True' # why", ""},
		{"disable-model-invocation: yes\nargument-hint: [a] [b]", ""},
		{"disable-model-invocation: [true]", ""},
		{"", "policy:\n  allow_implicit_invocation: false"},
	} {
		l := library(fstest.MapFS{
			"ops/SKILL.md":                  file(skillText("ops", "Ops.\ndisable-model-invocation: false", "")),
			"ops/deploy/SKILL.md":           file(skillText("deploy", "Ships.\n"+marks[0], "Ship.")),
			"ops/deploy/agents/openai.yaml": file(marks[1]),
		})
		injections, err := l.Inject(t.Context(), inject.Turn{Past: new(inject.Past)})
		check(t, err)
		equal(t, injections[0].Text, "- ops: Ops.")
		for _, result := range []history.Block{read(l, "deploy", ""), read(l, "deploy", "./skill.md"), read(l, "ops", "deploy/SKILL.md")} {
			if !result.IsError {
				t.Errorf("%q: the model gets %q", marks, result.Text)
			}
		}
	}
}

func TestFirstDirWins(t *testing.T) {
	project := fstest.MapFS{"b/SKILL.md": file(skillText("b", "Project.", ""))}
	home := fstest.MapFS{"b/SKILL.md": file(skillText("b", "Home.", "")), "z/SKILL.md": file(skillText("a", strings.Repeat("é", 2000), ""))}
	got, err := listed(library(project, os.DirFS(filepath.Join(t.TempDir(), "missing")), home))
	check(t, err)
	equal(t, got, []string{"a|" + strings.Repeat("é", 1023) + "…|", "b|Project.|"})
}

func TestRealSkills(t *testing.T) {
	dir := os.DirFS(testenv.Shared(t, "samples/skills"))
	files, err := fs.Glob(dir, "*/SKILL.md")
	check(t, err)
	all, err := library(dir).List()
	check(t, err)
	if len(all) == 0 || len(all) != len(files) {
		t.Fatalf("%d of %d skills are read", len(all), len(files))
	}
	for _, s := range all {
		text, err := fs.ReadFile(dir, s.Name+"/SKILL.md")
		check(t, err)
		head, found := strings.CutSuffix(strings.TrimSpace(string(text)), s.Instructions)
		if !found || !strings.HasSuffix(strings.TrimSpace(head), "\n---") || !strings.Contains(head, s.Description) {
			t.Errorf("%s is read as %+v", s.Name, s)
		}
	}
}

func read(l *skills.Library, name, resource string) history.Block {
	return l.Run(history.Call("c", skills.ToolName, `{"name":"`+name+`","resource":"`+resource+`"}`))
}

func TestNoPathLeavesTheFolder(t *testing.T) {
	top := t.TempDir()
	check(t, os.CopyFS(top, fstest.MapFS{
		"outside/secret.txt":           file("secret"),
		"outside/SKILL.md":             file(skillText("stolen", "secret", "secret")),
		"shared/SKILL.md":              file(skillText("shared", "Kept elsewhere.", "")),
		"skills/other/SKILL.md":        file(skillText("other", "Other.", "secret")),
		"skills/linked/note.txt":       file("A folder whose SKILL.md is a link."),
		"skills/pdf/SKILL.md":          file(skillText("pdf", "PDF.", "")),
		"skills/pdf/references/api.md": file("\uFEFFThe API.\r\n"),
		"skills/pdf/.env":              file("secret"),
		"skills/pdf/.git/config":       file("secret"),
		"skills/pdf/.codex/auth.json":  file("secret"),
		"skills/pdf/logo.png":          file("\x89PNG\x00"),
	}))
	for link, target := range map[string]string{
		"skills/pdf/file-link":       "../../outside/secret.txt",
		"skills/pdf/references/link": "../../../outside",
		"skills/pdf/sibling":         "../other",
		"skills/linked/SKILL.md":     "../../outside/SKILL.md",
		"skills/shared":              "../shared",
	} {
		if err := os.Symlink(target, filepath.Join(top, link)); err != nil {
			t.Skipf("needs symbolic links: %v", err)
		}
	}
	l := library(os.DirFS(filepath.Join(top, "skills")))

	got, err := listed(l)
	equal(t, got, []string{"other|Other.|secret", "pdf|PDF.|"})
	if err == nil || !strings.Contains(err.Error(), "linked/SKILL.md") || !strings.Contains(err.Error(), "shared/SKILL.md") {
		t.Errorf("List gives the error %v", err)
	}
	equal(t, read(l, "pdf", "./references/api.md").Text, "The API.")
	equal(t, read(l, "pdf", "references/").Text, "references/api.md\nreferences/link")
	equal(t, read(l, "pdf", ".").Text, "file-link\nlogo.png\nreferences/\nsibling")
	for _, resource := range []string{
		"..", "../other/SKILL.md", "references/../../other/SKILL.md", `..\\` + `other\\SKILL.md`, filepath.ToSlash(top) + "/outside/secret.txt",
		"file-link", "references/link", "references/link/secret.txt", "sibling/SKILL.md", "logo.png", "logo.png/x", "missing",
		".env", ".git/config", ".git", "references/../.env", ".codex/auth.json", ".codex",
	} {
		if result := read(l, "pdf", resource); !result.IsError {
			t.Errorf("%s gives %q", resource, result.Text)
		}
	}
	for _, name := range []string{"../outside", "stolen", "linked", "."} {
		if result := read(l, name, "secret.txt"); !result.IsError {
			t.Errorf("the skill %s gives %q", name, result.Text)
		}
	}
}

func TestLinkedSkillInsideTheProject(t *testing.T) {
	top := t.TempDir()
	project := os.DirFS(top)
	check(t, os.CopyFS(top, fstest.MapFS{
		".agents/skills/pdf/SKILL.md": file(skillText("pdf", "PDF.", "")), ".agents/skills/pdf/api.md": file("The API."),
		".agents/skills/pdf/key.json": file("secret"), ".claude/skills/README.md": file(""),
	}))
	_, readsLinks := project.(interface{ ReadLink(string) (string, error) })
	if os.Symlink("../../.agents/skills/pdf", filepath.Join(top, ".claude/skills/pdf")) != nil || !readsLinks {
		t.Skip("needs symbolic links, and Go 1.25 to read them")
	}
	l := &skills.Library{Dirs: []skills.Dir{{FS: project, Path: ".claude/skills"}}}
	equal(t, read(l, "pdf", "api.md").Text, "The API.")
	equal(t, read(l, "pdf", "key.json").IsError, true)
}

func TestBadCallIsAnErrorResult(t *testing.T) {
	l := library(fstest.MapFS{"pdf/SKILL.md": file(skillText("pdf", "PDF.", ""))})
	for _, args := range []string{"", "{}", "[]", `{"name":7}`, `{"name":"pdf"`, `{"name":"pdf","resource":{}}`, `{"name":"doc"}`} {
		if result := l.Run(history.Call("c", skills.ToolName, args)); !result.IsError || result.ID != "c" {
			t.Errorf("%s gives %+v", args, result)
		}
	}
	equal(t, l.Run(history.Call("c", "another_tool", `{"name":"pdf"}`)).IsError, true)
}

func TestMisuseNamesTheRemedy(t *testing.T) {
	_, noPast := library(fstest.MapFS{}).Inject(t.Context(), inject.Turn{})
	_, noFS := library(nil).List()
	for want, err := range map[string]error{"Turn method": noPast, "os.DirFS": noFS} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
