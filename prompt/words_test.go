package prompt_test

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A string that no saved conversation reaches could be reworded unnoticed, and
// would then break the cache of the stored conversations that do reach it.
func TestSavedConversationsReachAllWording(t *testing.T) {
	var sent []string
	for _, s := range loadSaved(t) {
		sent = append(sent, stringsOf(t, s.body())...)
	}
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "internal/compile/render/words.go", nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	ast.Inspect(file, func(node ast.Node) bool {
		if _, isImport := node.(*ast.ImportSpec); isImport {
			return false
		}
		text, ok := stringConstant(node)
		if !ok {
			return true
		}
		checked++
		if !slices.ContainsFunc(sent, formatPattern(text).MatchString) {
			t.Errorf("%s: no saved conversation has %q in its body", files.Position(node.Pos()), text)
		}
		return false
	})
	if checked == 0 {
		t.Error("the file has no strings")
	}
}

// stringsOf returns the keys and the string values of a JSON text.
func stringsOf(t *testing.T, text string) []string {
	t.Helper()
	var all []string
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for {
		next, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return all
		}
		if err != nil {
			t.Fatal(err)
		}
		if s, ok := next.(string); ok {
			all = append(all, s)
		}
	}
}

// stringConstant returns the value of a string literal, or of a sum of them.
func stringConstant(node ast.Node) (string, bool) {
	switch node := node.(type) {
	case *ast.BasicLit:
		if node.Kind == token.STRING {
			return must(strconv.Unquote(node.Value)), true
		}
	case *ast.BinaryExpr:
		left, leftOK := stringConstant(node.X)
		right, rightOK := stringConstant(node.Y)
		return left + right, leftOK && rightOK
	}
	return "", false
}

var formatVerb = regexp.MustCompile(`%[dqsv]`)

// formatPattern matches what a format prints: its fixed pieces, in order.
func formatPattern(format string) *regexp.Regexp {
	return regexp.MustCompile("(?s)" + formatVerb.ReplaceAllString(regexp.QuoteMeta(format), ".*"))
}
