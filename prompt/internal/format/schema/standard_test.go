package schema_test

import (
	"bytes"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func TestNewerClaudeEnforcesOnlyStandardKeywords(t *testing.T) {
	const (
		given = `{"type":"object","properties":{"nullable":{"type":"string","nullable":true,"example":"a","x-order":1}},"additionalProperties":false}`
		want  = `{"type":"object","properties":{"nullable":{"type":["string","null"],"examples":["a"]}},"additionalProperties":false}`
	)
	in := prompt.Input{
		History: []history.Message{history.UserText("Hi.")},
		Tools:   []history.Tool{{Name: "loose", Schema: given}, {Name: "strict", Schema: given, Strict: true}},
	}
	for refuses, models := range map[bool][]wire.Model{
		true:  {anthropic.Model("claude-opus-5-6"), anthropic.Model("claude-sonnet-5-6"), bedrock.Model("us.anthropic.claude-opus-5-6")},
		false: {anthropic.Model("claude-opus-5-5")},
	} {
		for _, model := range models {
			compiler, err := prompt.New(model, prompt.Output(given))
			if err != nil {
				t.Fatal(err)
			}
			req, err := compiler.Compile(in)
			if err != nil {
				t.Fatal(err)
			}
			loose, strict := req.Tools()[0], req.Tools()[1]
			if loose.Schema != given || !strict.Strict || jsonx.Equal(jsonx.Value(strict.Schema), want) != refuses {
				t.Errorf("%s gets %+v and %+v", model.ID, loose, strict)
			}
			if findings, err := model.Format.(wire.Checker).Check(req.Body, model); err != nil || findings != nil {
				t.Errorf("%s: %v, %v", model.ID, findings, err)
			}
			// One is the output's schema, and the other the strict tool's.
			findings, _ := model.Format.(wire.Checker).Check(bytes.ReplaceAll(req.Body, []byte(`examples`), []byte(`x-examples`)), model)
			if refuses && len(findings) != 2 || !refuses && findings != nil {
				t.Errorf("%s: the check finds %v", model.ID, findings)
			}
		}
	}
}
