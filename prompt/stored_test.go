package prompt_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// pinToVersion1 is the option of a host that wants the bytes of the first release.
var pinToVersion1 = prompt.RenderVersion(1)

// A saved conversation is what a host of an earlier release stored, and the body
// that the release compiled it to. The files are never rewritten.
type saved struct {
	name string

	// Constructor names the function that was called with Model. Files without
	// one name the Format and the Server.
	Constructor, Format, Server, Model string

	Options savedOptions
	Agent   string
	History []history.Message
	savedRequest
	// Turns holds the earlier requests, where they were saved too.
	Turns []savedTurn
}

type savedOptions struct {
	Effort         string
	MaxResultBytes int
	ResultAdvice   string
	Tags           []escape.Tag
	CarryReplies   bool
}

// A savedRequest is the input of one compile, apart from the history, and its body.
type savedRequest struct {
	System  []system.Section
	Tools   []history.Tool
	Context []inject.Result
	Closing escape.Text
	Running []string
	Body    json.RawMessage
}

// A savedTurn is the request for History[:Seen], and the provider's response,
// which the release stored as History[Seen].
type savedTurn struct {
	Seen int
	savedRequest
	Response string
}

var constructors = map[string]func(id string) wire.Model{
	"anthropic.Model":   anthropic.Model,
	"bedrock.Model":     bedrock.Model,
	"gemini.Model":      gemini.Model,
	"openai.Responses":  openai.Responses,
	"openai.Chat":       openai.Chat,
	"openai.DeepSeek":   openai.DeepSeek,
	"openai.LlamaCpp":   openai.LlamaCpp,
	"openai.Mistral":    openai.Mistral,
	"openai.OpenRouter": openai.OpenRouter,
	"openai.VLLM":       openai.VLLM,
}

var constructorOfFormat = map[string]string{
	"anthropic":        "anthropic.Model",
	"bedrock":          "bedrock.Model",
	"gemini":           "gemini.Model",
	"openai-responses": "openai.Responses",
	"openai-chat":      "openai.Chat",
}

func loadSaved(t *testing.T) []saved {
	t.Helper()
	var all []saved
	formats := map[string]bool{}
	for _, path := range must(filepath.Glob("testdata/stored/v1/*.json")) {
		s := saved{name: strings.TrimSuffix(filepath.Base(path), ".json")}
		decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(path))))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&s); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if s.Constructor == "" {
			s.Constructor = constructorOfFormat[s.Format]
		}
		all = append(all, s)
		formats[s.Format] = true
	}
	if len(formats) != len(constructorOfFormat) {
		t.Fatalf("there are saved conversations for %v, want all five formats", formats)
	}
	return all
}

// compile compiles msgs for the model as today's table has it. The receipts
// hold the traits of their day.
func (s saved) compile(t *testing.T, r savedRequest, msgs []history.Message, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	opts = append(opts, prompt.Effort(s.Options.Effort), prompt.Tags(s.Options.Tags...))
	if s.Options.MaxResultBytes > 0 {
		opts = append(opts, prompt.MaxResultBytes(s.Options.MaxResultBytes, escape.Trust(s.Options.ResultAdvice)))
	}
	if s.Options.CarryReplies {
		opts = append(opts, prompt.CarryReplies())
	}
	c := must(prompt.New(constructors[s.Constructor](s.Model), opts...))
	req, err := c.Compile(prompt.Input{
		Agent: s.Agent, System: r.System, Tools: r.Tools, Context: r.Context, Closing: r.Closing, Running: r.Running, History: msgs,
	})
	if err != nil {
		t.Fatal(err)
	}
	return req
}

// body returns the body as it was sent, since a file may hold it indented.
func (r savedRequest) body() string {
	var compact bytes.Buffer
	if err := json.Compact(&compact, r.Body); err != nil {
		panic(err)
	}
	return compact.String()
}

func diffJSON(then, now string) string {
	return cmp.Diff(strings.SplitAfter(then, "},"), strings.SplitAfter(now, "},"))
}

var (
	cacheFields = regexp.MustCompile(`,"(cache_control|prompt_cache_breakpoint)":\{[^{}]*\}|,\{"cachePoint":\{[^{}]*\}\}` +
		`|"prompt_cache_(key|retention)":"[^"]*",|"prompt_cache_options":\{[^{}]*\},`)
	// Text needs a part of its own to carry a marker.
	lonePart = regexp.MustCompile(`"(content|output|system)":\[\{"type":"(?:input_)?text","text":("(?:[^"\\]|\\.)*")\}\]`)
)

// withoutCaching removes the cache markers and cache keys, which the model does not read.
func withoutCaching(body string) string {
	return lonePart.ReplaceAllString(cacheFields.ReplaceAllString(body, ""), `"$1":$2`)
}

func checkExtends(t *testing.T, req *prompt.Request) {
	t.Helper()
	if report := req.Report(); report.Break != nil || report.Kept == 0 {
		t.Errorf("it no longer extends its last request: %v", report)
	}
}

func TestSavedConversationsCompileToTheSameBytesWhenPinned(t *testing.T) {
	for _, s := range loadSaved(t) {
		t.Run(s.name, func(t *testing.T) {
			req := s.compile(t, s.savedRequest, s.History, pinToVersion1)
			checkExtends(t, req)
			if diff := diffJSON(s.body(), string(req.Body)); diff != "" {
				t.Errorf("it compiles differently (-then +now):\n%s", diff)
			}
		})
	}
}

func TestSavedConversationsKeepTheirPromptWithoutAPin(t *testing.T) {
	for _, s := range loadSaved(t) {
		t.Run(s.name, func(t *testing.T) {
			req := s.compile(t, s.savedRequest, s.History)
			checkExtends(t, req)
			if diff := diffJSON(withoutCaching(s.body()), withoutCaching(string(req.Body))); diff != "" {
				t.Errorf("it compiles differently, cache markers and keys aside (-then +now):\n%s", diff)
			}
		})
	}
}

// A pinned host sends and stores what the first release did, from the first turn
// on. So that release can take over any of its conversations, as in a rollback.
func TestSavedConversationsAreWrittenAgainByAPinnedHost(t *testing.T) {
	// The first release skips "keyed", which only the report reads. The checksum covers it.
	skipped := regexp.MustCompile(`,\\"keyed\\":\d+|(stet1)\.[0-9a-f]{16}`)
	turns := 0
	for _, s := range loadSaved(t) {
		for _, turn := range s.Turns {
			turns++
			t.Run(s.name, func(t *testing.T) {
				req := s.compile(t, turn.savedRequest, s.History[:turn.Seen], pinToVersion1)
				if diff := diffJSON(turn.body(), string(req.Body)); diff != "" {
					t.Errorf("the request for message %d differs (-then +now):\n%s", turn.Seen, diff)
				}
				reply, err := req.Accept([]byte(turn.Response))
				if err != nil {
					t.Fatal(err)
				}
				then, now := must(json.Marshal(s.History[turn.Seen])), must(json.Marshal(reply.Message))
				if diff := diffJSON(skipped.ReplaceAllString(string(then), "$1"), skipped.ReplaceAllString(string(now), "$1")); diff != "" {
					t.Errorf("message %d is stored differently (-then +now):\n%s", turn.Seen, diff)
				}
			})
		}
	}
	if turns == 0 {
		t.Error("no saved conversation has its earlier turns")
	}
}
