package cache_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// These tests write their bodies without the compiler, as any host might.

var (
	claude    = anthropic.Model("claude-sonnet-4-6")
	converse  = bedrock.Model("us.anthropic.claude-sonnet-4-6")
	flash     = gemini.Model("gemini-2.5-flash")
	responses = openai.Responses("gpt-5.6-sol")
	chat      = openai.Chat("gpt-4o")
	models    = []wire.Model{claude, converse, flash, responses, chat}
)

// A prompt is a request in no particular format.
type prompt struct {
	system []string
	tools  []string
	turns  []turn
	extra  string // top-level members
}

type turn struct {
	role  string
	parts []part
}

type part struct {
	kind, id, text string
	ttl            string // of its marker, if it has one
}

func text(s string) part            { return part{kind: "text", text: s} }
func call(id, args string) part     { return part{kind: "call", id: id, text: args} }
func result(id, s string) part      { return part{kind: "result", id: id, text: s} }
func image(data string) part        { return part{kind: "image", text: data} }
func thinking(s string) part        { return part{kind: "thinking", text: s} }
func (p part) mark(ttl string) part { p.ttl = ttl; return p }

func user(parts ...part) turn      { return turn{"user", parts} }
func assistant(parts ...part) turn { return turn{"assistant", parts} }
func ask(s string) turn            { return user(text(s)) }
func say(s string) turn            { return assistant(text(s)) }

// base returns a prompt with the usual system prompt and tools.
func base(turns ...turn) prompt {
	return prompt{system: []string{"Follow the rules."}, tools: []string{"read", "write"}, turns: turns}
}

func (p prompt) withSystem(blocks ...string) prompt { p.system = blocks; return p }
func (p prompt) withTools(names ...string) prompt   { p.tools = names; return p }
func (p prompt) with(members string) prompt         { p.extra = members; return p }

func q(s string) string {
	data, _ := json.Marshal(s)
	return string(data)
}

func each[T any](list []T, f func(T) string) string {
	var out []string
	for _, v := range list {
		if s := f(v); s != "" {
			out = append(out, s)
		}
	}
	return strings.Join(out, ",")
}

// spellings has each format's templates. A part's takes its id and its text.
var spellings = map[string]map[string]string{
	"anthropic": {
		"body":     `{"model":%q,"max_tokens":9,"tools":[%s],"system":[%s],"messages":[%s]`,
		"tool":     `{"name":%q,"input_schema":{"type":"object"}}`,
		"system":   `{"type":"text","text":%s}`,
		"turn":     `{"role":%q,"content":[%s]}`,
		"text":     `{"type":"text","text":%[2]s}`,
		"call":     `{"type":"tool_use","id":%q,"name":"read","input":%s}`,
		"result":   `{"type":"tool_result","tool_use_id":%q,"content":%s}`,
		"image":    `{"type":"image","source":{"type":"base64","media_type":"image/png","data":%[2]s}}`,
		"thinking": `{"type":"thinking","thinking":%[2]s,"signature":"c2ln"}`,
	},
	"bedrock": {
		"body":     `{"modelId":%q,"toolConfig":{"tools":[%s]},"system":[%s],"messages":[%s]`,
		"tool":     `{"toolSpec":{"name":%q,"inputSchema":{"json":{"type":"object"}}}}`,
		"system":   `{"text":%s}`,
		"turn":     `{"role":%q,"content":[%s]}`,
		"text":     `{"text":%[2]s}`,
		"call":     `{"toolUse":{"toolUseId":%q,"name":"read","input":%s}}`,
		"result":   `{"toolResult":{"toolUseId":%q,"content":[{"text":%s}]}}`,
		"image":    `{"image":{"format":"png","source":{"bytes":%[2]s}}}`,
		"thinking": `{"reasoningContent":{"reasoningText":{"text":%[2]s,"signature":"c2ln"}}}`,
	},
	"gemini": {
		"body":     `{"model":%q,"tools":[{"functionDeclarations":[%s]}],"systemInstruction":{"parts":[%s]},"contents":[%s]`,
		"tool":     `{"name":%q,"parametersJsonSchema":{"type":"object"}}`,
		"system":   `{"text":%s}`,
		"turn":     `{"role":%q,"parts":[%s]}`,
		"text":     `{"text":%[2]s}`,
		"call":     `{"functionCall":{"id":%q,"name":"read","args":%s}}`,
		"result":   `{"functionResponse":{"id":%q,"name":"read","response":{"output":%s}}}`,
		"image":    `{"inlineData":{"mimeType":"image/png","data":%[2]s}}`,
		"thinking": `{"text":%[2]s,"thought":true}`,
	},
	"openai-responses": {
		"body":     `{"model":%q,"tools":[%s],"input":[%s%s]`,
		"tool":     `{"type":"function","name":%q,"parameters":{"type":"object"}}`,
		"system":   `{"role":"developer","content":%s}`,
		"turn":     `{"role":%q,"content":[%s]}`,
		"text":     `{"type":"input_text","text":%[2]s}`,
		"call":     `{"type":"function_call","call_id":%q,"name":"read","arguments":%s}`,
		"result":   `{"type":"function_call_output","call_id":%q,"output":%s}`,
		"image":    `{"type":"input_image","image_url":%[2]s}`,
		"thinking": `{"type":"reasoning","summary":[],"encrypted_content":%[2]s}`,
	},
	"openai-chat": {
		"body":     `{"model":%q,"tools":[%s],"messages":[%s%s]`,
		"tool":     `{"type":"function","function":{"name":%q,"parameters":{"type":"object"}}}`,
		"system":   `{"role":"system","content":%s}`,
		"turn":     `{"role":%q,"content":[%s]}`,
		"text":     `{"type":"text","text":%[2]s}`,
		"call":     `{"role":"assistant","tool_calls":[{"id":%q,"type":"function","function":{"name":"read","arguments":%s}}]}`,
		"result":   `{"role":"tool","tool_call_id":%q,"content":%s}`,
		"image":    `{"type":"image_url","image_url":{"url":%[2]s}}`,
		"thinking": `{"role":"assistant","reasoning_content":%[2]s}`,
	},
}

