package spec

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/wire"
)

// An api is Anthropic's OpenAPI spec.
type api struct {
	jsonx.Value
	schemas map[string]jsonx.Value
}

const requestSchema = "BetaCreateMessageParams"

// claude is on the version of the API that the spec describes.
var claude = anthropic.WithAPIVersion(anthropic.Model("claude-opus-5-6"), "2026-10-21")

func loadAPI(t *testing.T) api {
	zipped := sdkFile(t, "github.com/anthropics/anthropic-sdk-go/v2", "scripts/mock-spec.json.gz")
	spec := must(jsonx.Parse(string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(zipped))))))))
	return api{spec, maps.Collect(spec.Get("components", "schemas").Members())}
}

func (a api) resolve(schema jsonx.Value) jsonx.Value {
	if ref := schema.Get("$ref"); ref.Exists() {
		return a.schemas[path.Base(ref.Str())]
	}
	return schema
}

// validator returns a test of a request's body against the spec.
func (a api) validator(t *testing.T) func(body []byte) error {
	// Go has another way to write a code point in a pattern.
	text := regexp.MustCompile(`\\\\u([0-9a-fA-F]{4})`).ReplaceAllString(string(a.Value), `\\x{$1}`)
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("spec.json", must(jsonschema.UnmarshalJSON(strings.NewReader(text)))); err != nil {
		t.Fatal(err)
	}
	schema := must(compiler.Compile("spec.json#/components/schemas/" + requestSchema))
	return func(body []byte) error {
		return schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(body))))
	}
}

func texts(list jsonx.Value) (all []string) {
	for _, item := range list.Items() {
		all = append(all, item.Str())
	}
	return all
}

func TestAnthropicBodiesFitTheSpec(t *testing.T) {
	validate := loadAPI(t).validator(t)
	if validate([]byte(`{"model":"m","max_tokens":1,"messages":[{"role":"user","content":[{"type":"text"}]}]}`)) == nil {
		t.Fatal("the spec takes a block of text with no text")
	}
	count := 0
	eachCompiled(t, claude, func(t *testing.T, name string, req *prompt.Request) {
		count++
		if err := validate(req.Body); err != nil {
			t.Errorf("%s: %v in %.1000s", name, err, req.Body)
		}
	})
	t.Logf("validated %d bodies", count)
}

func TestAnthropicsModelsAreKnown(t *testing.T) {
	for _, choice := range loadAPI(t).schemas["Model"].Get("anyOf").Items() {
		if id := choice.Get("const").Str(); id != "" && anthropic.Model(id).Unknown {
			t.Errorf("%s is in no table", id)
		}
	}
}

func TestAnthropicsStopReasonsAreKnown(t *testing.T) {
	passedOn := []string{"compaction", "server_timeout"} // the second is a pause only with a token
	for _, reason := range texts(loadAPI(t).schemas["BetaStopReason"].Get("enum")) {
		reply := must(claude.Format.Decode([]byte(`{"content":[],"stop_reason":"` + reason + `"}`)))
		neutral := []wire.Stop{wire.StopEnd, wire.StopToolCalls, wire.StopMaxTokens, wire.StopRefusal, wire.StopPaused, wire.StopInvalid}
		if slices.Contains(neutral, reply.Stop) == slices.Contains(passedOn, reason) {
			t.Errorf("%s gives the Stop %q", reason, reply.Stop)
		}
	}
}

