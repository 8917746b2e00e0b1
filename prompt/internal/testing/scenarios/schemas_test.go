package scenarios

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/wire"
)

var oddSchemas = []string{
	`null`, `false`, `7`, `[]`, `"{}"`, `{"type":"object"}`, `{"$ref":"#"}`, `{"type":"OBJECT","properties":{"a":{"type":"list"}}}`,
	`{"type":"object","enum":[{}],"required":["x","x"],"properties":{"a[]":null,"b":{"$ref":"#/properties/c"},"c":true}}`,
	`{"anyOf":[{"properties":{"a":{"$ref":"#/anyOf/1"}}},{"properties":{"b":{"pattern":"\\p{L}","required":true}}}]}`,
	`{"properties":{"a":{"type":"array","items":[{"$ref":"far.json"}]},"b":{"$ref":"#"}},"required":["b"]}`,
}

// Send holds each request to the format's Check.
func TestNoSchemaFailsARequest(t *testing.T) {
	run := func(h *host.Host) {
		for i, s := range oddSchemas {
			h.Tools = append(h.Tools, history.Tool{Name: fmt.Sprint("odd", i), Schema: s, Strict: i%2 == 0})
		}
		h.Say("hi").Send().Tells(1, "Does run").OK().Say("more").Send().Extends()
	}
	kimi := host.Target{Model: openai.Chat("kimi-k2.6")}
	kimi.Provider = judge.Provider{Format: kimi.Model.Format.Name(), Model: "kimi-k2.6", ID: regexp.MustCompile(``)}
	for _, to := range append(host.Targets(), kimi) {
		t.Run(to.String(), func(t *testing.T) { run(host.New(t, to)) })
	}
}

