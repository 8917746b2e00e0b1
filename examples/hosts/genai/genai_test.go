package genai_test

import (
	"bytes"
	"strings"
	"testing"

	sdk "google.golang.org/genai"

	host "github.com/stet/stet/examples/hosts/genai"
	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/wire"
)

const (
	model = "gemini-3.5-flash"
	text  = `{"text":"Looking."}`
	call  = `{"functionCall":{"name":"lookup","args":` + loopback.Args + `},"thoughtSignature":"c2ln","new":1.0}`
)

func ending(parts string) string {
	return `{"candidates":[{"content":{"role":"model","parts":[` + parts + `]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":12}}`
}

func client(t *testing.T, s *loopback.Server, config sdk.ClientConfig) *host.Client {
	t.Helper()
	config.HTTPClient = s.Client() // with one, the SDK looks for no credentials
	config.HTTPOptions.BaseURL = s.URL
	config.HTTPOptions.RetryOptions = &sdk.HTTPRetryOptions{InitialDelay: sdk.Ptr(0.001), MaxDelay: sdk.Ptr(0.001), Jitter: sdk.Ptr(0.0)}
	before := s.Client().Transport
	c, err := host.NewClient(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	if s.Client().Transport != before {
		t.Error("NewClient changed the host's HTTP client")
	}
	return c
}

func geminiAPI() sdk.ClientConfig {
	return sdk.ClientConfig{Backend: sdk.BackendGeminiAPI, APIKey: "dummy", HTTPOptions: sdk.HTTPOptions{APIVersion: "v1beta"}}
}

func TestSend(t *testing.T) {
	for target, config := range map[string]sdk.ClientConfig{
		"": geminiAPI(),
		"/v1beta1/projects/p/locations/global/publishers/google/models/" + model + ":generateContent": {
			Backend: sdk.BackendVertexAI, Project: "p", Location: "global",
		},
	} {
		t.Run(config.Backend.String(), loopback.Route{
			Model: gemini.Model(model), Target: target,
			Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
				return client(t, s, config).Send(t.Context(), req)
			},
			Answer:  loopback.JSON(ending(text + "," + call)),
			Returns: []string{text, call},
		}.Test)
	}
}

func TestStream(t *testing.T) {
	var shown string
	loopback.Route{
		Model: gemini.Model(model), Options: []prompt.Option{prompt.Stream()},
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return client(t, s, geminiAPI()).Stream(t.Context(), req, func(d wire.Delta) { shown += d.Text + d.Call.Name })
		},
		Answer:  loopback.Events(`{"candidates":[{"content":{"role":"model","parts":[`+text+`]}}]}`, ending(call)),
		Returns: []string{text, call},
	}.Test(t)
	if !strings.HasPrefix(shown, "Looking.lookup") {
		t.Errorf("the host was shown %q", shown)
	}
}

func TestOtherCallsPassThrough(t *testing.T) {
	s := loopback.Start(t, loopback.JSON(`{"totalTokens":3}`))
	count, err := client(t, s, geminiAPI()).Models.CountTokens(t.Context(), model, sdk.Text("the SDK's own"), nil)
	if err != nil || count.TotalTokens != 3 || !bytes.Contains(s.Requests()[0].Body, []byte("the SDK's own")) {
		t.Errorf("got %+v, %v", count, err)
	}
}
