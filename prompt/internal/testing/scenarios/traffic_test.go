package scenarios

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/judge"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// generations holds a current and an older model of each format.
var generations = [][2]wire.Model{
	{anthropic.Model("claude-opus-5-5"), anthropic.Model("claude-sonnet-4-20250514")},
	{bedrock.Model("us.anthropic.claude-opus-5-5"), bedrock.Model("us.anthropic.claude-sonnet-4-20250514-v1:0")},
	{gemini.Model("gemini-4-pro"), gemini.Model("gemini-2.5-flash")},
	{openai.Responses("gpt-6.2"), openai.Responses("gpt-4o")},
	{openai.Chat("gpt-5.6"), openai.Chat("gpt-4o")},
}

func accepted(t *testing.T, format string) []traffic.Exchange {
	return slices.DeleteFunc(slices.Concat(traffic.Load(t, format)...), func(e traffic.Exchange) bool { return e.Status != 200 })
}

// A content is what a body holds, read without any importer.
type content struct {
	// texts are the words of the prompt, and opaque what only its issuer can read.
	texts, opaque []string
}

func contentOf(body []byte) (c content) {
	var top map[string]any
	if err := json.Unmarshal(body, &top); err != nil {
		panic(err)
	}
	for _, key := range []string{"system", "systemInstruction", "system_instruction", "instructions", "messages", "input", "contents"} {
		c.walk("content", top[key], true)
	}
	return c
}

var (
	opaqueKey = regexp.MustCompile(`(?i)^(signature|thought_?signature|encrypted_\w+|redactedContent|file_id)$`)
	// spoken matches the types of block that every format can spell.
	spoken = regexp.MustCompile(`^(|text|input_text|output_text|message|tool_result|function_call_output)$`)
)

func (c *content) walk(key string, v any, visible bool) {
	switch v := v.(type) {
	case string:
		if opaqueKey.MatchString(key) && len(v) > 8 && !strings.Contains(v, "skip_thought") {
			c.opaque = append(c.opaque, v)
		} else if visible && strings.TrimSpace(v) != "" {
			c.texts = append(c.texts, strings.TrimSpace(v))
		}
	case []any:
		for _, item := range v {
			c.walk(key, item, visible)
		}
	case map[string]any:
		kind, _ := v["type"].(string)
		if data, ok := v["data"].(string); ok && (kind == "redacted_thinking" || kind == "reasoning.encrypted") {
			c.opaque = append(c.opaque, data)
		}
		visible = visible && spoken.MatchString(kind) && v["thought"] != true
		for key, member := range v {
			c.walk(key, member, visible && slices.Contains([]string{"content", "text", "parts", "output", "toolResult"}, key))
		}
	}
}

// allText returns every string of a body, decoded.
func allText(body []byte) string {
	var all strings.Builder
	for decoder := json.NewDecoder(bytes.NewReader(body)); ; {
		token, err := decoder.Token()
		if err != nil {
			return all.String()
		}
		if s, ok := token.(string); ok {
			all.WriteString(s + "\n")
		}
	}
}

// atomsOf reads a body of any origin, which the judge's own rules need not fit.
func atomsOf(format string, body []byte, kind string) []judge.Atom {
	read, _ := judge.Provider{Format: format, ID: regexp.MustCompile("")}.Judge(body)
	return slices.DeleteFunc(read.Atoms, func(a judge.Atom) bool { return a.Kind != kind })
}

func noticed(report prompt.Report, place string, codes ...wire.Code) bool {
	return slices.ContainsFunc(report.Notices, func(n wire.Notice) bool {
		return slices.Contains(codes, n.Code) && (place == "" || n.Place == place)
	})
}

func TestTrafficCompilesToEveryOtherFormat(t *testing.T) {
	for _, source := range generations {
		from := source[0].Format
		t.Run(from.Name(), func(t *testing.T) {
			t.Parallel()
			counts := map[string]int{}
			for _, e := range accepted(t, from.Name()) {
				conv, err := from.(wire.Importer).Import(e.Request)
				if err != nil {
					t.Errorf("%s: %v", e.Name, err)
					continue
				}
				counts["requests"]++
				recorded := contentOf(e.Request)
				for _, models := range generations {
					for _, model := range models {
						if model.Format.Name() == from.Name() {
							continue
						}
						if err := crosses(conv, recorded, model, counts); err != nil {
							t.Errorf("%s to %s %s: %v", e.Name, model.Format.Name(), model.ID, err)
						}
					}
				}
			}
			t.Log(counts)
		})
	}
}

