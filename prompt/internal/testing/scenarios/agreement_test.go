package scenarios

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/wire"
)

// A kit makes bodies of one format. Each is the base with one value of each of some groups.
type kit struct {
	models []wire.Model
	base   jsonx.Value
	groups [][]jsonx.Value
}

func (k kit) body(r *rand.Rand) jsonx.Value {
	body := k.base
	for _, group := range k.groups {
		if r.IntN(4) == 0 {
			body = jsonx.Merge(body, group[r.IntN(len(group))])
		}
	}
	return body
}

func models(lookUp func(string) wire.Model, ids ...string) (all []wire.Model) {
	for _, id := range ids {
		all = append(all, lookUp(id))
	}
	return all
}

// each puts every value in the place of the null in a template.
func each(template string, values ...string) (group []jsonx.Value) {
	for _, v := range values {
		group = append(group, jsonx.Value(strings.Replace(template, "null", v, 1)))
	}
	return group
}

var (
	thinkingModes = []string{`{"type":"enabled","budget_tokens":2000}`, `{"type":"enabled","budget_tokens":9}`, `{"type":"adaptive"}`,
		`{"type":"disabled"}`, `{"type":"between_tools"}`}
	fractions = []string{"0", "0.5", "1", "1.5", "3", `"0.5"`, `"hot"`}
	stops     = []string{`["END"]`, `["\n"]`, `["a","b","c","d","e"," "]`}
	schemas   = []string{`{"type":"object","properties":{}}`, `{"type":"object","properties":{"a":{"type":"string","nullable":true}}}`,
		`{"type":"object","properties":{"a":{"type":"integer","minimum":1}},"additionalProperties":false}`}
)

var kits = []kit{{
	models: models(anthropic.Model, "claude-sonnet-5-6", "claude-sonnet-5-5", "claude-opus-5", "claude-opus-4-6", "claude-haiku-4-5", "local"),
	base:   `{"model":"m","max_tokens":4000,"messages":[{"role":"user","content":"Hi"}]}`,
	groups: [][]jsonx.Value{
		each(`{"max_tokens":null}`, "1000", "999999", `"3000"`), each(`{"thinking":null}`, thinkingModes...),
		each(`{"temperature":null}`, fractions...), each(`{"top_p":null}`, fractions...), {`{"top_k":5}`},
		each(`{"stop_sequences":null}`, stops...), each(`{"output_config":{"effort":null}}`, `"low"`, `"max"`, `"huge"`),
		slices.Concat(each(`{"tools":[{"name":"f","input_schema":null}]}`, schemas...),
			each(`{"tools":[{"name":"f","strict":true,"input_schema":null}]}`, schemas...)),
		each(`{"tool_choice":null}`, `{"type":"any"}`, `{"type":"tool","name":"g"}`, `{"type":"none","disable_parallel_tool_use":true}`),
		{`{"compaction":{"type":"summarize"}}`, `{"server_timeout_minutes":5}`},
	},
}, {
	models: models(bedrock.Model, "us.anthropic.claude-sonnet-5-6", "us.anthropic.claude-sonnet-4-5-20250929-v1:0",
		"us.amazon.nova-2-lite-v1:0", "us.openai.gpt-6-sol", "meta.llama3-70b-instruct-v1:0"),
	base: `{"messages":[{"role":"user","content":[{"text":"Hi"}]}]}`,
	groups: [][]jsonx.Value{
		each(`{"inferenceConfig":{"maxTokens":null}}`, "0", "1000", "999999"), each(`{"inferenceConfig":{"stopSequences":null}}`, stops...),
		each(`{"inferenceConfig":{"temperature":null}}`, fractions...), each(`{"inferenceConfig":{"topP":null}}`, fractions...),
		each(`{"additionalModelRequestFields":{"thinking":null}}`, thinkingModes...),
		each(`{"additionalModelRequestFields":null}`, `{"reasoning_effort":"none"}`, `{"reasoningConfig":{"maxReasoningEffort":"high"}}`),
		each(`{"toolConfig":{"tools":[{"toolSpec":{"name":"f","inputSchema":{"json":null}}}]}}`, schemas...),
		each(`{"toolConfig":{"toolChoice":null}}`, `{"any":{}}`, `{"tool":{"name":"g"}}`),
	},
}, {
	models: models(gemini.Model, "gemini-helium", "gemini-4-neon", "gemini-3.5-flash", "gemini-2.5-pro", "gemini-2.0-flash", "gemma",
		"projects/p/locations/global/publishers/google/models/gemini-3.1-pro-preview"),
	base: `{"contents":[{"parts":[{"text":"Hi"}]}]}`,
	groups: [][]jsonx.Value{
		each(`{"generationConfig":{"temperature":null}}`, fractions...), each(`{"generationConfig":{"stop_sequences":null}}`, stops...),
		each(`{"generationConfig":null}`, `{"presencePenalty":1}`, `{"candidateCount":2}`, `{"logprobs":3}`, `{"responseMimeType":"application/json"}`),
		each(`{"generationConfig":{"thinkingConfig":{"thinking_budget":null}}}`, "-1", "0", "2000", "99999"),
		each(`{"generationConfig":{"thinkingConfig":{"thinkingLevel":null}}}`, `"MINIMAL"`, `"HIGH"`),
		each(`{"generationConfig":{null:{"type":"object"}}}`, `"responseSchema"`, `"responseJsonSchema"`),
		each(`{"tools":[null]}`, `{"functionDeclarations":[{"name":"f"}]}`, `{"googleSearch":{}},{"functionDeclarations":[{"name":"f"}]}`),
		each(`{"toolConfig":{"functionCallingConfig":{"mode":null}}}`, `"ANY"`, `"AUTO"`, `"often"`),
		each(`{"toolConfig":{"functionCallingConfig":{"allowedFunctionNames":null}}}`, `["f"]`, `["f","g"]`),
		each(`{"toolConfig":{"includeServerSideToolInvocations":null}}`, "true", "false"), {`{"cachedContent":"c"}`},
	},
}}

func TestCheckFlagsWhatCompileRepairs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	isRepair := func(n wire.Notice) bool { return n.Level == wire.Repair }
	for _, k := range kits {
		for _, model := range k.models {
			repaired := 0
			for range 300 {
				body := []byte(k.body(r))
				c, in, err := prompt.Import(model, must(model.Import(body)))
				if err != nil {
					t.Fatal(err)
				}
				req, checker := must(c.Compile(in)), model.Format.(wire.Checker)
				if slices.ContainsFunc(req.Report().Notices, isRepair) {
					repaired++
					if len(must(checker.Check(body, model))) == 0 {
						t.Fatalf("%s: check passes %s\nbut compile says %v", model.ID, body, req.Report().Notices)
					}
				}
				if found := must(checker.Check(req.Body, model)); len(found) > 0 {
					t.Fatalf("%s: %s\ncompiles to %s\nwith the faults %v", model.ID, body, req.Body, found)
				}
			}
			if repaired < 30 || repaired > 290 {
				t.Errorf("%s: %d of 300 bodies are repaired, so one side is hardly tested", model.ID, repaired)
			}
		}
	}
}
