package cacheread_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/cache"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

func read(t testing.TB, model wire.Model, body string) *cacheread.Outline {
	t.Helper()
	root, err := jsonx.ParseTree(body)
	if err != nil {
		t.Fatal(err)
	}
	return cacheread.Read(&model, root)
}

type provider struct{}

func (provider) RoundTrip(*http.Request) (*http.Response, error) {
	reply := `{"type":"message","role":"assistant","content":[{"type":"text","text":"Yes."}],"stop_reason":"end_turn"}`
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(reply))}, nil
}

func TestTransportAndExplainAgree(t *testing.T) {
	const (
		front    = `{"model":"claude-haiku-4-5","max_tokens":99,"tools":[{"name":"read","input_schema":{"type":"object"}}],`
		thinking = `{"type":"thinking","thinking":"Hm.","signature":"c2ln"},`
		loop     = `"messages":[{"role":"user","content":"Is a < b?"},` +
			`{"role":"assistant","content":[` + thinking + `{"type":"tool_use","id":"a","name":"read","input":{"x":1,"y":2}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"1"}]},` +
			`{"role":"assistant","content":"Next."},{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":"2"}]}`
		first  = front + loop + `]}`
		second = front + loop + `,{"role":"assistant","content":"Yes."},{"role":"user","content":"Why?"}]}`
	)
	for _, c := range []struct {
		name, old, with string
		breaks          bool
	}{
		{"tool_choice is spelled out", `"tools"`, `"tool_choice":{"type":"auto"},"tools"`, false},
		{"a character is escaped", `<`, `\u003c`, false},
		{"mcp_servers is added", `"tools"`, `"mcp_servers":[{"type":"url","name":"a","url":"http://localhost/"}],"tools"`, true},
		{"thinking that the model drops is left out", thinking, "", false},
		{"a string becomes a block", `"Is a < b?"`, `[{"text":"Is a < b?","type":"text"}]`, false},
		{"arguments are reordered", `"x":1,"y":2`, `"y":2,"x":1`, true},
	} {
		next := strings.Replace(second, c.old, c.with, 1)
		found, err := cache.Explain(anthropic.Model(""), []byte(first), []byte(next))
		if err != nil || (found != nil) != c.breaks {
			t.Errorf("%s: Explain gives %v, %v", c.name, found, err)
		}

		var log bytes.Buffer
		client := http.Client{Transport: &transport.Transport{Base: provider{}, ObserveOnly: true, Logger: slog.New(slog.NewTextHandler(&log, nil))}}
		for _, body := range []string{first, next} {
			resp, err := client.Post("http://localhost/v1/messages", "application/json", strings.NewReader(body))
			if err != nil {
				t.Fatal(err)
			}
			_ = resp.Body.Close()
		}
		if strings.Contains(log.String(), "cache break") != c.breaks {
			t.Errorf("%s: the transport logs %q", c.name, &log)
		}
	}
}

// The digest and the canonical form are worked out apart, and have to tell the same blocks apart.
func TestContentIsEqualWhereCanonicalFormsAre(t *testing.T) {
	var blocks []string
	for _, content := range []string{
		`"a"`, `"\u0061"`, `"b"`, `""`, `[]`, `null`, `["a"]`, `[{"type":"text","text":"a"}]`, `[{"type":"text","text":""}]`,
		`[{"text":"a","type":"text","cache_control":{"type":"ephemeral"},"citations":null}]`,
		`[{"type":"text","text":"a"},{"type":"text","text":"b"}]`, `[{"type":"text","text":"b"},{"type":"text","text":"a"}]`,
		`{"x":1,"y":2}`, `{"y":2,"x":1}`, `{"x":1.0,"y":2}`, `{"x":2,"y":1}`, `{}`, `[{}]`, `[[]]`,
	} {
		blocks = append(blocks, `{"type":"tool_result","content":`+content+`}`, `{"input":`+content+`,"type":"tool_use"}`)
	}
	o := read(t, anthropic.Model(""), `{"messages":[{"role":"user","content":[`+strings.Join(blocks, ",")+`]}]}`)
	formOf, sumOf := map[digest.Sum]jsonx.Value{}, map[jsonx.Value]digest.Sum{}
	for _, b := range o.Blocks[len(o.Blocks)-len(blocks):] {
		form := o.Vocabulary.Canonical(b.Read)
		if other, ok := formOf[b.Content]; ok && other != form {
			t.Errorf("%s and %s have one digest", form, other)
		}
		if other, ok := sumOf[form]; ok && other != b.Content {
			t.Errorf("%s has two digests", form)
		}
		formOf[b.Content] = form
		sumOf[form] = b.Content
	}
}

