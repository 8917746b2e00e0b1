package project

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"testing"
)

// TestEveryExportedFieldHasItsOwnComment covers the exported structs of the public
// packages. An embedded field is described by its type.
func TestEveryExportedFieldHasItsOwnComment(t *testing.T) {
	all := packages(t)
	files := token.NewFileSet()
	for _, path := range publicPackages(t) {
		for _, name := range all[path].GoFiles {
			file, err := parser.ParseFile(files, filepath.Join(all[path].Dir, name), nil, parser.ParseComments)
			if err != nil {
				t.Fatal(err)
			}
			ast.FileExports(file)
			for _, field := range fieldsWithoutComment(file) {
				t.Errorf("%s/%s:%d: %s needs a comment of its own", path, name, files.Position(field.Pos()).Line, field.Name)
			}
		}
	}
}

// fieldsWithoutComment returns the struct fields that have no comment, or that share one.
func fieldsWithoutComment(file *ast.File) (names []*ast.Ident) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.FuncDecl:
			return false
		case *ast.StructType:
			for _, field := range node.Fields.List {
				if len(field.Names) > 1 || field.Doc == nil && field.Comment == nil {
					names = append(names, field.Names...)
				}
			}
		}
		return true
	})
	return names
}
