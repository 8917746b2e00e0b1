package claude

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// ThinkingOf returns what a request's thinking and effort settings mean in any format.
func ThinkingOf(thinking, effort jsonx.Value) wire.Thinking {
	t := wire.Thinking{Effort: effort.Str()}
	switch thinking.Get("type").Str() {
	case "disabled", "between_tools":
		t.Effort = "none"
	case "enabled":
		t.Budget = max(0, codec.Unquoted(thinking.Get("budget_tokens")).Int())
	case "adaptive":
		if t.Effort == "" {
			t.Effort = "high" // the default of most models
		}
	}
	return t
}

// An Importer takes a body apart, and keeps the first error that it meets.
type Importer struct {
	wire.Conversation
	// API names the API that the body should be for.
	API string
	Err error
}

// Fail records that the value at path is not what the API wants.
func (im *Importer) Fail(path, want string) {
	if im.Err == nil {
		im.Err = fmt.Errorf("%s: request: %s is not %s; is this a request for the %s API?", im.Format, path, want, im.API)
	}
}

// Report tells of something in the body that is not sent again as it is.
func (im *Importer) Report(level wire.Level, code wire.Code, path, format string, args ...any) {
	im.Notices = append(im.Notices, codec.Notice(level, code, path, format, args...))
}

// AddTool adds t. One with no name is called after its type, and numbered if need be.
func (im *Importer) AddTool(t history.Tool, typeName string) {
	if t.Name == "" && t.Builtin {
		t.Name = typeName
		for n := len(im.Tools); slices.ContainsFunc(im.Tools, func(other history.Tool) bool { return other.Name == t.Name }); n++ {
			t.Name = typeName + "_" + strconv.Itoa(n)
		}
	}
	if t.Raw != "" {
		t.Issuer = im.Format
	}
	im.Tools = append(im.Tools, t)
}

// OpensWithInstructions reports whether a system message can join the system prompt.
func (im *Importer) OpensWithInstructions(m history.Message) bool {
	return len(im.History) == 0 && !slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return b.Kind != history.KindText })
}

// TrustText makes the text of a system message the host's own.
func TrustText(m *history.Message) {
	m.Actor = history.ActorSystem
	for i, b := range m.Blocks {
		if b.Kind == history.KindText {
			m.Blocks[i] = history.Frame(escape.Trust(b.Text))
		}
	}
}

// Lines joins the texts that are not empty, each on a line of its own.
func Lines(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
}
