package prompt_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func TestBadInputNamesThePlaceAndTheRemedy(t *testing.T) {
	huge := strings.Repeat("x", 65<<20)
	for name, c := range map[string]struct {
		spoil func(h *host.Host)
		place string
		kind  error
	}{
		"cut receipt":      {func(h *host.Host) { h.History[1].Receipt = h.History[1].Receipt[:50] }, "history[1]", prompt.ErrDamaged},
		"newer receipt":    {func(h *host.Host) { h.History[1].Receipt = "stet99.x" }, "history[1]", history.ErrNewer},
		"role":             {func(h *host.Host) { h.History[2].Role = "tool" }, "history[2]", prompt.ErrInvalid},
		"kind":             {func(h *host.Host) { h.History[0].Blocks[0].Kind = "" }, "history[0]", prompt.ErrInvalid},
		"media":            {func(h *host.Host) { h.History[0].Blocks[0].Kind = history.KindMedia }, "history[0]", prompt.ErrInvalid},
		"raw":              {func(h *host.Host) { h.History[1].Blocks[0].Raw = "{" }, "history[1]", prompt.ErrInvalid},
		"fold with blocks": {func(h *host.Host) { h.History[2].Fold = new(history.Fold) }, "history[2]", prompt.ErrInvalid},
		"schema":           {func(h *host.Host) { h.Tools[0].Schema = `{"type":` }, `tool "run"`, prompt.ErrInvalid},
		"deep schema":      {func(h *host.Host) { h.Tools[0].Schema = strings.Repeat("[", 1e6) }, `tool "run"`, prompt.ErrInvalid},
		"nameless tool":    {func(h *host.Host) { h.Tools[0].Name = "" }, "tools", prompt.ErrInvalid},
		"position":         {func(h *host.Host) { h.Inject(inject.Injection{Position: 7, Text: "x"}) }, `source "m"`, prompt.ErrInvalid},
		"repeated source":  {func(h *host.Host) { h.Context = []inject.Result{{Source: "m"}, {Source: "m"}} }, "context[1]", prompt.ErrInvalid},
		"repeated section": {func(h *host.Host) { h.System = append(h.System, h.System[0]) }, "system[1]", prompt.ErrInvalid},
		"large injection":  {func(h *host.Host) { h.Inject(state(huge)) }, "input", prompt.ErrTooLarge},
		"large body":       {func(h *host.Host) { h.Say(huge[:33<<20]) }, "history", prompt.ErrTooLarge},
		"large history": {func(h *host.Host) {
			for range 16 {
				h.History[0].Blocks = append(h.History[0].Blocks, history.Text(huge))
			}
		}, "history[0]", prompt.ErrTooLarge},
		"result in itself": {func(h *host.Host) {
			blocks := []history.Block{history.Result("a", "")}
			blocks[0].Content = blocks
			h.Add(history.User(blocks...))
		}, "history[3]", prompt.ErrInvalid},
	} {
		h := newHost(t, older).Say("1").Turn().Say("2")
		c.spoil(h)
		for _, h.Memo = range []*prompt.Memo{nil, new(prompt.Memo)} {
			var got *prompt.InputError
			if _, err := h.Compiler().Compile(h.Input); !errors.As(err, &got) || !errors.Is(err, c.kind) || got.Place != c.place || got.Remedy == "" {
				t.Errorf("%s: got %v, want %v at %s", name, err, c.kind, c.place)
			}
		}
	}
}