func TestUnpaired(t *testing.T) {
	// In a script, "|" starts a message, "+a" is a call, "-a" its result, and anything else text.
	formats := []struct {
		model                       wire.Model
		body, call, result, text    string
		callsOpen, resultsOpen, end string
	}{
		{
			anthropic.Model(""), `{"messages":[%s]}`, `{"type":"tool_use","id":"%s"}`, `{"type":"tool_result","tool_use_id":"%s"}`,
			`{"type":"text","text":"%s"}`, `{"role":"assistant","content":[`, `{"role":"user","content":[`, `]}`,
		},
		{
			bedrock.Model(""), `{"messages":[%s]}`, `{"toolUse":{"toolUseId":"%s"}}`, `{"toolResult":{"toolUseId":"%s"}}`,
			`{"text":"%s"}`, `{"role":"assistant","content":[`, `{"role":"user","content":[`, `]}`,
		},
		{
			gemini.Model(""), `{"contents":[%s]}`, `{"functionCall":{"name":"%s"}}`, `{"function_response":{"name":"%s"}}`,
			`{"text":"%s"}`, `{"role":"model","parts":[`, `{"role":"user","parts":[`, `]}`,
		},
		{
			openai.Chat(""), `{"messages":[%s]}`, `{"id":"%s"}`, `{"role":"tool","tool_call_id":"%s"}`,
			`{"role":"user","content":"%s"}`, `{"role":"assistant","tool_calls":[`, ``, `]}`,
		},
		{
			openai.Responses(""), `{"input":[%s]}`, `{"type":"function_call","call_id":"%s"}`, `{"type":"function_call_output","call_id":"%s"}`,
			`{"role":"user","content":"%s"}`, ``, ``, ``,
		},
	}
	names := []string{"NoResult", "NoCall", "SecondCall", "SecondResult", "LateResult"}
	for script, wants := range map[string][5]string{
		"hi|+a +b|-b -a":   {},
		"hi|+a +b|-a":      {"NoResult b", "NoResult b", "NoResult b", "NoResult b", "NoResult b"},
		"-a":               {"NoCall a", "NoCall a", "NoCall a", "NoCall a", "NoCall a"},
		"hi|+a|-a -a":      {"SecondResult a", "SecondResult a", "SecondResult a", "SecondResult a", ""},
		"hi|+a +a|-a":      {"SecondCall a", "SecondCall a", "NoResult a", "SecondCall a", ""},
		"hi|+a|hi -a":      {"LateResult a", "LateResult a", "", "NoResult a NoCall a", ""},
		"hi|+a +b|-a|-b":   {"", "NoResult b NoCall b", "NoResult b NoCall b", "", ""},
		"hi|+a|-a|+a|-a":   {},
		"hi|+a|-a|+a|well": {"NoResult a", "NoResult a", "NoResult a", "NoResult a", "NoResult a"},
	} {
		for i, f := range formats {
			var messages []string
			for message := range strings.SplitSeq(script, "|") {
				var blocks []string
				open := f.resultsOpen
				for _, word := range strings.Fields(message) {
					template := f.text
					switch word[0] {
					case '+':
						template, open = f.call, f.callsOpen
					case '-':
						template = f.result
					}
					blocks = append(blocks, fmt.Sprintf(template, word[1:]))
				}
				text := strings.Join(blocks, ",")
				if open != "" {
					text = open + text + f.end
				}
				messages = append(messages, text)
			}
			var got []string
			for _, m := range read(t, f.model, fmt.Sprintf(f.body, strings.Join(messages, ","))).Unpaired() {
				got = append(got, names[m.Problem], m.ID+m.Name)
			}
			if !slices.Equal(got, strings.Fields(wants[i])) {
				t.Errorf("%s in %s: got %q, want %q", script, f.model.Format.Name(), got, wants[i])
			}
		}
	}
}

// BenchmarkRead parses and outlines 100 KB of tool steps.
func BenchmarkRead(b *testing.B) {
	for name, line := range map[string]string{"plain": `12 \"HB\" pencils, boxed\n`, "escaped": `if a \u003c b { return \"é\" }\n`} {
		body := `{"model":"claude-sonnet-4-6","system":"` + strings.Repeat("You keep the stock. ", 600) + `","messages":[{"role":"user","content":"Go."}`
		for i := 0; len(body) < 100_000; i++ {
			body += fmt.Sprintf(`,{"role":"assistant","content":[{"type":"text","text":"Let me look."},`+
				`{"type":"tool_use","id":"call%d","name":"read","input":{"shelf":%[1]d}}]},`+
				`{"role":"user","content":[{"type":"tool_result","tool_use_id":"call%[1]d","content":"%s"}]}`, i, strings.Repeat(line, 100))
		}
		body += "]}"
		model := anthropic.Model("claude-sonnet-4-6")
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				read(b, model, body)
			}
		})
	}
}