func TestAnthropicsErrorCodesAreJudged(t *testing.T) {
	// A wait cures an error of these statuses, unless money is spent. A new code is
	// to be put in the map once someone has read its description.
	transient := []string{"408", "429", "500", "503", "504", "529"}
	cures := map[string]bool{
		"contract_spend_limit_reached": false, "enforced_spend_limit_reached": false,
		"ramp_limit_exceeded": true, "schema_compilation_rate_limit_exceeded": true, "request_body_timeout": true,
		"cmek_key_unreachable": true, "storage_not_ready": true,
		"compaction_unavailable": true, "resumption_token_check_unavailable": true,
	}
	a, seen := loadAPI(t), 0
	for status, response := range a.Get("paths", "/v1/messages?beta=true", "post", "responses").Members() {
		if shared := response.Get("$ref"); shared.Exists() {
			response = a.Get("components", "responses", path.Base(shared.Str()))
		}
		body := a.resolve(response.Get("content", "application/json", "schema"))
		fields := a.resolve(body.Get("properties", "error")).Get("properties")
		for _, details := range fields.Get("details", "anyOf").Items() {
			code := a.resolve(details).Get("properties", "error_code", "const")
			if code == "" {
				continue
			}
			seen++
			_, err := claude.Format.Decode([]byte(`{"error":{"type":` + fields.Get("type", "const") + `,"details":{"error_code":` + code + `}}}`))
			want, judged := cures[code.Str()]
			var refusal *wire.ProviderError
			switch {
			case !errors.As(err, &refusal) || refusal.Code != code.Str():
				t.Errorf("%s is read as %v", code, err)
			case slices.Contains(transient, status) && !judged:
				t.Errorf("%s %s is new: %s", status, code, a.resolve(details).Get("description"))
			case refusal.Retryable() != want:
				t.Errorf("%s %s: Retryable is %v", status, code, !want)
			}
		}
	}
	if seen < len(cures) {
		t.Errorf("only %d codes were found", seen)
	}
}

// gates adds to found each feature of a value that needs one of some beta flags, by
// its place in the spec. With no value, it adds every such feature of the schema.
func (a api) gates(found map[string][]string, seen map[string]bool, place string, schema, value jsonx.Value) {
	name := path.Base(schema.Get("$ref").Str())
	if want := a.resolve(schema).Get("properties", "type", "const"); value != "" && want != "" && want != value.Get("type") {
		return // another branch of a union
	}
	if flags := schema.Get("x-anthropic-beta-required"); flags.Exists() && name != "." {
		found[name] = texts(flags)
	} else if flags.Exists() {
		found[place] = texts(flags)
	}
	for choice, flags := range schema.Get("x-anthropic-beta-required-values").Members() {
		if value == "" || value.Str() == choice {
			found[place+"="+choice] = texts(flags)
		}
	}
	if name != "." && (value != "" || !seen[name]) {
		seen[name] = true
		a.gates(found, seen, name, a.schemas[name], value)
	}
	for _, union := range []string{"oneOf", "anyOf", "allOf"} {
		for _, branch := range schema.Get(union).Items() {
			a.gates(found, seen, place, branch, value)
		}
	}
	for key, property := range schema.Get("properties").Members() {
		if value == "" || value.Get(key).Exists() {
			a.gates(found, seen, place+"."+key, property, value.Get(key))
		}
	}
	if items := schema.Get("items"); items.Exists() && value == "" {
		a.gates(found, seen, place, items, "")
	} else if items.Exists() {
		for _, item := range value.Items() {
			a.gates(found, seen, place, items, item)
		}
	}
}