func TestBadOptions(t *testing.T) {
	for name, opt := range map[string]prompt.Option{
		"MaxTokens": prompt.MaxTokens(-1), "ThinkingBudget": prompt.ThinkingBudget(-1), "ToolChoice": prompt.ToolChoice(wire.ToolsNone, "run"),
		"Extra": prompt.Extra(`{"messages":[]}`), "MaxResultBytes": prompt.MaxResultBytes(10, escape.Text{}), "Tags": prompt.Tags("a b"),
	} {
		if _, err := prompt.New(anthropic.Model(older), opt); !errors.Is(err, prompt.ErrInvalid) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	conv := wire.Conversation{Format: "anthropic", Params: wire.Params{MaxTokens: 9, Extra: `{"max_tokens":9}`}}
	if _, _, err := prompt.Import(anthropic.Model(older), conv, prompt.MaxTokens(5)); !errors.Is(err, prompt.ErrInvalid) {
		t.Errorf("an option that an imported body overrules gives %v", err)
	}
	if _, err := prompt.New(wire.Model{}); !errors.Is(err, prompt.ErrInvalid) {
		t.Errorf("a zero model gives %v", err)
	}
}

func TestStrictRefusesOnlyWhatIsNew(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(state("\xff")).Turn(call("a")).Say("2")
	strict := h.Compiler(prompt.Strict())
	var refusal *prompt.StrictError
	if _, err := strict.Compile(h.Input); !errors.As(err, &refusal) || !strings.Contains(err.Error(), "missing_result at history[1]") {
		t.Fatalf("a repair gives %v", err)
	}
	if _, err := strict.Compile(h.Turn().Say("3").Input); err != nil {
		t.Fatalf("a repair that was already sent gives %v", err)
	}
	h.System = nil
	if _, err := strict.Compile(h.Input); !errors.As(err, &refusal) || refusal.Request.Report().Break == nil {
		t.Fatalf("a break gives %v", err)
	}
}

func TestReportPrintsAndLogs(t *testing.T) {
	h := newHost(t, older).Say("1").Turn().Say("2")
	h.System, h.Context = nil, []inject.Result{{Source: "m\x1b[2J", Err: errors.New("down\nforged")}}
	report := h.Compile().Request.Report()
	lines := strings.Split(report.String(), "\n")
	if len(lines) != 4 || !strings.HasPrefix(lines[2], "cache break (rebase) at system (section:rules)") || strings.Contains(lines[3], "\x1b") {
		t.Errorf("printed %q", lines)
	}
	var log bytes.Buffer
	slog.New(slog.NewTextHandler(&log, nil)).Info("compiled", "report", report)
	if got := log.String(); !strings.Contains(got, "report.break.cause=rebase") || !strings.Contains(got, "module_failed") {
		t.Errorf("logged %s", got)
	}
}

func TestLogsOfInputsAndRequestsHoldNoPromptText(t *testing.T) {
	h := newHost(t, older).Say("1").Inject(note("", "a private note")).Turn().Say("2")
	h.System = []system.Section{{Text: escape.Const("a private rule")}}
	in, req := h.Input, h.Compile().Request
	var log bytes.Buffer
	for _, handler := range []slog.Handler{slog.NewTextHandler(&log, nil), slog.NewJSONHandler(&log, nil)} {
		slog.New(handler).Info("", "a", in, "b", &in, "c", req, "d", *req, "e", &prompt.StrictError{Request: req})
	}
	fmt.Fprintf(&log, "%v %+v", req, *req)
	// A body would be shown in base64 or as numbers, so its size gives it away.
	if got := log.String(); strings.Contains(got, "private") || len(got) > 1500 || !strings.Contains(got, "a.messages=3") {
		t.Errorf("logged %s", got)
	}
}

func TestUsageCorrectsTheEstimateAndTheWindowIsWatched(t *testing.T) {
	h := newHost(t, older).Say(strings.Repeat("word ", 40000)).Compile()
	if got := h.Request.Report().Tokens; got < 38_000 || got > 42_000 {
		t.Fatalf("estimated %d tokens", got)
	}
	h.Add(h.Request.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("ok")), Usage: wire.Usage{Input: 110_000}}).Message)
	if got := h.Say(strings.Repeat("word ", 40000)).Compile().ReportsAt(wire.Repair, wire.OverWindow).Request.Report().Tokens; got < 215_000 || got > 221_000 {
		t.Errorf("estimated %d tokens, want about twice the provider's count", got)
	}
}

