package prompt_test

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// stored returns msgs after a trip through storage.
func stored(msgs []history.Message) (out []history.Message) {
	if err := json.Unmarshal(must(json.Marshal(msgs)), &out); err != nil {
		panic(err)
	}
	return out
}

func blockTexts(blocks []wire.Block) (texts []string) {
	for _, b := range blocks {
		texts = append(texts, b.Text)
	}
	return texts
}

// A host holds one conversation in a test.
type host struct {
	prompt.Input
	t   *testing.T
	c   *prompt.Compiler
	req *prompt.Request
}

const (
	binding = "claude-opus-5-5"   // binds thinking, and takes system messages and tool changes
	older   = "claude-sonnet-4-5" // does none of these
)

func newHost(t *testing.T, model string, opts ...prompt.Option) *host {
	return &host{t: t, c: must(prompt.New(anthropic.Model(model), opts...)), Input: prompt.Input{
		System: []system.Section{{Name: "rules", Text: escape.Const("Rules.")}}, Tools: []history.Tool{{Name: "run"}},
	}}
}

func (h *host) add(msgs ...history.Message) *host {
	h.History = append(h.History, msgs...)
	return h
}

func (h *host) say(text string) *host { return h.add(history.UserText(text)) }

// inject makes these the whole answer of the only source.
func (h *host) inject(injections ...inject.Injection) *host {
	h.Context = []inject.Result{{Source: "m", Injections: injections}}
	return h
}

func (h *host) compile() *host {
	h.t.Helper()
	req, err := h.c.Compile(h.Input)
	if err != nil {
		h.t.Fatal(err)
	}
	h.req = req
	return h
}

// answer stores a reply to the last request.
func (h *host) answer(blocks ...history.Block) *host {
	if len(blocks) == 0 {
		blocks = append(blocks, history.Text("ok"))
	}
	h.History, h.Rebase = stored(append(h.History, h.req.AcceptReply(wire.Reply{Message: history.Assistant(blocks...)}).Message)), false
	return h
}

func (h *host) turn(blocks ...history.Block) *host {
	h.t.Helper()
	return h.compile().answer(blocks...)
}

func thought(text string) history.Block {
	return history.Block{Kind: history.KindThinking, Text: text, Raw: `{"type":"thinking","thinking":null,"signature":"sig"}`}
}

func call(id string) history.Block     { return history.Call(id, "run", "{}") }
func result(id string) history.Message { return history.User(history.Result(id, "done")) }

// shows compiles, and compares the messages with an outline. Messages are parted
// by " / " and blocks by ", ". A frame is its last line in brackets.
func (h *host) shows(want string) *host {
	h.t.Helper()
	var messages []string
	for _, m := range h.compile().req.Messages() {
		var blocks []string
		for _, b := range m.Blocks {
			text := b.Text
			if lines := strings.Split(text, "\n"); b.Kind == history.KindFrame && len(lines) > 2 {
				text = "[" + lines[len(lines)-2] + "]"
			} else if b.Kind == history.KindResult && b.Source == "stet" {
				text = "stand-in " + b.ID
			} else if b.Kind != history.KindText && b.Kind != history.KindFrame {
				text = string(b.Kind) + " " + cmp.Or(b.ID, b.Name, b.Text)
			}
			blocks = append(blocks, strings.TrimSpace(text))
		}
		messages = append(messages, map[history.Role]string{"assistant": "A: ", "system": "S: "}[m.Role]+strings.Join(blocks, ", "))
	}
	if got := strings.Join(messages, " / "); got != want {
		h.t.Fatalf("\n got %s\nwant %s\n%v", got, want, h.req.Report())
	}
	return h
}

// breaks checks the last request's break. The empty cause is none.
func (h *host) breaks(cause prompt.Cause, source string) *host {
	h.t.Helper()
	if got := cmp.Or(h.req.Report().Break, &prompt.Break{}); got.Cause != cause || got.Source != source {
		h.t.Fatalf("got %v, want a break of cause %q from %q", h.req.Report(), cause, source)
	}
	return h
}

func (h *host) extends() *host {
	h.t.Helper()
	return h.breaks("", "")
}

func (h *host) reports(level wire.Level, code wire.Code) *host {
	h.t.Helper()
	if !slices.ContainsFunc(h.req.Report().Notices, func(n wire.Notice) bool { return n.Level == level && n.Code == code }) {
		h.t.Fatalf("no %s %s in %v", level, code, h.req.Report().Notices)
	}
	return h
}

func (h *host) systemIs(want string) *host {
	h.t.Helper()
	if got := strings.Join(blockTexts(h.req.System()), ""); got != want {
		h.t.Fatalf("the system prompt is %q, want %q", got, want)
	}
	return h
}
