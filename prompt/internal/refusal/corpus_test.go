package refusal_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/refusal"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

var models = map[string]wire.Model{
	"anthropic":        anthropic.Model("claude-sonnet-4-5"),
	"openai-chat":      openai.Chat("gpt-4o"),
	"openai-responses": openai.Responses("gpt-5.1"),
	"gemini":           gemini.Model("gemini-2.5-flash"),
	"bedrock":          bedrock.Model("us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
}

// What the requests of testdata/requests.json hold.
const (
	signature = "c2lnbmVkIHRob3VnaHQ="
	image     = "iVBORw0KGgo"
)

// A sample is a real refusal, and a mock of the provider that made it.
type sample struct {
	Source, Format, To, While string
	Cure                      refusal.Kind
	Settings                  []string
	Limit                     int
	Fields, Error             json.RawMessage

	request  jsonx.Value
	recorded bool
}

func (s sample) heldOut() bool { return sha256.Sum256([]byte(s.Source))[0]%3 == 0 }

func readFile(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(data))
}

func readSamples(t testing.TB, name string) []sample {
	t.Helper()
	var samples []sample
	for line := range strings.Lines(readFile(t, name)) {
		var s sample
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
	return samples
}

func request(t testing.TB, format string) jsonx.Value {
	return jsonx.Value(readFile(t, "requests.json")).Get(format)
}

func reported(t testing.TB) []sample {
	samples := readSamples(t, "reports.jsonl")
	for i, s := range samples {
		samples[i].request = jsonx.Merge(request(t, s.Format), jsonx.Value(s.Fields))
	}
	return samples
}

func recorded(t testing.TB) []sample {
	samples := readSamples(t, "recorded.jsonl")
	for format := range models {
		for _, e := range slices.Concat(traffic.Load(t, format)...) {
			if i := slices.IndexFunc(samples, func(s sample) bool { return s.Source == e.Name && s.Format == format }); i >= 0 {
				samples[i].request, samples[i].Error, samples[i].recorded = jsonx.Value(e.Request), e.Response, true
			}
		}
	}
	return samples
}

// refuses reports whether the provider would refuse body for the sample's cause.
func (s sample) refuses(body jsonx.Value) bool {
	has := func(text string) bool { return strings.Contains(string(body), text) }
	get := func(path string) jsonx.Value { return body.Get(strings.Split(path, ".")...) }
	if s.While != "" {
		return has(s.While)
	}
	switch s.Cure {
	case refusal.DropSetting, refusal.RenameSetting:
		return !slices.ContainsFunc(s.Settings, func(path string) bool { return get(path) == "" })
	case refusal.LowerLimit:
		return get(s.Settings[0]).Int() > s.Limit
	case refusal.DropThinking:
		return has(signature)
	case refusal.ReplaceMedia:
		return has(image)
	case refusal.RelaxTool:
		return has(`"strict":true`)
	case refusal.DropMarkers:
		if strings.Contains(string(s.Error), ".scope") {
			return has(`"scope"`)
		}
		return strings.Count(string(body), `"cache_control"`)+strings.Count(string(body), `"cachePoint"`) > s.Limit
	}
	return true
}

var blockPath = regexp.MustCompile(`messages\.\d+\.content\.\d+`)

// answer returns the error with which the provider refuses body. An error that
// points into the reporter's conversation is made to point into this one.
func (s sample) answer(t testing.TB, body jsonx.Value) *wire.ProviderError {
	t.Helper()
	text := string(s.Error)
	cause := map[refusal.Kind]string{refusal.DropThinking: signature, refusal.ReplaceMedia: image}[s.Cure]
	for i, message := range body.Get("messages").Items() {
		for j, block := range message.Get("content").Items() {
			if !s.recorded && cause != "" && strings.Contains(string(block), cause) {
				text = blockPath.ReplaceAllString(text, fmt.Sprintf("messages.%d.content.%d", i, j))
			}
		}
	}
	_, err := models[s.Format].Format.Decode([]byte(text))
	var e *wire.ProviderError
	if !errors.As(err, &e) {
		t.Fatalf("%s: the error decodes as %v", s.Source, err)
	}
	return e
}

// wrong reports whether a is anything but the sample's cure.
func (s sample) wrong(a refusal.Adjustment) bool {
	return a.Kind != s.Cure || a.To != s.To || s.Settings != nil && !slices.Contains(s.Settings, a.Setting) ||
		a.Kind == refusal.Window && a.Limit != s.Limit
}

// An outcome is what became of a sample.
type outcome string

const (
	cured    outcome = "cured"
	avoided  outcome = "never refused"
	missed   outcome = "missed"
	passedOn outcome = "rightly passed on"
	wrong    outcome = "wrongly adjusted"
)

// uncured lists the curable samples that are known to reach the host, and why they do.
var uncured = map[string]string{
	"free-claude-code/issues/542":         "a setting of an unknown name may be about privacy",
	"quotio/issues/287":                   "the message names no setting",
	"agentscope-java/issues/2700":         "the error is about a link, and the test's image is none",
	"llama-cpp-python/issues/416":         "a window of 512 tokens has no room to ask for a summary",
	"uploaded_file-document-bedrock_nova": "the message blames the wrong block",
}

// grade runs try on each sample of both sources, and logs how many had each outcome.
func grade(t *testing.T, try func(*testing.T, sample) outcome) {
	for name, load := range map[string]func(testing.TB) []sample{"reported": reported, "recorded": recorded} {
		t.Run(name, func(t *testing.T) {
			counts := map[bool]map[outcome]int{false: {}, true: {}}
			for _, s := range load(t) {
				got := try(t, s)
				if got == missed && s.Cure == "" {
					got = passedOn
				}
				counts[s.heldOut()][got]++
				isKnown := slices.ContainsFunc(slices.Collect(maps.Keys(uncured)), func(part string) bool { return strings.Contains(s.Source, part) })
				if got == wrong || got == missed && !isKnown {
					t.Errorf("%s: %s: %s", s.Source, got, s.Error)
				}
			}
			t.Logf("built on: %v; held out: %v", counts[false], counts[true])
		})
	}
}

func TestRealRefusalsAreCuredByAnEdit(t *testing.T) {
	grade(t, func(t *testing.T, s sample) outcome {
		if !s.refuses(s.request) {
			t.Fatalf("%s: the mock accepts the request", s.Source)
		}
		a, ok := refusal.Read(s.answer(t, s.request), s.request)
		body := a.Apply(s.request)
		switch {
		case !ok:
			return missed
		case s.wrong(a) || !json.Valid([]byte(body)) || a.Apply(body) != body:
			return wrong
		case a.Kind != refusal.Window && s.refuses(body):
			return missed
		}
		return cured
	})
}

// TestRealRefusalsAreCuredByTheLoop imports each refused request, and runs the
// documented loop on it for two turns. The second must not be refused.
func TestRealRefusalsAreCuredByTheLoop(t *testing.T) {
	grade(t, func(t *testing.T, s sample) outcome {
		model := models[s.Format]
		model.Window = 0
		conversation, err := model.Import([]byte(s.request))
		if err != nil {
			t.Fatalf("%s: %v", s.Source, err)
		}
		c, in, err := prompt.Import(model, conversation)
		if err != nil {
			t.Fatalf("%s: %v", s.Source, err)
		}
		if s.Cure == refusal.Window {
			in.History = append(chatter(s.Limit*3/2), history.UserText("Go."))
		}
		refusals := 0
		send := func(_ context.Context, req *prompt.Request) (wire.Reply, error) {
			body := jsonx.Value(req.Body)
			if s.Cure == refusal.Window && len(body)/4 > s.Limit || s.Cure != refusal.Window && s.refuses(body) {
				refusals++
				return wire.Reply{}, s.answer(t, body)
			}
			return req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("Yes.")), Stop: wire.StopEnd}), nil
		}
		req, err := turn(c, &in, send)
		learned := slices.ContainsFunc(req.Report().Notices, func(n wire.Notice) bool { return n.Code == wire.Adjusted })
		switch {
		case err != nil && learned && s.Cure != refusal.Window:
			return wrong
		case err != nil:
			return missed
		case refusals == 0:
			return avoided
		}
		refusals = 0
		next := prompt.Input{System: in.System, Tools: in.Tools, History: append(in.History, history.UserText("More."))}
		if _, err := turn(c, &next, send); err != nil || refusals > 0 {
			return missed
		}
		return cured
	})
}

// chatter returns a conversation of about so many tokens.
func chatter(tokens int) (messages []history.Message) {
	const exchanges = 20
	text := strings.Repeat("the cat sat down ", tokens/exchanges/4)
	for range exchanges {
		messages = append(messages, history.UserText(text), history.Assistant(history.Text("So it did.")))
	}
	return messages
}

// turn is the documented loop. It returns the last request, and appends any reply to in.
func turn(c *prompt.Compiler, in *prompt.Input, send func(context.Context, *prompt.Request) (wire.Reply, error)) (*prompt.Request, error) {
	policy := fold.Policy{Budget: math.MaxInt32} // so that only a learned window makes it fold
	for {
		in.History, _ = policy.Apply(context.Background(), c, *in, send) // the history is good whatever the error
		req, err := c.Compile(*in)
		if err != nil {
			return nil, err
		}
		reply, err := send(context.Background(), req)
		if in.Learn(req, err) {
			continue
		}
		if err == nil {
			in.History = append(in.History, reply.Message)
		}
		return req, err
	}
}
