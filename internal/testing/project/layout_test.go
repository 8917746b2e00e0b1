package project

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/testing/testenv"
)

const module = "github.com/stet/stet/"

// mayImport gives each package's direct rights. It also has those of each
// package that it may import, and may import internal/ and its own subpackages
// that are internal. A name that ends in "/" covers all below it.
var mayImport = map[string][]string{
	"escape":               nil,
	"inject":               {"escape", "golang.org/x/sync/"},
	"inject/mcpl":          {"inject"},
	"inject/rules":         {"inject"},
	"inject/skills":        {"inject", "prompt/history", "go.yaml.in/yaml/v3"},
	"prompt/history":       {"escape"},
	"prompt/system":        {"escape"},
	"prompt/markdown":      {"escape", "github.com/yuin/goldmark", "github.com/yuin/goldmark/"},
	"prompt/template":      {"escape"},
	"prompt/attach":        {"prompt/history"},
	"prompt/wire":          {"prompt/history"},
	"prompt/wire/wiretest": {"prompt", "prompt/cache"},
	"prompt/anthropic":     formatRights,
	"prompt/bedrock":       formatRights,
	"prompt/gemini":        formatRights,
	"prompt/openai":        formatRights,
	"prompt/internal/":     {"inject", "prompt/system", "prompt/wire", "prompt/internal/", "github.com/aymanbagabas/go-udiff"},
	"prompt":               {"prompt/internal/"},
	"prompt/fold":          {"prompt"},
	"prompt/keeper":        {"prompt"},
	"prompt/relay":         {"prompt", "prompt/bedrock"},
	"prompt/mcp":           {"inject", "prompt/history", "prompt/internal/format/codec"},
	"prompt/typed":         {"prompt/wire", "prompt/internal/format/schema"},
	"prompt/title":         {"prompt"},
	"prompt/transport":     {"prompt", "prompt/anthropic", "prompt/bedrock", "prompt/gemini", "prompt/openai"},
	"prompt/cache":         {"prompt/wire", "prompt/internal/format/cacheread", "prompt/internal/format/codec", "prompt/internal/tokens"},
	"prompt/prompttest":    {"prompt", "prompt/cache", "prompt/fold", "github.com/aymanbagabas/go-udiff"},
	"prompt/cmd/stet":      {"prompt", "prompt/", "prompt/cache", "golang.org/x/text/"},
	"plan":                 blockRights,
	"trigger":              blockRights,
	"space":                blockRights,
	"toolreg":              append([]string{"plan"}, blockRights...),
	"toolreg/delegate":     {"toolreg"},
}

var (
	formatRights = []string{"prompt/wire", "prompt/internal/format/", "prompt/internal/words"}
	blockRights  = []string{"inject", "prompt/history", "prompt/system", "prompt/markdown"}
)

// libraries gives the outside libraries that a package of plumbing may import.
var libraries = map[string][]string{
	"internal/textfile": {"golang.org/x/text/"},
	"internal/validate": {"github.com/santhosh-tekuri/jsonschema/v6", "github.com/dlclark/regexp2", "golang.org/x/text/"},
}

func allowed(from, to string, seen map[string]bool) bool {
	if seen[from] {
		return false
	}
	seen[from] = true
	return slices.ContainsFunc(mayImport[from], func(right string) bool {
		return to == right || strings.HasSuffix(right, "/") && strings.HasPrefix(to, right) || allowed(right, to, seen)
	})
}

// packages returns the root module's packages, by their path within it.
func packages(t *testing.T) map[string]*build.Package {
	t.Helper()
	all := map[string]*build.Package{}
	err := fs.WalkDir(os.DirFS(testenv.Root()), ".", func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() || path == "." {
			return err
		}
		if path == "examples/hosts" || d.Name() == "testdata" || strings.HasPrefix(d.Name(), ".") {
			return fs.SkipDir
		}
		if pkg, err := build.ImportDir(filepath.Join(testenv.Root(), path), 0); err == nil && len(pkg.GoFiles) > 0 {
			all[path] = pkg
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestImports(t *testing.T) {
	for path, pkg := range packages(t) {
		owner, _, _ := strings.Cut(path, "/internal/")
		if strings.HasPrefix(path, "prompt/internal/") {
			owner = "prompt/internal/"
		}
		// These serve benchmarks and tests of the whole library.
		if strings.HasPrefix(path, "examples/") || strings.Contains(path, "internal/testing/") {
			continue
		}
		if _, listed := mayImport[owner]; !listed && !strings.HasPrefix(path, "internal/") {
			t.Errorf("%s is not in the layout", path)
		}
		for _, imported := range pkg.Imports {
			to := strings.TrimPrefix(imported, module)
			standard := !strings.Contains(strings.Split(imported, "/")[0], ".")
			private := strings.HasPrefix(to, "internal/") && !strings.HasPrefix(path, "internal/") || owner != "prompt" && strings.HasPrefix(to, owner+"/internal/")
			plumbing := strings.HasPrefix(path, "internal/") && (strings.HasPrefix(to, "internal/") || path == "internal/show" && to == "escape")
			plumbing = plumbing || slices.ContainsFunc(libraries[path], func(prefix string) bool { return strings.HasPrefix(to, prefix) })
			if !standard && !private && !plumbing && !allowed(owner, to, map[string]bool{}) {
				t.Errorf("%s may not import %s", path, to)
			}
		}
	}
}

// The compiler must not grow to depend on what reads and repairs other programs' requests.
func TestTheCompilerImportsNoToolForOthersRequests(t *testing.T) {
	forbidden := []string{"prompt/cache", "prompt/transport", "prompt/cmd/", "prompt/internal/format/cacheread", "prompt/internal/format/transit"}
	all := packages(t)
	importer := map[string]string{"prompt": ""}
	for queue := []string{"prompt"}; len(queue) > 0; queue = queue[1:] {
		for _, imported := range all[queue[0]].Imports {
			to, isOurs := strings.CutPrefix(imported, module)
			if _, seen := importer[to]; !isOurs || seen {
				continue
			}
			importer[to] = queue[0]
			queue = append(queue, to)
			if slices.ContainsFunc(forbidden, func(prefix string) bool { return strings.HasPrefix(to, prefix) }) {
				t.Errorf("the compiler imports %s through %s", to, importer[to])
			}
		}
	}
	if importer["prompt/internal/compile/layout"] == "" {
		t.Error("the walk did not reach the compiler's stages")
	}
}

func TestQuickstartImportsOnlyPublicPackages(t *testing.T) {
	for _, imported := range packages(t)["examples/quickstart"].Imports {
		if strings.Contains(imported, "internal") {
			t.Errorf("it imports %s", imported)
		}
	}
}

func TestOnlyValidatingPackagesLinkTheValidator(t *testing.T) {
	for path, pkg := range packages(t) {
		if slices.Contains(pkg.Imports, module+"internal/validate") && path != "toolreg" && path != "prompt/typed" {
			t.Errorf("%s may not import internal/validate", path)
		}
	}
}
