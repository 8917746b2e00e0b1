package project

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/internal/testing/testenv"
)

func publicPackages(t *testing.T) []string {
	all := packages(t)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool {
		return strings.Contains(path, "internal") || all[path].Name == "main"
	})
}

// TestAPI compares the exported API with its listing, so that a review shows each change.
func TestAPI(t *testing.T) {
	path := filepath.Join(testenv.Root(), "docs", "api.txt")
	now := listAPI(t)
	if os.Getenv("STET_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(strings.Join(now, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\r' || r == '\n' })
	if diff := cmp.Diff(listed, now); diff != "" {
		t.Errorf("the API has changed (-listed +now):\n%s\nA name that the docs showed needs an upgrade step in CHANGELOG.md. "+
			"Then run: STET_UPDATE=1 go test ./internal/testing/project", diff)
	}
}

// listAPI returns a line for each exported name, field and method. An
// interface is one line, since adding a method to it is a break too.
func listAPI(t *testing.T) (lines []string) {
	paths := publicPackages(t)
	list := exec.Command("go", "list", "-deps", "-export", "-f", "{{.ImportPath}} {{.Export}}")
	for _, path := range paths {
		list.Args = append(list.Args, module+path)
	}
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
	}
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })

	for _, path := range paths {
		pkg, err := load.Import(module + path)
		if err != nil {
			t.Fatal(err)
		}
		qualify := func(other *types.Package) string {
			if other == pkg {
				return ""
			}
			return other.Name()
		}
		add := func(format string, args ...any) { lines = append(lines, path+": "+fmt.Sprintf(format, args...)) }
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				describe(object, qualify, add)
			}
		}
	}
	return lines
}

func describe(object types.Object, qualify types.Qualifier, add func(string, ...any)) {
	name := object.Name()
	switch object := object.(type) {
	case *types.Const:
		add("%s = %s", types.ObjectString(object, qualify), object.Val().ExactString())
	case *types.TypeName:
		fields, isStruct := object.Type().Underlying().(*types.Struct)
		if !isStruct {
			add("%s", types.ObjectString(object, qualify))
		} else if add("type %s struct", name); types.Comparable(fields) {
			add("type %s is comparable", name)
		}
		for i := 0; isStruct && i < fields.NumFields(); i++ {
			if field := fields.Field(i); field.Exported() {
				add("field %s.%s %s", name, field.Name(), strings.TrimSpace(types.TypeString(field.Type(), qualify)+" "+fields.Tag(i)))
			}
		}
		for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
			if method.Obj().Exported() {
				add("%s", types.ObjectString(method.Obj(), qualify))
			}
		}
	default:
		add("%s", types.ObjectString(object, qualify))
	}
}

func TestEveryPublicPackageHasAManualAndAnExample(t *testing.T) {
	all := packages(t)
	for _, path := range publicPackages(t) {
		var files []*ast.File
		for _, name := range slices.Concat(all[path].TestGoFiles, all[path].XTestGoFiles) {
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(all[path].Dir, name), nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		if all[path].Doc == "" || !slices.ContainsFunc(doc.Examples(files...), func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s needs a package comment and an Example with output", path)
		}
	}
}
