package project

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/testing/testenv"
)

// hiddenWrites returns the lines on which an if statement begins with a write
// that its condition does not read, as in `if started = true; !complete {`.
func hiddenWrites(t *testing.T, source []byte) []int {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var lines []int
	for node := range ast.Preorder(file) {
		stmt, ok := node.(*ast.IfStmt)
		if !ok {
			continue
		}
		if written := writtenBy(stmt.Init); len(written) > 0 && !readsAny(stmt.Cond, written) {
			lines = append(lines, files.Position(stmt.Pos()).Line)
		}
	}
	return lines
}

// writtenBy leaves out declarations, whose variables end with the if statement.
func writtenBy(stmt ast.Stmt) []ast.Expr {
	switch stmt := stmt.(type) {
	case *ast.AssignStmt:
		if stmt.Tok != token.DEFINE {
			return stmt.Lhs
		}
	case *ast.IncDecStmt:
		return []ast.Expr{stmt.X}
	}
	return nil
}

func readsAny(condition ast.Expr, written []ast.Expr) bool {
	for node := range ast.Preorder(condition) {
		read, ok := node.(ast.Expr)
		if ok && slices.ContainsFunc(written, func(w ast.Expr) bool { return types.ExprString(w) == types.ExprString(read) }) {
			return true
		}
	}
	return false
}

func TestHiddenWritesAreFound(t *testing.T) {
	const source = `package p
func f() {
	if started = true; !complete {}
	if n++; done {} else if a.x, b = 1, 2; a.y > 0 {}
	if a.x, err = g(); err != nil {}
	if a.x = g(); len(a.x) > 0 {}
	if x := g(); done {}
}`
	if got := hiddenWrites(t, []byte(source)); !slices.Equal(got, []int{3, 4, 4}) {
		t.Errorf("found writes on the lines %v", got)
	}
}

func TestNoWriteHidesInAnIf(t *testing.T) {
	root := os.DirFS(testenv.Root())
	err := fs.WalkDir(root, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, path)
		if err != nil {
			return err
		}
		for _, line := range hiddenWrites(t, source) {
			t.Errorf("%s:%d: the condition does not use what is assigned, so assign it before the if", path, line)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