func (p prompt) body(m wire.Model) []byte {
	format := m.Format.Name()
	s, flat := spellings[format], strings.HasPrefix(format, "openai")
	spell := func(p part) string {
		value := q(p.text)
		if p.kind == "call" && !flat {
			value = p.text
		}
		out := fmt.Sprintf(s[p.kind], p.id, value)
		switch {
		case p.ttl == "":
			return out
		case format == "bedrock":
			return out + `,{"cachePoint":{"type":"default","ttl":"` + p.ttl + `"}}`
		case flat:
			return out[:len(out)-1] + `,"prompt_cache_breakpoint":{"mode":"explicit","ttl":"` + p.ttl + `"}}`
		}
		return out[:len(out)-1] + `,"cache_control":{"type":"ephemeral","ttl":"` + p.ttl + `"}}`
	}
	turns := each(p.turns, func(t turn) string {
		if format == "gemini" && t.role == "assistant" {
			t.role = "model"
		}
		// OpenAI has items of their own for all but text and media.
		n := slices.IndexFunc(t.parts, func(p part) bool { return !flat || p.kind == "text" || p.kind == "image" })
		if n < 0 {
			return each(t.parts, spell)
		}
		return strings.TrimPrefix(each(t.parts[:n], spell)+","+fmt.Sprintf(s["turn"], t.role, each(t.parts[n:], spell)), ",")
	})
	system := each(p.system, func(text string) string { return fmt.Sprintf(s["system"], q(text)) })
	if flat && system != "" {
		system += ","
	}
	body := fmt.Sprintf(s["body"], m.ID, each(p.tools, func(name string) string { return fmt.Sprintf(s["tool"], name) }), system, turns)
	if p.extra != "" {
		body += "," + p.extra
	}
	return []byte(body + "}")
}

// words returns a text of n words, which countWords counts as n tokens.
func words(word string, n int) string { return strings.TrimSpace(strings.Repeat(word+" ", n)) }

func countWords(text string) int { return len(strings.Fields(text)) }

func add(t *testing.T, s *cache.Simulator, p prompt, at time.Time) cache.Step {
	t.Helper()
	step, err := s.Add(p.body(s.Model), at)
	if err != nil {
		t.Fatalf("%v\n%s", err, p.body(s.Model))
	}
	if step.Read < 0 || step.Written < 0 || step.Uncached < 0 || step.Read+step.Written+step.Uncached != step.Input {
		t.Fatalf("the bill does not add up: %+v", step.Bill)
	}
	return step
}

func simulate(t *testing.T, m wire.Model, log ...prompt) []cache.Step {
	t.Helper()
	s := &cache.Simulator{Model: m, Count: countWords}
	billing := &cache.Simulator{Model: m, Count: countWords}
	var steps []cache.Step
	for _, p := range log {
		step := add(t, s, p, time.Time{})
		if usage, err := billing.Charge(p.body(m), time.Time{}); err != nil || usage != step.Usage || billing.Total() != s.Total() {
			t.Fatalf("Charge gives %+v, %v; Add gives %+v", usage, err, step.Usage)
		}
		steps = append(steps, step)
	}
	return steps
}
