package anthropic_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	host "github.com/stet/stet/examples/hosts/anthropic"
	"github.com/stet/stet/examples/hosts/internal/loopback"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const (
	model    = "claude-opus-5-5"
	thinking = `{"type":"thinking","thinking":"Hm.","signature":"c2ln"}`
	unknown  = `{"type":"hologram","n":1.0}`
	call     = `{"type":"tool_use","id":"toolu_1","name":"lookup","input":` + loopback.Args + `}`
	message  = `{"id":"msg_1","type":"message","role":"assistant","content":[` + thinking + `,` + unknown + `,` + call +
		`],"stop_reason":"tool_use","usage":{"input_tokens":12,"output_tokens":3}}`
)

var events = []string{
	`{"type":"message_start","message":{"id":"msg_1","type":"message","role":"assistant","content":[],"usage":{"input_tokens":12}}}`,
	`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hm."}}`,
	`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"c2ln"}}`,
	`{"type":"content_block_stop","index":0}`,
	`{"type":"content_block_start","index":1,"content_block":` + unknown + `}`,
	`{"type":"content_block_stop","index":1}`,
	`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"toolu_1","name":"lookup","input":{}}}`,
	`{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":` + strconv.Quote(loopback.Args) + `}}`,
	`{"type":"content_block_stop","index":2}`,
	`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":3}}`,
	`{"type":"message_stop"}`,
}

func client(s *loopback.Server, opts ...option.RequestOption) *sdk.Client {
	c := sdk.NewClient(append(opts, option.WithoutEnvironmentDefaults(),
		option.WithBaseURL(s.URL), option.WithHTTPClient(s.Client()), option.WithAPIKey("dummy"))...)
	return &c
}

func TestSend(t *testing.T) {
	loopback.Route{
		Model: anthropic.Model(model),
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.Send(t.Context(), client(s), req)
		},
		Answer:  loopback.JSON(message),
		Returns: []string{thinking, unknown, call},
	}.Test(t)
}

func TestStream(t *testing.T) {
	var shown string
	loopback.Route{
		Model: anthropic.Model(model), Options: []prompt.Option{prompt.Stream()},
		Send: func(t *testing.T, s *loopback.Server, req *prompt.Request) (wire.Reply, error) {
			return host.Stream(t.Context(), client(s), req, func(d wire.Delta) { shown += d.Thinking })
		},
		Answer:  loopback.Events(events...),
		Returns: []string{thinking, unknown, call},
	}.Test(t)
	if !strings.HasPrefix(shown, "Hm.") {
		t.Errorf("the host was shown %q", shown)
	}
}

func TestBetasJoinThoseOfTheClient(t *testing.T) {
	c, err := prompt.New(anthropic.Model(model))
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(prompt.Input{History: []history.Message{history.UserText("Hi."), history.System(history.Effort("low"))}})
	if err != nil {
		t.Fatal(err)
	}
	s := loopback.Start(t, loopback.JSON(message))
	if _, err := host.Send(t.Context(), client(s, option.WithHeader("Anthropic-Beta", "own")), req); err != nil {
		t.Fatal(err)
	}
	got := strings.Split(strings.Join(s.Requests()[0].Header.Values("Anthropic-Beta"), ","), ",")
	if want := []string{"own", req.Header.Get("Anthropic-Beta")}; !slices.Equal(got, want) {
		t.Errorf("the betas arrive as %q, want %q", got, want)
	}
}
