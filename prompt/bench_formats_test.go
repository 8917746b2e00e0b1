package prompt_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/testing/workload"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// A benchFormat has templates of a provider's reply. CONTENT stands for call or
// text, and THINKING for thinking or nothing.
type benchFormat struct {
	name                        string
	model                       wire.Model
	reply, thinking, call, text string
}

var benchFormats = []benchFormat{{
	name: "anthropic", model: anthropic.Model("claude-opus-5-5"),
	reply:    `{"type":"message","role":"assistant","content":[THINKING CONTENT],"stop_reason":"end_turn"}`,
	thinking: `{"type":"thinking","thinking":THOUGHT,"signature":SIGNATURE},`,
	call:     `{"type":"tool_use","id":"ID","name":"NAME","input":ARGS}`,
	text:     `{"type":"text","text":TEXT}`,
}, {
	name: "bedrock", model: bedrock.Model("us.anthropic.claude-opus-5-5"),
	reply:    `{"output":{"message":{"role":"assistant","content":[THINKING CONTENT]}},"stopReason":"end_turn"}`,
	thinking: `{"reasoningContent":{"reasoningText":{"text":THOUGHT,"signature":SIGNATURE}}},`,
	call:     `{"toolUse":{"input":ARGS,"name":"NAME","toolUseId":"ID"}}`,
	text:     `{"text":TEXT}`,
}, {
	name: "gemini", model: gemini.Model("gemini-3.5-flash"),
	reply:    `{"candidates":[{"content":{"role":"model","parts":[{THINKING CONTENT}]},"finishReason":"STOP"}]}`,
	thinking: `"text":THOUGHT,"thought":true},{"thoughtSignature":SIGNATURE,`,
	call:     `"functionCall":{"id":"ID","name":"NAME","args":ARGS}`,
	text:     `"text":TEXT`,
}, {
	name: "responses", model: openai.Responses("gpt-5.6-sol"),
	reply:    `{"object":"response","status":"completed","output":[THINKING CONTENT]}`,
	thinking: `{"id":"rs_ITEM","type":"reasoning","encrypted_content":SIGNATURE,"summary":[{"type":"summary_text","text":THOUGHT}]},`,
	call:     `{"id":"fc_ITEM","type":"function_call","status":"completed","arguments":QUOTED,"call_id":"ID","name":"NAME"}`,
	text:     `{"id":"msg_ITEM","type":"message","status":"completed","content":[{"type":"output_text","annotations":[],"text":TEXT}],"role":"assistant"}`,
}, {
	name: "chat", model: openai.DeepSeek("deepseek-v4-pro"),
	reply:    `{"choices":[{"index":0,"message":{"role":"assistant",THINKING CONTENT},"finish_reason":"stop"}]}`,
	thinking: `"reasoning_content":THOUGHT,`,
	call:     `"content":"","tool_calls":[{"id":"ID","type":"function","function":{"name":"NAME","arguments":QUOTED}}]`,
	text:     `"content":TEXT`,
}}

// conversation returns the workload of n messages, with each reply as the provider
// would send it. One that thinks has 600 bytes of thought and 1,000 of signature.
func (f benchFormat) conversation(n int, thinks bool) (*prompt.Compiler, prompt.Input) {
	f.model.MaxBodyBytes, f.model.Window = 0, 0
	if !thinks {
		f.thinking = ""
	}
	c, in, memo := must(prompt.New(f.model)), workload.Plain(n), new(prompt.Memo)
	for i := 1; i < n; i += 2 {
		b, content := in.History[i].Blocks[0], f.text
		if b.Kind == history.KindCall {
			content = f.call
		}
		body := strings.NewReplacer(
			"THOUGHT", string(jsonx.Quote(strings.ToValidUTF8(in.History[i/10*10].Text()[:600], ""))),
			"SIGNATURE", `"`+strings.Repeat(fmt.Sprintf("Ev%06d", i), 125)+`"`,
			"ITEM", fmt.Sprintf("%050d", i), "ID", b.ID, "NAME", b.Name, "ARGS", b.Args,
			"QUOTED", string(jsonx.Quote(b.Args)), "TEXT", string(jsonx.Quote(b.Text)),
		).Replace(strings.NewReplacer("THINKING ", f.thinking, "CONTENT", content).Replace(f.reply))
		reply := must(f.model.Format.Decode([]byte(body)))
		reply.Usage.Input = 3000 + 280*i
		turn := workload.Prefix(in, i)
		turn.Memo = memo
		in.History[i] = must(c.Compile(turn)).AcceptReply(reply).Message
	}
	return c, in
}

