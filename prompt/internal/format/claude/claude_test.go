package claude

import (
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

func TestLookup(t *testing.T) {
	for id, key := range map[string]string{
		"claude-opus-5-5":                              "opus-5-5",
		"claude-opus-5":                                "opus-5",
		"claude-sonnet-4-0":                            "sonnet-4",
		"claude-sonnet-4-20250514":                     "sonnet-4",
		"claude-opus-4-1-20250805":                     "opus-4-1",
		"claude-3-5-haiku-latest":                      "3-5-haiku",
		"claude-3-5-sonnet-v2@20241022":                "3-5-sonnet",
		"claude-opus-4-6[1m]":                          "opus-4-6",
		"anthropic/claude-haiku-4.5":                   "haiku-4-5",
		"global.anthropic.claude-opus-4-6-v1":          "opus-4-6",
		"us.anthropic.claude-sonnet-4-5-20250929-v1:0": "sonnet-4-5",
		"anthropic.claude-3-haiku-20240307-v1:0:200k":  "3-haiku",
		"claude-fable-5-2-fast":                        "fable-5-2",
		"claude-opus-5-7":                              "opus-5-6",
		"claude-opus-5-10":                             "opus-5-6",
		"claude-haiku-6-20270301":                      "haiku-5-5",
		"us.anthropic.claude-sonnet-6-1-v1:0":          "sonnet-5-6",
		"claude-fable-6-preview":                       "fable-5-2",
		"claude-opus-4-9":                              "",
		"claude-opus-5-0613":                           "",
		"claude-opus-next":                             "",
		"claude-ode-6":                                 "",
		"claude-2.1":                                   "",
		"tiny.gguf":                                    "",
		"":                                             "",
	} {
		if got := Lookup(id); got.has != table[key].features || got.readPrice != table[key].readPrice || got.Known() != (key != "") {
			t.Errorf("Lookup(%q) = %+v, want the row %q", id, got, key)
		}
	}
}

func TestNewestNamesTheNewestRowOfEachFamily(t *testing.T) {
	for key := range table {
		family, version, _ := strings.Cut(key, "-")
		if _, named := table[newest[family]]; family != "3" && (!named || isNewer(version, newest[family])) {
			t.Errorf("%s is newer than %q", key, newest[family])
		}
	}
}

var flat = Layout{
	MaxTokens: []string{"max"}, Thinking: []string{"thinking"}, Effort: []string{"output", "effort"},
	Places: codec.Places{Temperature: []string{"temperature"}, TopP: []string{"top_p"}, TopK: []string{"top_k"}},
}

func TestThink(t *testing.T) {
	for _, c := range []struct {
		model string
		ask   wire.Thinking
		want  jsonx.Value
	}{
		{"opus-5-5", wire.Thinking{}, `{}`},
		{"opus-5-5", wire.Thinking{Budget: 5000}, `{"thinking":{"type":"adaptive"},"output":{"effort":"medium"}}`},
		{"opus-5-5", wire.Thinking{Effort: "none"}, `{"output":{"effort":"low"}}`},
		{"sonnet-5-5", wire.Thinking{Effort: "none"}, `{"thinking":{"type":"between_tools"}}`},
		{"sonnet-5", wire.Thinking{Effort: "none"}, `{"thinking":{"type":"disabled"}}`},
		{"opus-4-6", wire.Thinking{Effort: "xhigh"}, `{"thinking":{"type":"adaptive"},"output":{"effort":"high"}}`},
		{"opus-4-6", wire.Thinking{Budget: 2000}, `{"thinking":{"type":"enabled","budget_tokens":2000}}`},
		{"opus-4-5", wire.Thinking{Effort: "low"}, `{"thinking":{"type":"enabled","budget_tokens":1024},"output":{"effort":"low"}}`},
		{"haiku-4-5", wire.Thinking{Effort: "medium"}, `{"thinking":{"type":"enabled","budget_tokens":4096}}`},
		{"3-opus", wire.Thinking{Effort: "high"}, `{}`},
		{"unknown", wire.Thinking{Effort: "minimal"}, `{"thinking":{"type":"adaptive"},"output":{"effort":"low"}}`},
	} {
		s := Settings{Model: Lookup("claude-" + c.model), Layout: &flat, Settings: codec.Settings{Body: "{}"}}
		s.Think(c.ask)
		if s.Review(Turn{}); s.Body != c.want {
			t.Errorf("%s, %+v: got %s, want %s", c.model, c.ask, s.Body, c.want)
		}
	}
}

func TestReview(t *testing.T) {
	const budget = `"thinking":{"type":"enabled","budget_tokens":4000}`
	for _, c := range []struct {
		model       string
		turn        Turn
		given, want jsonx.Value
	}{
		{"haiku-4-5", Turn{}, `{"max":5000,` + budget + `,"temperature":1.0}`, `{"max":5000,` + budget + `,"temperature":1.0}`},
		{"haiku-4-5", Turn{}, `{"max":100000}`, `{"max":64000}`},
		{"haiku-4-5", Turn{Forced: true}, `{` + budget + `}`, `{}`},
		{"haiku-4-5", Turn{Bare: true}, `{` + budget + `}`, `{}`},
		{"haiku-4-5", Turn{}, `{"max":1024,` + budget + `}`, `{"max":1024}`},
		{"haiku-4-5", Turn{}, `{"max":4000,` + budget + `}`, `{"max":4000,"thinking":{"type":"enabled","budget_tokens":2000}}`},
		{"haiku-4-5", Turn{}, `{"thinking":{"type":"enabled","budget_tokens":5}}`, `{"thinking":{"type":"enabled","budget_tokens":1024}}`},
		{"haiku-4-5", Turn{}, `{"thinking":{"type":"adaptive"}}`, `{"thinking":{"type":"enabled","budget_tokens":1024}}`},
		{"haiku-4-5", Turn{}, `{"thinking":true,"output":{"effort":"low","format":1}}`, `{"output":{"format":1}}`},
		{"haiku-4-5", Turn{}, `{` + budget + `,"temperature":0.2,"top_p":0.5,"top_k":3}`, `{` + budget + `}`},
		{"haiku-4-5", Turn{}, `{"temperature":1.7,"top_p":0.5}`, `{"temperature":1}`},
		{"opus-5-5", Turn{Forced: true, Bare: true}, `{` + budget + `}`, `{"thinking":{"type":"adaptive"}}`},
		{"opus-5-5", Turn{}, `{"thinking":{"type":"disabled"},"temperature":0}`, `{}`},
		{"opus-5", Turn{}, `{"thinking":{"type":"between_tools"},"output":{"effort":"max"}}`, `{"thinking":{"type":"disabled"},"output":{"effort":"high"}}`},
		{"opus-4-6", Turn{}, `{"thinking":{"type":"adaptive","budget_tokens":9},"output":{"effort":"huge"}}`, `{"thinking":{"type":"adaptive"}}`},
		{"unknown", Turn{}, `{"max":999999,"output":{"effort":"huge"},"top_k":3}`, `{"max":999999,"output":{"effort":"huge"},"top_k":3}`},
	} {
		s := Settings{Model: Lookup("claude-" + c.model), Layout: &flat, Settings: codec.Settings{Body: c.given}}
		s.Review(c.turn)
		if s.Body != c.want || (len(s.Notices()) > 0) != (c.given != c.want) || len(s.Findings()) != len(s.Notices()) {
			t.Errorf("%s, %s: got %s, want %s; notices %v", c.model, c.given, s.Body, c.want, s.Notices())
		}
	}
}

func TestOpensWithoutThinking(t *testing.T) {
	shapes := map[rune]wire.Message{
		'u': {Role: history.RoleUser, Blocks: []wire.Block{{Kind: history.KindText}}},
		'r': {Role: history.RoleUser, Blocks: []wire.Block{{Kind: history.KindResult}}},
		's': {Role: history.RoleSystem, Blocks: []wire.Block{{Kind: history.KindFrame}}},
		'a': {Role: history.RoleAssistant, Blocks: []wire.Block{{Kind: history.KindCall}}},
		't': {Role: history.RoleAssistant, Blocks: []wire.Block{{Kind: history.KindThinking}}},
	}
	for shape, want := range map[string]bool{
		"u": false, "uau": false, "utr": false, "utrar": false, "uarautr": false,
		"ua": true, "uar": true, "uaru": true, "uars": true, "utuar": true,
	} {
		var messages []wire.Message
		for _, letter := range shape {
			messages = append(messages, shapes[letter])
		}
		if got := OpensWithoutThinking(messages); got != want {
			t.Errorf("%s: got %v", shape, got)
		}
	}
}

func TestStrictIsLostOnlyWhereItMustBe(t *testing.T) {
	with := func(property string) string {
		return `{"type":"object","properties":{"a":` + property + `},"additionalProperties":false,"$defs":{"S":{"type":"string"}}}`
	}
	for schema, reason := range map[string]string{
		"":                                    "",
		with(`{"$ref":"#/$defs/S"}`):          "",
		with(`{"type":"array","minItems":1}`): "",
		with(`{"type":"array","minItems":2}`): "minItems",
		with(`{"maxLength":2}`):               "maxLength",
		with(`{"$ref":"#"}`):                  "recursive",
		with(`{"$ref":"other.json"}`):         "external",
		with(`true`):                          "boolean",
		with(`{"type":"object"}`):             "additionalProperties",
	} {
		out, notices := Model{}.Schemas().Adapt([]history.Tool{{Name: "t", Schema: schema, Strict: true}})
		if out[0].Strict != (reason == "") || reason != "" && !strings.Contains(notices[0].Detail, reason) {
			t.Errorf("%s: strict %v, notices %v", schema, out[0].Strict, notices)
		}
		if schema != "" && out[0].Schema != schema {
			t.Errorf("%s became %s", schema, out[0].Schema)
		}
	}
}

func TestStrictLimitsOfARequest(t *testing.T) {
	const closed = `{"type":"object","additionalProperties":false,`
	for schema, want := range map[string]int{
		closed + `"properties":{}}`:                                                20,
		closed + `"properties":{"a":{"const":1},"b":{"const":2}}}`:                 12,
		closed + `"properties":{"a":{"type":["string","null"]}},"required":["a"]}`: 16,
	} {
		tools := make([]history.Tool, 30)
		for i := range tools {
			tools[i] = history.Tool{Schema: schema, Strict: true}
		}
		out, notices := Model{}.Schemas().Adapt(tools)
		if len(notices) != len(tools)-want || !out[want-1].Strict || out[want].Strict {
			t.Errorf("%s: %d tools lose strict mode, want %d", schema, len(notices), len(tools)-want)
		}
	}
}
