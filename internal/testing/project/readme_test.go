package project

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stet/stet/internal/testing/testenv"
)

func TestREADMEExampleCompiles(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(testenv.Root(), "README.md"))
	if err != nil {
		t.Fatal(err)
	}
	_, code, _ := strings.Cut(string(readme), "```go")
	code, _, _ = strings.Cut(code, "```")
	source := "package readme\nimport \"context\"\nimport \"net/http\"\n"
	for _, path := range []string{"escape", "inject", "prompt", "prompt/anthropic", "prompt/history", "prompt/system"} {
		source += `import "` + module + path + "\"\n"
	}
	file := filepath.Join(t.TempDir(), "readme.go")
	if err := os.WriteFile(file, []byte(source+code), 0o644); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "vet", file).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestDocsLinkToFilesThatExist(t *testing.T) {
	top, _ := filepath.Glob(filepath.Join(testenv.Root(), "*.md"))
	docs, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	link := regexp.MustCompile(`\]\(([\w./-]+[./][\w./-]+)(#[\w-]+)?\)`)
	for _, page := range append(top, docs...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
	}
}