// asStructs returns v with a struct for each object, which encoding/json writes
// faster than a map. Arguments and schemas stay raw, as in [workload.Body].
func asStructs(key string, v jsonx.Value) any {
	switch {
	case v.IsString():
		return v.Str()
	case v.IsArray():
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, asStructs("", item))
		}
		return items
	case !v.IsObject(), key == "input", key == "args", key == "json", key == "input_schema", strings.HasPrefix(key, "parameters"):
		return json.RawMessage(v)
	}
	var fields []reflect.StructField
	var values []reflect.Value
	for key, member := range v.Members() {
		value := reflect.ValueOf(asStructs(key, member))
		tag := reflect.StructTag(`json:"` + key + `"`)
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("F", len(fields)), Type: value.Type(), Tag: tag})
		values = append(values, value)
	}
	object := reflect.New(reflect.StructOf(fields))
	for i, value := range values {
		object.Elem().Field(i).Set(value)
	}
	return object.Interface()
}

// BenchmarkFormats is [BenchmarkCompile] for every format, without thinking and with it.
func BenchmarkFormats(b *testing.B) {
	for _, f := range benchFormats {
		for _, replies := range []string{"plain", "thinking"} {
			for _, n := range []int{10, 1000} {
				b.Run(fmt.Sprint(f.name, "/", replies, "/", n), func(b *testing.B) {
					turns := min(n, warmTurns)
					c, in := f.conversation(n+turns+1, replies == "thinking")
					req := must(c.Compile(workload.Prefix(in, n+1)))
					if report := req.Report(); report.Break != nil || report.Kept == 0 {
						b.Fatalf("the workload's receipts do not hold: %v", report)
					}
					b.Run("cold", func(b *testing.B) { benchCold(b, c, in, n+1) })
					b.Run("warm", func(b *testing.B) { benchWarm(b, c, in, n+1, turns) })
					b.Run("json", func(b *testing.B) { benchJSON(b, asStructs("", jsonx.Value(req.Body)), req.Body) })
				})
			}
		}
	}
}

func benchCold(b *testing.B, c *prompt.Compiler, in prompt.Input, n int) {
	in = workload.Prefix(in, n)
	for b.Loop() {
		must(c.Compile(in))
	}
}

// benchWarm times count turns around the one of n messages, and then primes the memo again.
func benchWarm(b *testing.B, c *prompt.Compiler, in prompt.Input, n, count int) {
	var turns []prompt.Input
	for i := n - count; i <= n+count; i += 2 {
		turns = append(turns, workload.Prefix(in, i))
	}
	var memo *prompt.Memo
	compile := func(turn prompt.Input) {
		turn.Memo = memo
		must(c.Compile(turn))
	}
	for i := 0; b.Loop(); i = (i + 1) % count {
		if i == 0 {
			b.StopTimer()
			memo = new(prompt.Memo)
			compile(turns[0])
			b.StartTimer()
		}
		compile(turns[i+1])
	}
}

func benchJSON(b *testing.B, structs any, body []byte) {
	if !jsonx.Equal(jsonx.Value(body), jsonx.Value(must(json.Marshal(structs)))) {
		b.Fatal("the structs do not hold the same body")
	}
	for b.Loop() {
		must(json.Marshal(structs))
	}
}