func TestAccept(t *testing.T) {
	h := newHost(t, older).Say("1")
	h.Tools[0].Name = "fs.read"
	sent := h.Compile().Request.Tools()[0].Name
	reply := must(h.Request.Accept([]byte(`{"content":[{"type":"tool_use","id":"a","name":"` + sent + `","input":{}}],"usage":{"input_tokens":3,"cache_read_input_tokens":4}}`)))
	if got := reply.Message.Calls()[0].Name; sent == "fs.read" || got != "fs.read" || reply.Usage.Input != 7 {
		t.Errorf("%q came back as %q, with %+v", sent, got, reply.Usage)
	}

	const refusal = `{"type":"error","error":{"type":"overloaded_error","message":"Later."}}`
	_, whole := h.Request.Accept([]byte(refusal))
	_, streamed := h.Request.AcceptStream(strings.NewReader(refusal), nil)
	for _, err := range []error{whole, streamed} {
		var got *wire.ProviderError
		if !errors.As(err, &got) || got.Type != "overloaded_error" {
			t.Errorf("an error body gives %v", err)
		}
	}

	streaming := must(h.Compiler(prompt.Stream()).Compile(h.Input))
	if _, err := streaming.Accept([]byte("<html>502 Bad Gateway</html>")); err == nil || !strings.Contains(err.Error(), "502 Bad Gateway") {
		t.Errorf("a gateway's page gives %v", err)
	}
	if _, err := streaming.Accept([]byte("data: " + refusal + "\n\n")); !errors.As(err, new(*wire.ProviderError)) {
		t.Errorf("Accept on events gives %v", err)
	}

	reply, err := h.Request.AcceptStream(strings.NewReader(`data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":"whole"}}

data: {"type":"content_block_stop","index":0}

data: {"type":"content_block_start","ind`), nil)
	if !errors.Is(err, io.ErrUnexpectedEOF) || reply.Message.Text() != "whole" || reply.Message.Receipt == "" {
		t.Errorf("a broken stream gives %+v, %v", reply, err)
	}
}

// TestMemoSeesEveryField fails when a field is added to history but not to the memo's comparison.
func TestMemoSeesEveryField(t *testing.T) {
	if m, b := reflect.TypeFor[history.Message]().NumField(), reflect.TypeFor[history.Block]().NumField(); m != 11 || b != 12 {
		t.Errorf("messages have %d fields and blocks %d: update sameMessage, cloneBlocks and this test", m, b)
	}
}

func TestConcurrentCompilesShareInputAndMemo(t *testing.T) {
	h := newHost(t, binding).Say("1").Inject(state("A")).Turn(call("a")).Add(result("a")).Turn().Say("2")
	c, memo := h.Compiler(), new(prompt.Memo)
	var wg sync.WaitGroup
	for i := range 16 {
		in := h.Input
		in.History = in.History[:1+i%3*2]
		want := must(c.Compile(in))
		in.Memo = memo
		wg.Add(1)
		go func() {
			defer wg.Done()
			got := must(c.Compile(in))
			if !bytes.Equal(got.Body, want.Body) || !reflect.DeepEqual(got.Messages(), want.Messages()) {
				t.Errorf("got %s, want %s", got.Body, want.Body)
			}
		}()
	}
	wg.Wait()
}

// FuzzReceipt compiles a history whose receipt says anything at all, under a correct checksum.
func FuzzReceipt(f *testing.F) {
	h := newHost(new(testing.T), binding).Say("1").Inject(state("A")).Turn(thought("t"), call("a")).Add(result("a"))
	h.Tools = append(h.Tools, history.Tool{Name: "grep"})
	h.Turn().Say("2")
	for _, i := range []int{1, 3} {
		f.Add(i == 1, strings.SplitN(h.History[i].Receipt, ".", 3)[2])
	}
	f.Fuzz(func(t *testing.T, first bool, body string) {
		in := h.Input
		in.History = stored(in.History)
		in.History[map[bool]int{true: 1, false: 3}[first]].Receipt = "stet1." + digest.Of(body).Hex() + "." + body
		var refusal *prompt.InputError
		if req, err := h.Compiler().Compile(in); err != nil && !errors.As(err, &refusal) {
			t.Fatal(err)
		} else if err == nil && (!json.Valid(req.Body) || req.Report().String() == "") {
			t.Fatalf("compiled to %s", req.Body)
		}
	})
}

func TestAnUnknownModelIsReportedOnce(t *testing.T) {
	h := newHost(t, "claude-opsu-5-5").Say("1").Turn().ReportsAt(wire.Advice, wire.UnknownModel)
	if notices := h.Say("2").Compile().Request.Report().Notices; len(notices) > 0 {
		t.Errorf("the second request has %v", notices)
	}
}
