package refusal_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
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

// A score counts samples by what became of them.
type score struct{ all, curable, cured, wrong int }

func (s score) String() string {
	return fmt.Sprintf("%d refusals, %d curable, %d cured, %d wrong", s.all, s.curable, s.cured, s.wrong)
}

// uncured lists the curable samples that are known to reach the host.
var uncured = map[string]string{
	"https://github.com/Alishahryar1/free-claude-code/issues/542":  "a setting of an unknown name may be about privacy",
	"https://github.com/nguyenphutrong/quotio/issues/287":          "the message names no setting",
	"https://github.com/agentscope-ai/agentscope-java/issues/2700": "the error is about a link, and the test's image is none",
	"pydantic/pydantic-ai:tests/models/cassettes/test_multimodal_tool_returns/test_multimodal_tool_return_matrix[direct-uploaded_file-document-bedrock_nova].yaml#1": "the message blames the wrong block",
}

// grade runs try on each sample of both sources, and logs the scores.
func grade(t *testing.T, try func(*testing.T, sample) (cured, wrong bool)) {
	for name, load := range map[string]func(testing.TB) []sample{"reported": reported, "recorded": recorded} {
		t.Run(name, func(t *testing.T) {
			scores := map[bool]*score{false: {}, true: {}}
			for _, s := range load(t) {
				total := scores[s.heldOut()]
				total.all++
				if s.Cure != "" {
					total.curable++
				}
				switch cured, wrong := try(t, s); {
				case wrong:
					total.wrong++
					t.Errorf("%s: wrong adjustment for %s", s.Source, s.Error)
				case cured:
					total.cured++
				case s.Cure != "" && uncured[s.Source] == "":
					t.Errorf("%s: no cure for %s", s.Source, s.Error)
				}
			}
			t.Logf("built on: %v; held out: %v", scores[false], scores[true])
		})
	}
}

func TestRealRefusalsAreCuredByAnEdit(t *testing.T) {
	grade(t, func(t *testing.T, s sample) (cured, wrong bool) {
		if !s.refuses(s.request) {
			t.Fatalf("%s: the mock accepts the request", s.Source)
		}
		a, ok := refusal.Read(s.answer(t, s.request), s.request)
		if !ok {
			return false, false
		}
		body := a.Apply(s.request)
		if !json.Valid([]byte(body)) || a.Apply(body) != body {
			t.Errorf("%s: %v gives invalid JSON, or does more the second time: %s", s.Source, a, body)
		}
		return a.Kind == refusal.Window || !s.refuses(body), s.wrong(a)
	})
}