func crosses(conv wire.Conversation, recorded content, model wire.Model, counts map[string]int) error {
	c, in, err := prompt.Import(model, conv)
	if err != nil {
		return err
	}
	req, err := c.Compile(in)
	if err != nil {
		return err
	}
	if found, err := model.Format.(wire.Checker).Check(req.Body, model); err != nil || len(found) > 0 {
		return fmt.Errorf("the check gives %v, %w", found, err)
	}
	counts["bodies"]++
	text, report := allText(req.Body), req.Report()
	for _, data := range recorded.opaque {
		if counts["opaque values withheld"]++; strings.Contains(text, data) {
			return fmt.Errorf("it holds another issuer's %.60q", data)
		}
	}
	for _, words := range recorded.texts {
		switch {
		case strings.Contains(text, words):
			counts["texts carried"]++
		case noticed(report, "", wire.TagEscaped, wire.ResultCut, wire.BlockDropped, wire.DuplicateResult):
			counts["texts reported"]++
		default:
			return fmt.Errorf("%.200q is lost in silence: %v", words, report.Notices)
		}
	}
	calls, results := atomsOf(model.Format.Name(), req.Body, "call"), atomsOf(model.Format.Name(), req.Body, "result")
	if len(calls) != len(results) {
		return fmt.Errorf("%d calls have %d results", len(calls), len(results))
	}
	for i, m := range conv.History {
		reported := func(codes ...wire.Code) bool { return noticed(report, fmt.Sprintf("history[%d]", i), codes...) }
		for _, b := range m.Blocks {
			for _, b := range append([]history.Block{b}, b.Content...) {
				carried := false
				switch b.Kind {
				case history.KindCall:
					carried = len(calls) > 0 && (strings.Contains(calls[0].Text, b.Name) || reported(wire.Renamed)) &&
						(hasArgs(calls[0].Text, b.Args) || reported(wire.ArgsRepaired))
					calls = calls[min(len(calls), 1):]
				case history.KindResult:
					carried = strings.Contains(text, strings.TrimSpace(b.Text))
				case history.KindMedia:
					carried = hasMedia(text, b.Media)
				case history.KindOpaque:
					carried = b.Text != "" && strings.Contains(text, b.Text)
				case history.KindThinking:
				default:
					continue
				}
				switch {
				case carried:
					counts[string(b.Kind)+" carried"]++
				case b.Kind != history.KindCall && reported(wire.MediaReplaced, wire.BlockDropped, wire.ThinkingDropped, wire.TagEscaped, wire.ResultCut, wire.DuplicateResult):
					counts[string(b.Kind)+" reported"]++
				default:
					return fmt.Errorf("the %s block %q of message %d is lost in silence: %v", b.Kind, b.Name, i, report.Notices)
				}
			}
		}
	}
	return nil
}

func hasMedia(text string, m *history.Media) bool {
	if source := m.Data + m.URL; source == "" || strings.Contains(text, source) {
		return source != ""
	}
	document, _ := base64.StdEncoding.DecodeString(m.Data)
	return len(document) > 0 && strings.HasPrefix(m.Type, "text/") && strings.Contains(text, string(document))
}

// hasArgs reports whether a call holds the arguments, as an object or as a string.
func hasArgs(call, args string) bool {
	if args == "" || strings.Contains(call, args) {
		return true
	}
	compact, err := json.Marshal(json.RawMessage(args))
	return err == nil && (strings.Contains(call, string(compact)) || strings.Contains(allText([]byte(call)), args))
}

// Recorded thinking is taken to be valid where it stands, on a model made to bind it.
func TestRecordedThinkingLastsWhileItsPrefixDoes(t *testing.T) {
	inPath := regexp.MustCompile(`/model/(.+)/converse`)
	for _, source := range []wire.Model{generations[0][0], generations[1][0], generations[3][0]} {
		format, requests, blocks, edits := source.Format, 0, 0, 0
		for _, e := range accepted(t, format.Name()) {
			signed := slices.DeleteFunc(atomsOf(format.Name(), e.Request, "thinking"), func(a judge.Atom) bool { return a.ID == "" })
			if len(signed) == 0 {
				continue
			}
			conv := must(format.(wire.Importer).Import(e.Request))
			if match := inPath.FindStringSubmatch(e.Path); match != nil {
				conv.Model = must(url.PathUnescape(match[1]))
			}
			model := format.(wire.Catalog).Model(conv.Model)
			model.Traits.BindsThinking = true
			c, in, err := prompt.Import(model, conv)
			if err != nil {
				t.Fatal(e.Name, err)
			}
			// keeps checks that just the thinking of the first n messages is sent.
			keeps := func(n int, msgs []history.Message) {
				edited := in
				edited.History = msgs
				req := must(c.Compile(edited))
				want := slices.DeleteFunc(slices.Clone(signed), func(a judge.Atom) bool {
					return !slices.ContainsFunc(in.History[:n], func(m history.Message) bool {
						return slices.ContainsFunc(m.Blocks, func(b history.Block) bool { return strings.Contains(b.Raw, `"`+a.ID+`"`) })
					})
				})
				got := slices.DeleteFunc(atomsOf(format.Name(), req.Body, "thinking"), func(a judge.Atom) bool { return a.ID == "" })
				if n == len(in.History) {
					want = signed
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s: with %d of %d messages unchanged, %d thinking blocks are sent, want %d: %v", e.Name, n, len(in.History), len(got), len(want), req.Report().Notices)
				}
			}
			requests, blocks = requests+1, blocks+len(signed)
			keeps(len(in.History), in.History)
			for i, m := range in.History {
				if m.Role == history.RoleUser {
					msgs := slices.Clone(in.History)
					msgs[i].Blocks = append(slices.Clone(m.Blocks), history.Text("An edit."))
					keeps(i, msgs)
					edits++
				}
			}
		}
		t.Logf("%s: %d requests keep their %d thinking blocks; %d edits each drop just what follows", format.Name(), requests, blocks, edits)
	}
}
