package bedrock_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const (
	sonnet = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
	opus   = "global.anthropic.claude-opus-5-5"
	nova   = "us.amazon.nova-2-lite-v1:0"
	llama  = "meta.llama3-2-1b-instruct-v1:0"
	hidden = "arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/a1b2"
)

func hi() []history.Message { return []history.Message{history.UserText("Hello")} }

func TestModels(t *testing.T) {
	type summary struct {
		issuer    string
		lifetimes int
		errorFlag bool
	}
	for id, want := range map[string]summary{
		sonnet: {"bedrock", 2, true},
		"arn:aws:bedrock:eu-west-1:000000000000:inference-profile/eu.anthropic.claude-3-7-sonnet-20250219-v1:0": {"bedrock", 1, true},
		"anthropic.claude-3-haiku-20240307-v1:0": {"bedrock", 0, true},
		"anthropic.claude-v2":                    {"bedrock", 0, true},
		nova:                                     {"bedrock/amazon", 1, true},
		llama:                                    {"bedrock/meta", 0, false},
		hidden:                                   {"bedrock", 0, false},
	} {
		m := bedrock.Model(id)
		if got := (summary{m.Issuer(), len(m.Cache.Lifetimes), m.Traits.ErrorFlag}); got != want {
			t.Errorf("%s: got %+v, want %+v", id, got, want)
		}
	}
}

func TestAProfileKeepsItsModelsRules(t *testing.T) {
	model := bedrock.Model(opus)
	model.ID = hidden
	req := compile(t, start(t, model, prompt.Stream(), prompt.Effort("high")), prompt.Input{History: hi()})
	wantParts(t, req.Body, `{"additionalModelRequestFields":{"thinking":{"type":"adaptive"},"output_config":{"effort":"high"}},"messages"`)
	if want := "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A000000000000%3Aapplication-inference-profile%2Fa1b2/converse-stream"; req.Path != want {
		t.Error(req.Path)
	}
}

func TestSettings(t *testing.T) {
	force := prompt.ToolChoice(wire.ToolsRequired, "read")
	for name, c := range map[string]struct {
		model    string
		opts     []prompt.Option
		want     string
		repaired bool
	}{
		"budget":           {sonnet, []prompt.Option{prompt.ThinkingBudget(2000)}, `2000}},"inferenceConfig":{"maxTokens":16384}`, false},
		"forced":           {sonnet, []prompt.Option{force}, `],"toolChoice":{"tool":{"name":"read"}}}`, false},
		"cannot be forced": {opus, []prompt.Option{force}, `"toolChoice":{"auto":{}}`, true},
		"no none":          {sonnet, []prompt.Option{prompt.ToolChoice(wire.ToolsNone, "")}, `{"toolConfig":{"tools":[`, true},
		"extra tools":      {llama, []prompt.Option{prompt.Extra(`{"toolConfig":{"tools":[1]}}`)}, `}}}]},"messages"`, true},
		"hour":             {sonnet, []prompt.Option{prompt.CacheTTL(time.Hour)}, `{"cachePoint":{"type":"default","ttl":"1h"}}]},"messages"`, false},
		"nova's tools":     {nova, nil, `}}}]},"messages"`, false},
		"nova's effort":    {nova, []prompt.Option{prompt.Effort("minimal")}, `"reasoningConfig":{"type":"enabled","maxReasoningEffort":"low"}`, false},
		"nova's limit":     {nova, []prompt.Option{prompt.MaxTokens(100000)}, `"maxTokens":65535`, true},
		"gpt-oss":          {"openai.gpt-oss-120b-1:0", []prompt.Option{prompt.Effort("max")}, `"reasoning_effort":"high"`, false},
		"no thinking":      {llama, []prompt.Option{prompt.Effort("high")}, `{"toolConfig"`, true},
	} {
		t.Run(name, func(t *testing.T) {
			model := bedrock.Model(c.model)
			req := compile(t, start(t, model, c.opts...), prompt.Input{History: hi(), Tools: []history.Tool{{Name: "read"}}})
			wantParts(t, req.Body, c.want)
			notices := req.Report().Notices
			if slices.ContainsFunc(notices, func(n wire.Notice) bool { return n.Level == wire.Repair }) != c.repaired {
				t.Errorf("notices: %v", notices)
			}
			if found := check(t, model, req.Body); len(found) > 0 {
				t.Error(found)
			}
		})
	}
}

