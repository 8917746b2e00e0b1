package anthropic_test

import (
	"bytes"
	"encoding/base64"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/foundry"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	host "github.com/stet/stet/examples/hosts/anthropic"
	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// Each client has static credentials, so that the SDK looks for no others.

func onBedrock(_ *testing.T, s *loopback.Server) []option.RequestOption {
	config := aws.Config{Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", "")}
	return []option.RequestOption{bedrock.WithConfig(config), option.WithBaseURL(s.URL), option.WithHTTPClient(s.Client())}
}

func onVertex(t *testing.T, s *loopback.Server) []option.RequestOption {
	token := &google.Credentials{TokenSource: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: "dummy"})}
	return []option.RequestOption{
		option.WithHTTPClient(s.Client()), vertex.WithCredentials(t.Context(), "global", "p", token), option.WithBaseURL(s.URL),
	}
}

func onFoundry(t *testing.T, s *loopback.Server) []option.RequestOption {
	c, err := foundry.NewClient(foundry.ClientConfig{APIKey: "dummy", BaseURL: s.URL + "/anthropic/"}, option.WithHTTPClient(s.Client()))
	if err != nil {
		t.Fatal(err)
	}
	return c.Options
}

// chunks returns events as Bedrock's InvokeModel streams them.
func chunks(t *testing.T, events []string) loopback.Answer {
	var body bytes.Buffer
	for _, event := range events {
		frame := eventstream.Message{Payload: []byte(`{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `"}`)}
		frame.Headers.Set(":message-type", eventstream.StringValue("event"))
		frame.Headers.Set(":event-type", eventstream.StringValue("chunk"))
		if err := eventstream.NewEncoder().Encode(&body, frame); err != nil {
			t.Fatal(err)
		}
	}
	return loopback.Answer{Status: http.StatusOK, ContentType: "application/vnd.amazon.eventstream", Body: body.String()}
}

func TestPlatforms(t *testing.T) {
	const (
		bedrockID  = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
		version    = `,"anthropic_version":"bedrock-2023-05-31"`
		vertexRoot = "/v1/projects/p/locations/global"
	)
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "")
	t.Setenv("ANTHROPIC_FOUNDRY_RESOURCE", "")
	for name, c := range map[string]struct {
		model   wire.Model
		extra   string
		options func(*testing.T, *loopback.Server) []option.RequestOption
		root    string
		stream  loopback.Answer
	}{
		"Bedrock":                      {anthropic.Bedrock(bedrockID), "", onBedrock, "", chunks(t, events)},
		"Bedrock by anthropic_version": {anthropic.Model(bedrockID), version, onBedrock, "", chunks(t, events)},
		"Vertex":                       {anthropic.Vertex(model), "", onVertex, vertexRoot, loopback.Events(events...)},
		"Foundry":                      {anthropic.Foundry(model), "", onFoundry, "", loopback.Events(events...)},
	} {
		// The task budget needs a beta flag, which each platform takes in its own place.
		extra := prompt.Extra(`{"output_config":{"task_budget":{"type":"tokens","total":20000}}` + c.extra + `}`)
		route := loopback.Route{Model: c.model, Returns: []string{thinking, unknown, call}}
		client := func(t *testing.T, s *loopback.Server, req *prompt.Request) *sdk.Client {
			// The SDK ignores Path, which the route expects it to arrive at. It does not escape a colon.
			req.Path = c.root + strings.ReplaceAll(strings.TrimPrefix(req.Path, c.root), "%3A", ":")
			client := sdk.NewClient(c.options(t, s)...)
			return &client
		}

		route.Options = []prompt.Option{extra}
		route.Answer = loopback.JSON(message)
		route.Send = func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.Send(t.Context(), client(t, s, req), req)
		}
		t.Run(name, route.Test)

		route.Options = []prompt.Option{extra, prompt.Stream()}
		route.Answer = c.stream
		route.Send = func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.Stream(t.Context(), client(t, s, req), req, func(wire.Delta) {})
		}
		t.Run(name+" streamed", route.Test)
	}
}

func TestInvokeModelStreamWithoutTheSDK(t *testing.T) {
	c, err := prompt.New(anthropic.Bedrock("us.anthropic."+model), prompt.Stream())
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hi.")}})
	if err != nil {
		t.Fatal(err)
	}
	reply, err := req.AcceptStream(strings.NewReader(chunks(t, events).Body), nil)
	if calls := reply.Message.Calls(); err != nil || len(calls) != 1 || calls[0].Args != loopback.Args {
		t.Errorf("got %+v, %v", reply, err)
	}
}
