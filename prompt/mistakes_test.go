package prompt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// firstRequest compiles a greeting.
func firstRequest(t *testing.T, model wire.Model, tools []history.Tool, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	c, err := prompt.New(model, opts...)
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{Tools: tools, History: []history.Message{history.UserText("Hello")}})
	if err != nil {
		t.Fatal(err)
	}
	return req
}

func TestAnUnknownEffortBuysNoThinkingBudget(t *testing.T) {
	for _, model := range []wire.Model{
		anthropic.Model("claude-sonnet-4-5"), bedrock.Model("anthropic.claude-sonnet-4-5"), gemini.Model("gemini-2.5-flash"),
	} {
		req := firstRequest(t, model, nil, prompt.Effort("off"))
		plain := firstRequest(t, model, nil)
		if string(req.Body) != string(plain.Body) || !strings.Contains(req.Report().String(), `"off" is not an effort level`) {
			t.Errorf("%s: got %s\n%v", model.ID, req.Body, req.Report())
		}
	}
}

func TestAMisshapenToolSchemaGetsAdvice(t *testing.T) {
	for schema, want := range map[string]bool{
		`{"dish":{"type":"string"}}`:                         true,
		`{"dish":"string"}`:                                  true,
		`{"name":"recipe","input_schema":{"type":"object"}}`: true,
		``:                                    false,
		`{}`:                                  false,
		`{"type":"object","x-order":1}`:       false,
		`{"description":"Takes nothing."}`:    false,
		`{"properties":{"dish":{}},"x-id":1}`: false,
	} {
		for _, model := range []wire.Model{anthropic.Model("claude-opus-5-5"), openai.Chat("gpt-4o"), gemini.Model("gemini-2.5-flash")} {
			report := firstRequest(t, model, []history.Tool{{Name: "recipe", Schema: schema}}).Report()
			got := slices.ContainsFunc(report.Notices, func(n wire.Notice) bool { return n.Level == wire.Advice && n.Code == wire.SchemaChanged })
			if got != want {
				t.Errorf("%s, %s: got\n%v", model.ID, schema, report)
			}
		}
	}
}

func TestAnImportedSettingThatIsNoNumberIsReported(t *testing.T) {
	body := `{"model":"claude-sonnet-4-6","max_tokens":9,"temperature":"0,5","messages":[{"role":"user","content":"Hello"}]}`
	conversation, err := anthropic.Model("claude-sonnet-4-6").Import([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	c, in, err := prompt.Import(openai.Chat("gpt-4o"), conversation)
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(req.Body), "temperature") || !strings.Contains(req.Report().String(), "temperature") {
		t.Errorf("got %s\n%v", req.Body, req.Report())
	}
}
