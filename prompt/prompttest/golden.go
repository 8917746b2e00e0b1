// Package prompttest tests what a model is told.
//
// [Request] and [Conversation] compare compiled requests with a golden file that
// is made to be read in a pull request, and [Body] does so for exact bytes.
// [Extends] and [ExtendsBodies] fail a test when a request would lose the prompt
// cache, and [Budget] when it grows too large. [Module] checks that a module keeps
// the contract. A [Provider] answers the requests of your own loop. A [Script] plays
// the loop too, so that a test takes a few lines:
//
//	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
//	s.Add("branch", branchModule)
//	s.Send(history.UserText("Where am I?"), history.Text("On main."))
//	s.Send(history.UserText("And now?"), history.Text("Still on main."))
//	prompttest.Conversation(t, "testdata/branch.golden", s.Requests...)
//	prompttest.Extends(t, s.Requests...)
//
// To write or update golden files, set STET_UPDATE=1. The package defines no flag.
//
// # Golden files
//
// Every line of prompt text starts with "|", and no other line does, so text
// cannot pose as a label. In a label, "foreign" marks untrusted text and
// "moving" marks a per-request block. Control characters, invisible characters
// and white space at the end of a line are written as in ⟨U+001B⟩. Token
// estimates, the wording of notices and the limit on the reply's length are left
// out. A checkout with CRLF line endings or a byte-order mark compares equal.
package prompttest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/stet/stet/internal/clip"
	"github.com/stet/stet/prompt"
)

const (
	updateVariable = "STET_UPDATE"
	maxDiffBytes   = 4 << 10
)

// Request compares all that req tells the model with the golden file at path.
func Request(t testing.TB, path string, req *prompt.Request) {
	t.Helper()
	Conversation(t, path, req)
}

// Text returns the requests as a golden file has them, for showing elsewhere, as in an audit.
func Text(reqs ...*prompt.Request) string { return render(reqs) }

// Conversation compares consecutive requests with the golden file at path. The
// first request is shown whole, and each later request as what it adds.
func Conversation(t testing.TB, path string, reqs ...*prompt.Request) {
	t.Helper()
	if enough(t, reqs, 1) {
		compare(t, path, render(reqs), reqs[0].Model().ID)
	}
}

// Body compares a JSON body with the golden file at path, which holds it
// indented. Key order, escapes and digits all count; only the white space between
// tokens does not.
func Body(t testing.TB, path string, body []byte) {
	t.Helper()
	var indented bytes.Buffer
	if err := json.Indent(&indented, bytes.TrimSpace(body), "", "  "); err != nil {
		t.Errorf("prompttest: the body for %s is not JSON: %v", path, err)
		return
	}
	compare(t, path, indented.String()+"\n", "")
}

// enough fails the test unless there are at least n requests and none is nil.
func enough(t testing.TB, reqs []*prompt.Request, n int) bool {
	t.Helper()
	if len(reqs) < n {
		t.Errorf("prompttest: got %d requests, and this check needs at least %d", len(reqs), n)
		return false
	}
	for i, req := range reqs {
		if req == nil {
			t.Errorf("prompttest: request %d is nil: check the error from Compile", i+1)
			return false
		}
	}
	return true
}

// compare checks or updates a golden file. The model is the one whose tokens a failure counts.
func compare(t testing.TB, path, got, model string) {
	t.Helper()
	saved, err := os.ReadFile(path)
	want := strings.ReplaceAll(strings.TrimPrefix(string(saved), "\uFEFF"), "\r\n", "\n")
	var indented bytes.Buffer
	if json.Indent(&indented, []byte(strings.TrimSpace(want)), "", "  ") == nil { // a formatter may have been over a body's file
		want = indented.String()
	}
	want = strings.TrimRight(want, "\n") + "\n"
	update, _ := strconv.ParseBool(os.Getenv(updateVariable))
	switch {
	case err == nil && got == want:
	case update:
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(got), 0o666)); err != nil {
			t.Errorf("prompttest: %v", err)
			return
		}
		t.Logf("prompttest: wrote %s%s", path, costChange(model, want, got))
	case errors.Is(err, fs.ErrNotExist):
		t.Errorf("prompttest: %s does not exist. To write it:\n\t%s", path, updateCommand(t))
	case err != nil:
		t.Errorf("prompttest: %v", err)
	default:
		t.Errorf("prompttest: the prompt differs from %s (-want +got):\n%s%s\nIf that is intended:\n\t%s",
			path, diff(want, got), costChange(model, want, got), updateCommand(t))
	}
}

func diff(want, got string) string {
	const around = 2
	whole, _ := udiff.ToUnified("", "", want, udiff.Lines(want, got), around) // the edits fit want
	_, whole, _ = strings.Cut(whole, "+++ \n")                                // the header would name two files
	if short := clip.Bytes(whole, maxDiffBytes); short != whole {
		return fmt.Sprintf("%s\n... and %d more bytes of diff", short, len(whole)-len(short))
	}
	return whole
}

// updateCommand returns a shell command that reruns just this test, from any directory.
func updateCommand(t testing.TB) string {
	names := strings.Split(t.Name(), "/")
	for i, name := range names {
		names[i] = "^" + regexp.QuoteMeta(name) + "$"
	}
	dir, _ := filepath.Abs(".")
	return fmt.Sprintf("%s=1 go test -C %s -run %s", updateVariable, shellQuote(dir), shellQuote(strings.Join(names, "/")))
}

func shellQuote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
