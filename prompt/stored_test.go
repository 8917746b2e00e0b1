package prompt_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// A saved conversation is what a host of an earlier release stored, and the body
// that it compiled to. They were picked from random conversations to cover the
// repairs, slots and frames, and are never rewritten.
type saved struct {
	Format, Server, Model, Agent string

	System  []system.Section
	Tools   []history.Tool
	Context []inject.Result
	History []history.Message
	Body    json.RawMessage
}

func (s saved) compile() (*prompt.Request, error) {
	for _, t := range targets() {
		if t.model.Format.Name() == s.Format && t.model.Server == s.Server {
			// The model is as today's table has it. The receipts hold the traits of their day.
			c := must(prompt.New(t.model.Format.(wire.Catalog).Model(s.Model)))
			return c.Compile(prompt.Input{Agent: s.Agent, System: s.System, Tools: s.Tools, Context: s.Context, History: s.History})
		}
	}
	return nil, os.ErrNotExist
}

func TestSavedConversationsCompileToTheSameBytes(t *testing.T) {
	formats := map[string]bool{}
	for _, path := range must(filepath.Glob("testdata/stored/*/*.json")) {
		var s saved
		if err := json.Unmarshal(must(os.ReadFile(path)), &s); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		req, err := s.compile()
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		var want bytes.Buffer
		if err := json.Compact(&want, s.Body); err != nil {
			t.Fatal(err)
		}
		if report := req.Report(); report.Break != nil || report.Kept == 0 {
			t.Errorf("%s no longer extends its last request: %v", path, report)
		}
		if diff := cmp.Diff(strings.SplitAfter(want.String(), "},"), strings.SplitAfter(string(req.Body), "},")); diff != "" {
			t.Errorf("%s compiles differently (-then +now):\n%s", path, diff)
		}
		formats[s.Format] = true
	}
	if len(formats) != 5 {
		t.Errorf("there are saved conversations for %v, want all five formats", formats)
	}
}