func TestRenamedParametersMapBothWays(t *testing.T) {
	isClaude := func(to host.Target) bool { return strings.Contains(to.Model.ID, "claude") }
	sentName := regexp.MustCompile(`"(_top_\w{9})":\{`)
	host.Everywhere(t, "rename", func(h *host.Host) {
		h.Tools = []history.Tool{{Name: "run", Schema: `{"type":"object","properties":{"$top":{},"q":{}}}`}}
		h.Say("hi").Send().Reports(wire.Renamed)
		sent := string(sentName.FindSubmatch(h.Request.Body)[1])
		exact := h.Answer(judge.Answer{Thinks: true, Calls: []judge.Call{
			{ID: host.ID("a"), Name: "run", Args: `{"q":{"` + sent + `":1},"` + sent + `":2}`},
			{ID: host.ID("b"), Name: "run", Args: `{"$top":3}`}, // the model may use the name that it was told of
		}})
		reply := h.History[len(h.History)-1]
		if got, want := reply.Calls()[0].Args+reply.Calls()[1].Args, `{"q":{"`+sent+`":1},"$top":2}{"$top":3}`; got != want {
			h.Failf("the host gets %s, want %s", got, want)
		}
		h.Add(history.User(history.Result(host.ID("a"), "x"), history.Result(host.ID("b"), "y")))
		h.Send().Extends().Holds(exact[len(exact)-2:]...).ReportsNo(wire.ThinkingDropped)

		h.OK().Say("more").Add(history.Assistant(history.Call(host.ID("c"), "run", `{"$top":4}`)), history.User(history.Result(host.ID("c"), "z")))
		if !strings.Contains(strings.ReplaceAll(string(h.Send().Request.Body), `\`, ""), `{"`+sent+`":4}`) {
			h.Failf("a call without a receipt does not use the model's name")
		}
	}, isClaude)
}

const trip = `{"type":"object","required":["city"],"properties":{"city":{"type":"string","minLength":1},` +
	`"days":{"type":"integer","minimum":1},"mode":{"oneOf":[{"const":"rail"},{"const":"air"}]}}}`

func compileOutput(t *testing.T, model wire.Model, schema string, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	c, err := prompt.New(model, append(opts, prompt.Output(schema))...)
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Plan a trip.")}})
	if err != nil {
		t.Fatal(err)
	}
	return req
}

var outputModels = []wire.Model{
	anthropic.Model("claude-opus-5-5"), bedrock.Model("us.anthropic.claude-opus-5-5"), gemini.Model("gemini-3.5-flash"),
	openai.Responses("gpt-5.4"), openai.Chat("gpt-5.4"), openai.DeepSeek("deepseek-v4-pro"),
}

func TestOutputGolden(t *testing.T) {
	bodies := map[string]json.RawMessage{}
	for _, model := range outputModels {
		bodies[model.Issuer()] = compileOutput(t, model, trip, prompt.CacheKey("k")).Body
	}
	all, err := json.Marshal(bodies)
	if err != nil {
		t.Fatal(err)
	}
	prompttest.Body(t, "testdata/output.golden", all)
}

func TestOutputIsLegalAndStable(t *testing.T) {
	schemas := append([]string{trip, `{"type":"array","items":{"$ref":"#"}}`, `{"additionalProperties":{"type":"string"}}`}, oddSchemas[5:]...)
	for _, to := range host.Targets() {
		for i, s := range schemas {
			t.Run(fmt.Sprint(to, " ", i), func(t *testing.T) {
				h := host.New(t, to, prompt.Output(s), prompt.Effort("low"))
				first := h.Say("hi").Send().Request
				h.OK().Say("more").Send().Extends()
				if !regexp.MustCompile(`json_schema|JsonSchema|JSON Schema`).Match(first.Body) {
					h.Failf("nothing asks for the schema")
				}
			})
		}
	}
}

func TestOutputFallsBackWithANotice(t *testing.T) {
	h := host.New(t, host.Targets()[0], prompt.Output(`{"type":"object","properties":{"next":{"$ref":"#"}}}`))
	h.Say("hi").Send().Lacks("json_schema").Tells(1, "must fit this JSON Schema").Reports(wire.Fallback)
}

func TestChangedOutputIsDeclaredAndReplayed(t *testing.T) {
	for _, model := range outputModels {
		h := host.New(t, host.Target{Model: model}, prompt.Output(trip))
		first := h.Say("hi").Compile().Request
		h.AnswerWith().Say("more")
		replayed, err := h.Compiler().Replay(h.History, 1)
		if err != nil || jsonx.Value(replayed.Body).Len() != jsonx.Value(first.Body).Len() {
			t.Errorf("%s: the replay lacks a field: %v", model.Issuer(), err)
		}
		req, err := h.Compiler(prompt.Output(strings.ReplaceAll(trip, "city", "town"))).Compile(h.Input)
		// Gemini's cache ignores it, and a schema in the system prompt changes by appending.
		keyed := model.Format.Name() != "gemini" && model.Server == ""
		if broke := req.Report().Break; err != nil || (broke != nil) != keyed || keyed && broke.Cause != prompt.CauseSettings {
			t.Errorf("%s: the break is %+v, %v", model.Issuer(), broke, err)
		}
	}
}

func TestImportCarriesOutput(t *testing.T) {
	const closed = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`
	read := func(model wire.Model, body []byte) wire.Conversation {
		conv, err := model.Format.(wire.Importer).Import(body)
		if err != nil {
			t.Fatal(err)
		}
		return conv
	}
	for _, from := range outputModels[:5] {
		for _, to := range outputModels[:5] {
			c, in, err := prompt.Import(to, read(from, compileOutput(t, from, closed).Body))
			if err != nil {
				t.Fatal(err)
			}
			req, err := c.Compile(in)
			if err != nil || read(to, req.Body).Params.Output != closed {
				t.Errorf("%s to %s: %v\n%s", from.Issuer(), to.Issuer(), err, req.Body)
			}
		}
	}
}

func TestCheckReadsOutput(t *testing.T) {
	const declared = `{"type":"object","properties":{"city":{"type":"string"}},"required":["city"],"additionalProperties":false}`
	for _, model := range outputModels[:5] {
		body := string(compileOutput(t, model, declared).Body)
		body = strings.NewReplacer(`"type":"string"`, `"$ref":"far.json"`, `\"type\":\"string\"`, `\"$ref\":\"far.json\"`).Replace(body)
		found, err := model.Format.(wire.Checker).Check([]byte(body), model)
		if err != nil || len(found) == 0 || !strings.HasSuffix(found[0].Path, "properties.city.$ref") {
			t.Errorf("%s: %v, %v", model.Issuer(), found, err)
		}
	}
}
