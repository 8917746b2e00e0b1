package bedrock_test

import (
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/wire"
)

// loop returns a request with one call and its result.
func loop(input, result string) string {
	return `{"toolConfig":{"tools":[{"toolSpec":{"name":"f","inputSchema":{"json":{"type":"object"}}}}]},"messages":[` +
		`{"role":"user","content":[{"text":"Go"}]},` +
		`{"role":"assistant","content":[{"toolUse":{"toolUseId":"a","name":"f","input":` + input + `}}]},` +
		`{"role":"user","content":[{"toolResult":{"toolUseId":"a","content":[` + result + `]}}]}]}`
}

func documentOf(format string) string {
	return `{"document":{"format":"` + format + `","name":"notes","source":{"bytes":"aGk="}}}`
}

// afterLoop returns a request in which a user message follows a result.
func afterLoop(content string) string {
	return strings.TrimSuffix(loop(`{}`, `{"text":"7"}`), "]}") + `,{"role":"user","content":[` + content + `]}]}`
}

func withSettings(settings string) string {
	return `{` + settings + `,"messages":[{"role":"user","content":[{"text":"Go"}]}]}`
}

func TestRefusedRequestsAreFlaggedAndRepaired(t *testing.T) {
	const astra = "us.openai.gpt-6-astra"
	for name, c := range map[string]struct {
		model, body, want string
		refused           bool
	}{
		"empty key":            {sonnet, loop(`{"e":[{"":1,"_":2}]}`, `{"text":"7"}`), `{"e":[{"__":1,"_":2}]}`, true},
		"empty value":          {sonnet, loop(`{"e":""}`, `{"text":"7"}`), `{"e":""}`, false},
		"nested type":          {sonnet, loop(`{}`, `{"json":{"d":{"__type":1}}}`), `{"text":"{\"d\":{\"__type\":1}}"}`, true},
		"top type":             {sonnet, loop(`{}`, `{"json":{"__type":{"__typename":1}}}`), `{"json":{"__type":{"__typename":1}}}`, false},
		"json array":           {sonnet, loop(`{}`, `{"json":[1]}`), `{"text":"[1]"}`, true},
		"document in a result": {sonnet, loop(`{}`, documentOf("txt")), `"content":[` + documentOf("txt"), false},
		"document beside a result": {sonnet, afterLoop(documentOf("txt") + `,{"text":"Read"}`),
			`{"role":"assistant","content":[{"text":"[Tool results received.]"}]},{"role":"user","content":[` + documentOf("txt"), true},
		"unknown document format": {sonnet, loop(`{}`, documentOf("octet-stream")), `application/octet-stream`, true},
		"unknown image format":    {sonnet, loop(`{}`, `{"image":{"format":"bmp","source":{"bytes":"aGk="}}}`), `application/octet-stream`, true},
		"quoted limit":            {sonnet, withSettings(`"inferenceConfig":{"maxTokens":"100"}`), `"maxTokens":100}`, true},
		"flat effort":             {astra, withSettings(`"additionalModelRequestFields":{"reasoning_effort":"max"}`), `{"reasoning":{"effort":"max"}}`, true},
		"no effort":               {astra, withSettings(`"additionalModelRequestFields":{"reasoning":{"effort":"none"}}`), `"effort":"low"`, true},
		"GPT's sampler":           {astra, withSettings(`"inferenceConfig":{"maxTokens":9,"temperature":0.2}`), `{"maxTokens":9}`, true},
	} {
		t.Run(name, func(t *testing.T) {
			model := bedrock.Model(c.model)
			if found := check(t, model, []byte(c.body)); (len(found) > 0) != c.refused {
				t.Errorf("Check gives %v", found)
			}
			req := recompile(t, model, []byte(c.body))
			wantParts(t, req.Body, c.want)
			if found := check(t, model, req.Body); len(found) > 0 {
				t.Errorf("after the repair, Check gives %v", found)
			}
			if notices := req.Report().Notices; (len(notices) > 0) != c.refused {
				t.Errorf("the notices are %v", notices)
			}
		})
	}
}

func TestALimitThatIsNoNumberIsRefused(t *testing.T) {
	_, err := format.(wire.Importer).Import([]byte(withSettings(`"inferenceConfig":{"maxTokens":"many"}`)))
	if err == nil || !strings.Contains(err.Error(), "maxTokens") {
		t.Errorf("got %v", err)
	}
}

func TestGPTHasItsMakersRow(t *testing.T) {
	model := bedrock.Model("us.openai.gpt-6-sol")
	if model.Unknown || model.Window != 922_000 || model.Price.Input != 2.2 || model.Cache.Markers != 0 {
		t.Errorf("got %+v", model)
	}
	req := compile(t, start(t, model, prompt.Effort("xhigh")), prompt.Input{History: hi()})
	wantParts(t, req.Body, `{"reasoning":{"effort":"xhigh"}}`)
}

func TestShowThinking(t *testing.T) {
	for id, want := range map[string]bool{opus: true, sonnet: false, nova: false} {
		model := bedrock.Model(id)
		env, err := model.Format.Envelope(&wire.Request{Model: &model, Params: wire.Params{ShowThinking: true}})
		if got := strings.Contains(string(env.Before), `"display":"summarized"`); err != nil || got != want {
			t.Errorf("%s: got %s, %v", id, env.Before, err)
		}
	}
}
