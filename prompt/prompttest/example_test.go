package prompttest_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/prompttest"
)

func Example() {
	var t exampleT // in a test, its *testing.T

	branch := "main"
	s := prompttest.NewScript(t, anthropic.Model("claude-opus-5-5"))
	s.Add("branch", inject.Func(func(context.Context, inject.Turn) ([]inject.Injection, error) {
		return []inject.Injection{{Text: "Current branch: " + branch}}, nil
	}))

	s.Send(history.UserText("Where am I?"), history.Text("On main."))
	s.Send(history.UserText("Sure?"), history.Text("Yes."))
	branch = "fix"
	last := s.Send(history.UserText("And now?"), history.Text("On fix."))

	prompttest.Extends(t, s.Requests...)
	for _, block := range last.Report().Blocks {
		fmt.Println(block.Source)
	}
	// Output:
	// section:stet-guide
	// user
	// module:branch
	// assistant
	// user
	// assistant
	// user
	// module:branch
}

// An exampleT prints failures, since an example has no *testing.T.
type exampleT struct{ testing.TB }

func (exampleT) Helper()                           {}
func (exampleT) Name() string                      { return "Example" }
func (exampleT) Context() context.Context          { return context.Background() }
func (exampleT) Errorf(format string, args ...any) { fmt.Printf(format, args...) }
