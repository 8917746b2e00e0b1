package telemetry_test

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	sdk "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/examples/hosts/telemetry"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/relay"
	"github.com/stet/stet/prompt/transport"
	"github.com/stet/stet/prompt/wire"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T) (*telemetry.Metrics, *sdk.ManualReader) {
	reader := sdk.NewManualReader()
	metrics, err := telemetry.New(sdk.NewMeterProvider(sdk.WithReader(reader)).Meter("host"))
	check(t, err)
	return metrics, reader
}

// collect returns each counter's sum and each histogram's count, by its name and
// its attributes but for common, which all must have.
func collect(t *testing.T, reader *sdk.ManualReader, common string) map[string]int64 {
	t.Helper()
	var all metricdata.ResourceMetrics
	check(t, reader.Collect(context.Background(), &all))
	got := map[string]int64{}
	add := func(name string, attributes attribute.Set, n int64) {
		encoded := attributes.Encoded(attribute.DefaultEncoder())
		if !strings.Contains(encoded, common) {
			t.Errorf("%s has %s, and not %s", name, encoded, common)
		}
		got[name+" "+strings.Replace(encoded, common, "*", 1)] = n
	}
	for _, m := range all.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, point := range data.DataPoints {
				add(m.Name, point.Attributes, point.Value)
			}
		case metricdata.Histogram[float64]:
			for _, point := range data.DataPoints {
				add(m.Name, point.Attributes, int64(point.Count))
			}
		}
	}
	return got
}

const (
	claude = "gen_ai.operation.name=chat,gen_ai.provider.name=anthropic,gen_ai.request.model=claude-sonnet-4-5"
	served = " *,gen_ai.response.model=claude-sonnet-4-5-20250929"
	tokens = served + ",gen_ai.token.modality=unknown"
)

var (
	answer = loopback.JSON(`{"type":"message","role":"assistant","model":"claude-sonnet-4-5-20250929","stop_reason":"end_turn",
		"content":[{"type":"text","text":"Hello."}],
		"usage":{"input_tokens":10,"cache_read_input_tokens":200,"cache_creation_input_tokens":3000,"output_tokens":5}}`)
	refusal = loopback.Answer{Status: http.StatusBadRequest, ContentType: "application/json",
		Body: `{"type":"error","error":{"type":"invalid_request_error","message":"temperature is deprecated for this model."}}`}
)

// checkSession checks the metrics of two answers, of which the second follows an edit, and a failure.
func checkSession(t *testing.T, reader *sdk.ManualReader, repair string, repairs int64) {
	t.Helper()
	got := collect(t, reader, claude)
	const lost = "stet.cache.lost_tokens *,stet.break.cause=edit"
	want := map[string]int64{
		"gen_ai.client.inference.duration" + served:                       2,
		"gen_ai.client.inference.duration error.type=api_error,*":         1,
		"gen_ai.client.inference.usage.input_tokens" + tokens:             6420,
		"gen_ai.client.inference.usage.cache_read.input_tokens" + tokens:  400,
		"gen_ai.client.inference.usage.cache_write.input_tokens" + tokens: 6000,
		"gen_ai.client.inference.usage.output_tokens" + tokens:            10,
		"stet.repairs *,stet.repair.code=" + repair:                       repairs,
		"stet.cache.breaks *,stet.break.cause=edit":                       1,
		lost: max(got[lost], 1), // an estimate
	}
	if !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestTransport(t *testing.T) {
	metrics, reader := start(t)
	server := loopback.Start(t, refusal, answer, answer, loopback.Failure(http.StatusServiceUnavailable))
	client := http.Client{Transport: &transport.Transport{
		Base: server.Client().Transport, OnReport: metrics.OnReport, Logger: slog.New(slog.DiscardHandler),
	}}
	const (
		first  = `{"role":"user","content":[{"type":"text","text":"Hi."},{"type":"text","text":"Where is my parcel?"}]}`
		edited = `{"role":"user","content":[{"type":"text","text":"Hi."},{"type":"text","text":"Where is my order?"}]}`
		next   = `,{"role":"assistant","content":"Hello."},{"role":"user","content":"Well?"}`
	)
	for _, messages := range []string{first, edited + next, edited + next + next} {
		body := `{"model":"claude-sonnet-4-5","max_tokens":99,"temperature":0.5,"messages":[` + messages + `]}`
		ctx := transport.WithConversation(t.Context(), "support/1")
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/v1/messages", strings.NewReader(body))
		check(t, err)
		resp, err := client.Do(req)
		check(t, err)
		_, err = io.Copy(io.Discard, resp.Body)
		check(t, err)
		check(t, resp.Body.Close())
	}
	checkSession(t, reader, string(wire.ParamChanged), 3)
}

func TestCompiler(t *testing.T) {
	metrics, reader := start(t)
	server := loopback.Start(t, answer, answer, loopback.Failure(http.StatusServiceUnavailable))
	client := relay.Client{BaseURL: server.URL, HTTPClient: server.Client()}
	compiler, err := prompt.New(anthropic.Model("claude-sonnet-4-5"))
	check(t, err)
	var in prompt.Input
	say := func(blocks ...history.Block) {
		in.History = append(in.History, history.User(blocks...))
		req, err := compiler.Compile(in)
		check(t, err)
		started := time.Now()
		reply, err := client.Send(t.Context(), req)
		metrics.Record(t.Context(), req, started, reply, err)
		in.History = append(in.History, reply.Message)
	}
	say(history.Text("Where is my parcel?"))
	in.History[0] = history.UserText("Where is my order?")
	say(history.Text("Well?"))
	say(history.Result("no_such_call", "In Oslo."))
	checkSession(t, reader, string(wire.OrphanResult), 1)
}

func TestProvidersAndBilledTokens(t *testing.T) {
	usage := wire.Usage{Input: 100, Output: 30, Thinking: 20, CompactionInput: 1000, Advisor: &wire.Usage{Model: "advisor", Input: 7}}
	want := map[string]int64{
		"gen_ai.client.inference.duration *":                                                                       1,
		"gen_ai.client.inference.usage.input_tokens *,gen_ai.token.modality=unknown":                               1100,
		"gen_ai.client.inference.usage.output_tokens *,gen_ai.token.modality=unknown":                              30,
		"gen_ai.client.inference.usage.reasoning.output_tokens *,gen_ai.token.modality=unknown":                    20,
		"gen_ai.client.inference.usage.input_tokens *,gen_ai.response.model=advisor,gen_ai.token.modality=unknown": 7,
	}
	for _, c := range []struct {
		model               wire.Model
		operation, provider string
	}{
		{openai.Responses("gpt-5.5"), "chat", "openai"},
		{openai.XAI("grok-4.5"), "chat", "x_ai"},
		{openai.DeepSeek("deepseek-flash"), "chat", "deepseek"},
		{gemini.Model("gemini-3.5-flash"), "generate_content", "gcp.gen_ai"},
		{bedrock.Model("us.amazon.nova-pro-v1:0"), "chat", "aws.bedrock"},
	} {
		metrics, reader := start(t)
		metrics.OnReport(t.Context(), transport.Report{Model: c.model, Usage: usage})
		common := "gen_ai.operation.name=" + c.operation + ",gen_ai.provider.name=" + c.provider + ",gen_ai.request.model=" + c.model.ID
		if got := collect(t, reader, common); !maps.Equal(got, want) {
			t.Errorf("%s: got %v", c.model.ID, got)
		}
	}
}
