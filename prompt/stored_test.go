package prompt_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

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
	// Documents is what the release gave for the history.
	Documents map[int]inject.Document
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
	Now     time.Time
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
	"anthropic.Vertex":  anthropic.Vertex,
	"openai.Kimi":       openai.Kimi,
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
	for _, path := range must(filepath.Glob("testdata/stored/v*/*.json")) {
		s := saved{name: filepath.Base(filepath.Dir(path)) + "/" + strings.TrimSuffix(filepath.Base(path), ".json")}
		decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(path))))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&s); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		if s.Constructor == "" {
			s.Constructor = constructorOfFormat[s.Format]
		}
		all = append(all, s)
	}
	if len(all) == 0 {
		t.Fatal("there are no saved conversations")
	}
	return all
}

// compiler returns a compiler for the model as today's table has it.
func (s saved) compiler(opts ...prompt.Option) *prompt.Compiler {
	opts = append(opts, prompt.Effort(s.Options.Effort), prompt.Tags(s.Options.Tags...))
	if s.Options.MaxResultBytes > 0 {
		opts = append(opts, prompt.MaxResultBytes(s.Options.MaxResultBytes, escape.Trust(s.Options.ResultAdvice)))
	}
	if s.Options.CarryReplies {
		opts = append(opts, prompt.CarryReplies())
	}
	return must(prompt.New(constructors[s.Constructor](s.Model), opts...))
}

func (s saved) input() prompt.Input {
	return prompt.Input{
		Agent: s.Agent, System: s.System, Tools: s.Tools, Context: s.Context, Closing: s.Closing, Running: s.Running, Now: s.Now,
		History: s.History,
	}
}

func eachSaved(t *testing.T, test func(*testing.T, saved)) {
	for _, s := range loadSaved(t) {
		t.Run(s.name, func(t *testing.T) { test(t, s) })
	}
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

// cachedPart returns the tools, the system prompt, and the messages before the last reply.
func cachedPart(body []byte) []string {
	members := maps.Collect(jsonx.Value(withoutCaching(jsonx.Compact(jsonx.Value(body)))).Members())
	parts := []string{string(members["tools"] + members["toolConfig"]), string(members["system"] + members["systemInstruction"])}
	cached := len(parts)
	for _, m := range (members["messages"] + members["input"] + members["contents"]).Items() {
		if role := m.Get("role").Str(); role == "assistant" || role == "model" || m.Get("type").Str() == "function_call" {
			cached = len(parts)
		}
		parts = append(parts, string(m))
	}
	return parts[:cached]
}

// wordsOf returns all the strings of a JSON value.
func wordsOf(body []byte) string {
	var all strings.Builder
	jsonx.MapStrings(jsonx.Value(body), func(s string) string {
		all.WriteString(s + "\n")
		return s
	})
	return all.String()
}

func TestSavedConversationsGoOnAfterOneBreakAtMost(t *testing.T) {
	eachSaved(t, func(t *testing.T, s saved) {
		c, in := s.compiler(), s.input()
		req := must(c.Compile(in))
		switch report := req.Report(); {
		case report.Break == nil:
			if diff := cmp.Diff(cachedPart(s.Body), cachedPart(req.Body)); diff != "" || report.Kept == 0 {
				t.Errorf("no break is declared, and %d tokens are kept (-then +now):\n%s", report.Kept, diff)
			}
		case report.Break.Cause != prompt.CauseUpgrade:
			t.Errorf("the break is not put down to the upgrade: %v", report)
		default:
			if _, err := s.compiler(prompt.Strict()).Compile(in); err != nil {
				t.Error(err)
			}
		}
		if found := must(c.Model().Format.(wire.Checker).Check(req.Body, c.Model())); len(found) > 0 {
			t.Errorf("the provider would refuse it: %v", found)
		}

		// A per-request injection costs the thinking of its tool loop when the loop ends, in any release.
		reply := req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("ok"))})
		in.History = append(in.History, reply.Message, history.UserText("Go on."))
		if report := must(c.Compile(in)).Report(); report.Break != nil && report.Break.Cause != prompt.CauseThinking {
			t.Errorf("the next request breaks the cache: %v", report)
		}
	})
}

func TestSavedConversationsLoseNothing(t *testing.T) {
	injection := regexp.MustCompile(`(?s)<injected_context .*?</injected_context>`)
	eachSaved(t, func(t *testing.T, s saved) {
		if diff := cmp.Diff(s.History, stored(s.History)); diff != "" {
			t.Errorf("storing the history again changes it:\n%s", diff)
		}
		if diff := cmp.Diff(s.Documents, must(prompt.Documents(s.History, s.Agent)), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("documents (-then +now):\n%s", diff)
		}
		then, now := wordsOf(s.Body), wordsOf(must(s.compiler().Compile(s.input())).Body)
		said := injection.FindAllString(then, -1)
		for _, m := range s.History {
			for _, b := range m.Blocks {
				if b.Kind == history.KindText || b.Kind == history.KindResult {
					said = append(said, strings.TrimSpace(b.Text))
				}
			}
		}
		for _, text := range said {
			if strings.Contains(then, text) && !strings.Contains(now, text) {
				t.Errorf("the model is no longer told %q", text)
			}
		}
	})
}

func TestSavedConversationsReplay(t *testing.T) {
	// These replies follow an edit or are another model's, so no release could replay them.
	edited := map[string][]int{
		"v1/bedrock-1": {2, 6}, "v1/openai-chat-4": {5}, "v1/openai-responses-1": {20, 22}, "v1/openai-responses-2": {4, 9, 11},
	}
	eachSaved(t, func(t *testing.T, s saved) {
		c := s.compiler()
		for i, m := range s.History {
			if m.Role != history.RoleAssistant || m.Receipt == "" {
				continue
			}
			req, err := c.Replay(s.History, i)
			isErased := strings.Contains(m.Receipt, `"erased":true`)
			if errors.Is(err, prompt.ErrUnverified) && (isErased || slices.Contains(edited[s.name], i)) {
				continue
			}
			if err != nil || hasCode(req, wire.Reworded) == strings.HasPrefix(m.Receipt, fmt.Sprintf("stet%d.", receipt.Edition)) {
				t.Errorf("reply %d: want its request, with a notice if an earlier release made it; got the error %v", i, err)
			}
		}
	})
}

// The first release did not record which frames in an injection are the host's own.
func TestSavedFramesOutlastANewTag(t *testing.T) {
	frames := 0
	eachSaved(t, func(t *testing.T, s saved) {
		before := wordsOf(must(s.compiler().Compile(s.input())).Body)
		after := wordsOf(must(s.compiler(prompt.Tags("late_tag")).Compile(s.input())).Body)
		for _, tag := range append(s.Options.Tags, escape.PlanState, escape.Space) {
			end := "</" + string(tag) + ">"
			frames += strings.Count(before, end)
			if strings.Count(after, end) != strings.Count(before, end) {
				t.Errorf("there were %d frames of %s, and now there are %d", strings.Count(before, end), tag, strings.Count(after, end))
			}
		}
	})
	if frames == 0 {
		t.Error("no saved conversation has such a frame")
	}
}