func TestDocuments(t *testing.T) {
	file := func(name string) history.Block { return history.File(name, "text/csv", []byte("a,b")) }
	model := bedrock.Model(sonnet)
	req := compile(t, start(t, model), prompt.Input{History: []history.Message{
		history.User(file("Report"), file("q1.csv"), file("q1/csv")),
		history.Assistant(history.Call("a", "read", "{}")),
		history.User(history.Result("a", "", file("Report")), file("")),
	}})
	wantParts(t, req.Body, `[{"text":"(document attached)"},{"document":{"format":"csv","name":"Report",`, `"name":"q1 csv [`, `"name":"Report [`, `"name":"document [`)
	if found := check(t, model, req.Body); len(found) > 0 || strings.Count(string(req.Body), `{"document"`) != 5 {
		t.Errorf("%v in %s", found, req.Body)
	}
}

func TestResults(t *testing.T) {
	in := prompt.Input{History: append(hi(),
		history.Assistant(history.Call("a", "t", "{}"), history.Call("b", "t", "{}")),
		history.User(history.ErrorResult("a", "No."), history.Result("b", "")))}
	wantParts(t, compile(t, start(t, bedrock.Model(nova)), in).Body, `[{"text":"No."}],"status":"error"}`, `[{"text":"(no output)"}]}`)
	wantParts(t, compile(t, start(t, bedrock.Model(llama)), in).Body, `[{"text":"Error: No."}]}`)
}

func TestS3FormatComesFromTheExtension(t *testing.T) {
	photo := history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/*", URL: "s3://b/kiwi.jpg"}}
	req := compile(t, start(t, bedrock.Model(nova)), prompt.Input{History: []history.Message{history.User(photo)}})
	wantParts(t, req.Body, `{"image":{"format":"jpeg","source":{"s3Location":{"uri":"s3://b/kiwi.jpg"}}}}`)
}

func TestAFileIDBecomesANote(t *testing.T) {
	upload := history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "application/pdf", FileID: "file_1"}}
	req := compile(t, start(t, bedrock.Model(sonnet)), prompt.Input{History: []history.Message{history.User(upload)}})
	wantParts(t, req.Body, `"content":[{"text":"[`, "left out")
	if notices := req.Report().Notices; len(notices) != 1 || notices[0].Code != wire.MediaReplaced {
		t.Error(notices)
	}
}

func TestThinkingStaysWithItsVendor(t *testing.T) {
	c := start(t, bedrock.Model(sonnet))
	reply, err := compile(t, c, prompt.Input{History: hi()}).Accept([]byte(wholeReply))
	if err != nil {
		t.Fatal(err)
	}
	in := prompt.Input{History: append(hi(), reply.Message)}
	wantParts(t, compile(t, c, in).Body, `{"reasoningText":{"signature":"sig","text":"Hm"}}`)
	if body := compile(t, start(t, bedrock.Model(nova)), in).Body; bytes.Contains(body, []byte("reasoning")) {
		t.Errorf("%s", body)
	}
}

func TestToolRemovalWhenAskedFor(t *testing.T) {
	model := bedrock.Model(opus)
	model.Traits.SystemMessages, model.Traits.RemovesTools = wire.BeforeReply, true
	c, in := start(t, model), prompt.Input{History: hi(), Tools: []history.Tool{{Name: "a"}, {Name: "b"}}}
	reply, err := compile(t, c, in).Accept([]byte(`{"output":{"message":{"content":[{"text":"Hi"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	in.History, in.Tools = append(in.History, reply.Message, history.UserText("Next")), in.Tools[:1]
	req := compile(t, c, in)
	wantParts(t, req.Body, `{"role":"system","content":[{"toolRemoval":{"tool":{"name":"b"}}}]}`, `"anthropic_beta":["mid-conversation-tool-changes-2026-07-01"]`)
	if found := check(t, model, req.Body); len(found) > 0 {
		t.Error(found)
	}
}

func TestPlainMessagesDoNotAllocate(t *testing.T) {
	model, buf := bedrock.Model(sonnet), bytes.Repeat([]byte("["), 1024)[:1]
	m := &wire.Message{Role: history.RoleUser, Blocks: []wire.Block{
		{Kind: history.KindResult, ID: "a", Text: "ok"}, {Kind: history.KindCall, ID: "a", Name: "n", Args: "{}"}, {Kind: history.KindText, Text: "a<b", Mark: true},
	}}
	if n := testing.AllocsPerRun(10, func() { model.Format.AppendMessage(buf, &model, m) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
