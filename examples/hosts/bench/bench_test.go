package bench

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	host "github.com/stet/stet/examples/hosts/anthropic"
	"github.com/stet/stet/internal/testing/workload"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
)

// baseURL is never dialled: every client has a transport in this process.
const baseURL = "http://127.0.0.1"

const anthropicReply = `{"id":"m","type":"message","role":"assistant","content":[{"type":"text","text":"ok"}],` +
	`"stop_reason":"end_turn","usage":{"input_tokens":1,"output_tokens":1}}`

// warmTurns is how many turns, around the size named, a memo is timed on before it is primed again.
const warmTurns = 10

// A conversation is the same messages as stet's input and as simple structs.
type conversation struct {
	compiler *prompt.Compiler
	// turns has the size named in its middle.
	turns []prompt.Input
	body  []byte
	plain workload.Body
	// args has the arguments of each call as the model wrote them.
	args map[string]string
}

func newConversation(n int) *conversation {
	model := anthropic.Model("claude-opus-5-5")
	model.MaxBodyBytes, model.Window = 0, 0 // the largest size is past the provider's limits
	c, in := &conversation{compiler: must(prompt.New(model))}, must(workload.New(model, n+warmTurns+1))
	for i := n + 1 - warmTurns; i <= n+1+warmTurns; i += 2 {
		c.turns = append(c.turns, workload.Prefix(in, i))
	}
	req := must(c.compiler.Compile(c.turns[warmTurns/2]))
	if report := req.Report(); report.Break != nil || report.Kept == 0 {
		panic("the workload's receipts do not hold: " + report.String())
	}
	c.body, c.plain = req.Body, decode[workload.Body](req.Body)
	c.args = map[string]string{}
	for _, m := range in.History {
		for _, call := range m.Calls() {
			c.args[call.ID] = call.Args
		}
	}
	return c
}

// A route returns a function that makes one request and returns the reply's text.
type route func(b *testing.B, c *conversation, web *http.Client) func() string

func BenchmarkRequest(b *testing.B) {
	for _, n := range []int{100, 1000, 10000} {
		load := sync.OnceValue(func() *conversation { return newConversation(n) })
		for _, row := range []struct {
			name, reply string
			route       route
		}{
			{"json", anthropicReply, viaJSON},
			{"stet-cold", anthropicReply, viaStetCold},
			{"stet-warm", anthropicReply, viaStetWarm},
			{"anthropic", anthropicReply, viaAnthropic},
			{"openai-chat", chatReply, viaChat},
			{"openai-responses", responsesReply, viaResponses},
			{"genai", geminiReply, viaGenai},
			{"fantasy", anthropicReply, viaFantasy},
		} {
			b.Run(row.name+"/"+strconv.Itoa(n), func(b *testing.B) {
				var sent bytes.Buffer
				c, wire := load(), &transport{reply: row.reply, sink: &sent}
				request := row.route(b, c, &http.Client{Transport: wire})
				if text := request(); text != "ok" {
					b.Fatalf("got the reply %q", text)
				}
				checkSameWork(b, sent.Bytes(), c.body)
				size := sent.Len()
				sent, wire.sink = bytes.Buffer{}, io.Discard
				b.ReportAllocs()
				for b.Loop() {
					request()
				}
				b.ReportMetric(float64(size), "body-B")
			})
		}
	}
}

// checkSameWork counts the calls and results, tools, code, prose and injections in a body of any format.
func checkSameWork(b *testing.B, got, want []byte) {
	for _, part := range []string{"toolu_01", "The new text.", "loading shard", "migration tool", " on day "} {
		if got, want := bytes.Count(got, []byte(part)), bytes.Count(want, []byte(part)); got != want || want == 0 {
			b.Fatalf("the body has %q %d times, want %d", part, got, want)
		}
	}
}

type transport struct {
	reply string
	sink  io.Writer
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	must(io.Copy(t.sink, r.Body))
	return &http.Response{
		StatusCode: http.StatusOK, Request: r,
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   io.NopCloser(strings.NewReader(t.reply)),
	}, nil
}

func viaJSON(_ *testing.B, c *conversation, web *http.Client) func() string {
	return func() string {
		resp, err := web.Post(baseURL, "application/json", bytes.NewReader(must(json.Marshal(&c.plain))))
		if err != nil {
			panic(err)
		}
		defer resp.Body.Close()
		return decode[struct{ Content []workload.Block }](must(io.ReadAll(resp.Body))).Content[0].Text
	}
}

func viaStetCold(b *testing.B, c *conversation, web *http.Client) func() string {
	client := anthropicClient(web)
	return func() string {
		return must(host.Send(b.Context(), client, must(c.compiler.Compile(c.turns[warmTurns/2])))).Message.Text()
	}
}

func viaStetWarm(b *testing.B, c *conversation, web *http.Client) func() string {
	var memo *prompt.Memo
	compile := func(turn int) *prompt.Request {
		in := c.turns[turn]
		in.Memo = memo
		return must(c.compiler.Compile(in))
	}
	// The first request, which is checked and not timed, is of the size named.
	client, next := anthropicClient(web), warmTurns/2
	return func() string {
		if next > warmTurns {
			memo, next = nil, 1
		}
		if memo == nil {
			b.StopTimer()
			memo = new(prompt.Memo)
			compile(next - 1)
			b.StartTimer()
		}
		next++
		return must(host.Send(b.Context(), client, compile(next-1))).Message.Text()
	}
}

func decode[T any](data []byte) (v T) {
	if err := json.Unmarshal(data, &v); err != nil {
		panic(err)
	}
	return v
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
