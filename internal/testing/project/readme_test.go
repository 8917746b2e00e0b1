package project

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/testing/testenv"
)

// pages returns the text of the README and of the other Markdown pages, by file.
func pages(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md", "prompt/internal/compile/receipt/*.md"} {
		files, _ := filepath.Glob(filepath.Join(testenv.Root(), pattern)) // the patterns are valid
		for _, file := range files {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			all[file] = strings.ReplaceAll(string(text), "\r\n", "\n")
		}
	}
	if len(all) == 0 {
		t.Fatal("no pages were found")
	}
	return all
}

// importable returns the packages that code in a page may use, by name.
func importable(t *testing.T) map[string]string {
	t.Helper()
	paths := map[string]string{}
	for _, std := range strings.Fields("context errors fmt io io/fs log/slog net/http os os/exec slices strings testing time") {
		paths[path.Base(std)] = std
	}
	for dir, pkg := range packages(t) {
		if !strings.Contains(dir, "internal") && pkg.Name != "main" {
			paths[pkg.Name] = module + dir
		}
	}
	return paths
}

// withImports makes a source file of declarations, importing each package that they name.
func withImports(t *testing.T, declarations string, paths map[string]string) string {
	t.Helper()
	const clause = "package docs\n"
	file, err := parser.ParseFile(token.NewFileSet(), "", clause+declarations, 0)
	if err != nil {
		t.Fatalf("%v\nEach block of Go must be whole declarations.", err)
	}
	imports := map[string]bool{}
	for node := range ast.Preorder(file) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			if name, ok := selector.X.(*ast.Ident); ok && paths[name.Name] != "" {
				imports[fmt.Sprintf("import %q\n", paths[name.Name])] = true
			}
		}
	}
	return clause + strings.Join(slices.Sorted(maps.Keys(imports)), "") + declarations
}

// The blocks of all pages form one package, so one block may use what another declares.
func TestCodeInDocsCompiles(t *testing.T) {
	block := regexp.MustCompile("(?ms)^```go\n(.*?)^```")
	paths := importable(t)
	dir := t.TempDir()
	var files []string
	for page, text := range pages(t) {
		for _, at := range block.FindAllStringSubmatchIndex(text, -1) {
			if strings.HasPrefix(text[at[2]:], "package main") {
				continue // the quickstart, which has a test of its own
			}
			line := 1 + strings.Count(text[:at[2]], "\n")
			code := fmt.Sprintf("//line %s:%d\n%s", page, line, text[at[2]:at[3]])
			file := filepath.Join(dir, fmt.Sprintf("block%d.go", len(files)))
			if err := os.WriteFile(file, []byte(withImports(t, code, paths)), 0o644); err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		t.Fatal("no page has a block of Go")
	}
	if out, err := exec.Command("go", append([]string{"vet"}, files...)...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheReadmeShowsTheQuickstart(t *testing.T) {
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(testenv.Root(), name))
		if err != nil {
			t.Fatal(err)
		}
		return strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	program := read("examples/quickstart/main.go")
	_, output, _ := strings.Cut(strings.TrimSuffix(read("examples/quickstart/main_test.go"), "}\n"), "// Output:\n")
	for name, text := range map[string]string{
		"program":     program[strings.Index(program, "package main"):],
		"prompt file": read("examples/quickstart/support.md"),
		"output":      strings.ReplaceAll(output, "\t// ", ""),
	} {
		if text == "" || !strings.Contains(read("README.md"), "\n"+text+"```") {
			t.Errorf("the README does not show this %s:\n%s", name, text)
		}
	}
}

// anchors returns the fragment that links to each heading of a page.
func anchors(text string) []string {
	punctuation := regexp.MustCompile(`[^\w -]`)
	var list []string
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)$`).FindAllStringSubmatch(text, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(heading[1]), "")
		list = append(list, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return list
}

func TestLinksInDocsResolve(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`)
	all := pages(t)
	for page, text := range all {
		for _, match := range link.FindAllStringSubmatch(text, -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			} else if match[2] != "" && !slices.Contains(anchors(all[target]), match[2]) {
				t.Errorf("%s: %s has no heading for %s", filepath.Base(page), filepath.Base(target), match[2])
			}
		}
	}
}