// features are members of a request that between them use each feature behind a beta flag.
var features = []jsonx.Value{
	`{"billing_policy":{}}`,
	`{"compaction":{"type":"summarize"}}`,
	`{"context_management":{"edits":[{"type":"clear_thinking_20251015"}]}}`,
	`{"context_management":{"edits":[{"type":"compact_20260112"}]}}`,
	`{"fallback_credit_token":"t"}`,
	`{"fallbacks":[{"model":"claude-opus-4-8"}]}`,
	`{"mcp_servers":[{"type":"url","name":"s","url":"https://example.com"}]}`,
	`{"output_config":{"task_budget":{"type":"tokens","total":50000}}}`,
	`{"output_format":{"type":"json_schema","schema":{}}}`,
	`{"resumption":{"type":"enabled"}}`,
	`{"server_timeout_minutes":15}`,
	`{"thinking":{"type":"adaptive","display":"titles"}}`,
	`{"thinking":{"type":"adaptive","display":"updates","block_binding":{}}}`,
	`{"model":"claude-opus-4-6","thinking":{"type":"enabled","budget_tokens":1024,"block_binding":{}}}`,
	`{"thread":{"type":"create"}}`,
	withTool(`"advisor_20260301","name":"advisor"`), withTool(`"bash_20241022","name":"bash"`),
	withTool(`"computer_20241022","name":"computer"`), withTool(`"computer_20250124","name":"computer"`),
	withTool(`"computer_20251124","name":"computer"`), withTool(`"text_editor_20241022","name":"str_replace_editor"`),
	withTool(`"mcp_toolset"`), withTool(`"mcp_toolset","tools":[]`),
	withReply(`{"type":"server_tool_use","id":"s","name":"advisor"},{"type":"advisor_tool_result","tool_use_id":"s"}`),
	withReply(`{"type":"mcp_tool_use","id":"m"},{"type":"mcp_tool_result","tool_use_id":"m","content":[{"type":"image"}]}`),
	withReply(`{"type":"mcp_tool_listing"}`), withReply(`{"type":"fallback"}`),
	withReply(`{"type":"compaction","content":"So far.","encrypted_content":"e"}`),
	withReply(`{"type":"compaction","content":"So far.","signature":"s","tool_changes":[]}`),
	withSystem(`"content":"Be brief.","clear_at":"next_user_message"`), withSystem(`"content":[],"output_config":{"effort":"low"}`),
	withSystem(`"content":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"f"}}}]`),
	withSystem(`"content":[{"type":"tool_addition","tool":{"type":"mcp_tool_reference"}}]`),
	withSystem(`"content":[{"type":"tool_removal","tool":{"type":"mcp_toolset_reference"}}]`),
}

func withTool(members jsonx.Value) jsonx.Value { return `{"tools":[{"type":` + members + `}]}` }

func withReply(blocks jsonx.Value) jsonx.Value {
	return `{"messages":[{"role":"assistant","content":[` + blocks + `,{"type":"text","text":"Hi"}]},{"role":"user","content":"Go on"}]}`
}

func withSystem(members jsonx.Value) jsonx.Value {
	return `{"messages":[{"role":"user","content":"Hi"},{"role":"system",` + members + `}]}`
}

func TestEachBetaFeatureGetsItsFlag(t *testing.T) {
	a := loadAPI(t)
	root, flags := a.schemas[requestSchema], texts(a.schemas["AnthropicBeta"].Get("anyOf").Index(1).Get("enum"))
	untried := map[string][]string{}
	a.gates(untried, map[string]bool{}, "", root, "")
	if len(untried) < len(features)/2 {
		t.Fatalf("the spec marks only %v", untried)
	}
	for _, feature := range features {
		body := jsonx.Merge(`{"model":"claude-opus-5-6","messages":[{"role":"user","content":"Hi"}]}`, feature)
		model := anthropic.Model(body.Get("model").Str())
		req := compile(model, model, []byte(body))
		sent := strings.Split(req.Header.Get("Anthropic-Beta"), ",")
		for _, flag := range sent {
			if !slices.Contains(flags, flag) {
				t.Errorf("%s: the spec has no flag %q", feature, flag)
			}
		}
		used := map[string][]string{}
		a.gates(used, map[string]bool{}, "", root, jsonx.Value(req.Body))
		for place, oneOf := range used {
			delete(untried, place)
			if !slices.ContainsFunc(oneOf, func(flag string) bool { return slices.Contains(sent, flag) }) {
				t.Errorf("%s: %s needs one of %q, but the header has %q", feature, place, oneOf, sent)
			}
		}
	}
	for place, oneOf := range untried {
		t.Errorf("%s is new, and needs one of %q", place, oneOf)
	}
}
