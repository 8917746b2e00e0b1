package scenarios

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// A slowChat compiles under Strict, so no request has a repair or a break.
type slowChat struct {
	*testing.T
	model wire.Model
	in    prompt.Input
	memo  prompt.Memo
}

// step appends messages, compiles, and stores the reply. It returns the request's body.
func (c *slowChat) step(reply string, msgs ...history.Message) []byte {
	c.Helper()
	c.in.History = append(c.in.History, msgs...)
	compiler := must(prompt.New(c.model, prompt.Strict()))
	req, err := compiler.Compile(c.in)
	if err != nil {
		c.Fatal(err)
	}
	warm := c.in
	warm.Memo = &c.memo
	if again := must(compiler.Compile(warm)); !bytes.Equal(again.Body, req.Body) {
		c.Errorf("a memo changes\n%s to\n%s", req.Body, again.Body)
	}
	if found := must(c.model.Format.(wire.Checker).Check(req.Body, c.model)); len(found) > 0 {
		c.Errorf("%v in %s", found, req.Body)
	}
	c.in.History = append(c.in.History, must(req.Accept([]byte(reply))).Message)
	return req.Body
}

// turns lists the blocks of a body's user turns, a result as its id and status.
func turns(body []byte) string {
	var all []string
	for _, m := range jsonx.Value(body).Get("messages").Items() {
		if m.Get("role").Str() == "assistant" {
			all = append(all, "|")
			continue
		}
		for _, block := range m.Get("content").Items() {
			all = append(all, cmp.Or(strings.TrimSuffix(block.Get("tool_use_id").Str()+":"+block.Get("status").Str(), ":"), "text"))
		}
	}
	return strings.Join(all, " ")
}

func progress(id, text string) history.Message {
	report := history.Result(id, text)
	report.Pending = true
	return history.User(report)
}

func TestClaudeKeepsARunningCallOpen(t *testing.T) {
	c := slowChat{T: t, model: anthropic.Model("claude-opus-5-6")}
	c.in.Tools = []history.Tool{{Name: "run"}, anthropic.Wait(time.Minute)}
	calls, _ := anthropicSays("tool_use", "thinking", "a", "b")
	words, _ := anthropicSays("end_turn", "thinking", "text")
	waits := `{"content":[{"type":"tool_use","id":"w","name":"wait","input":{}}],"stop_reason":"tool_use"}`

	c.step(calls, history.UserText("Run both."))
	c.in.Running = []string{"a"}
	c.step(words, history.User(history.Result("b", "Done.")))
	c.step(waits, history.UserText("Well?"), progress("a", "A third."), progress("a", "Half."))
	c.in.Running = nil
	body := c.step(words, history.User(history.Result("a", "Passed.")), history.User(history.Result("w", "Ready.")))
	if want := "text | a:running b | a:running text | w a"; turns(body) != want || bytes.Contains(body, []byte("A third")) {
		t.Errorf("got %q, want %q in %s", turns(body), want, body)
	}

	again := must(moveStrictly(c.model, c.model, string(body)))
	if turns(again.Body) != turns(body) {
		t.Errorf("an import gives %q", turns(again.Body))
	}
	other, in, err := prompt.Import(gemini.Model("gemini-3.5-flash"), must(c.model.Import(body)))
	if err != nil {
		t.Fatal(err)
	}
	moved := must(other.Compile(in))
	isPairing := func(n wire.Notice) bool { return n.Code == wire.DuplicateResult || n.Code == wire.MissingResult }
	if text := string(moved.Body); !strings.Contains(text, "Half.") || !strings.Contains(text, "Passed.") ||
		slices.ContainsFunc(moved.Report().Notices, isPairing) {
		t.Errorf("another provider gets %s with %v", text, moved.Report().Notices)
	}

	if body = c.step(words, history.User(history.Result("a", "Again."))); !strings.HasSuffix(turns(body), "| text") &&
		!strings.HasSuffix(turns(body), "| text text") {
		t.Errorf("a result for a call that has ended gives %q", turns(body))
	}
}

func TestARunningResultNeedsTheWaitTool(t *testing.T) {
	model := anthropic.Model("claude-opus-5-6")
	const body = `{"model":"m","max_tokens":9,"tools":[{"name":"run","input_schema":{"type":"object"}}],"messages":[` +
		`{"role":"user","content":"Go"},{"role":"assistant","content":[{"type":"tool_use","id":"a","name":"run","input":{}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","status":"running"}]}]}`
	if found := must(model.Format.(wire.Checker).Check([]byte(body), model)); len(found) != 1 || !strings.HasSuffix(found[0].Path, "status") {
		t.Errorf("got %v", found)
	}
	if got := turns(must(moveStrictly(model, model, body)).Body); got != "text | a" {
		t.Errorf("got %q", got)
	}
}

func TestAnAsyncCallGetsNoPlaceholder(t *testing.T) {
	const (
		call  = `{"status":"completed","output":[{"type":"function_call","call_id":"a","name":"run","arguments":"{}","async":true}]}`
		words = `{"status":"completed","output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"Soon."}]}]}`
	)
	items := func(body []byte) (all []string) {
		for _, item := range jsonx.Value(body).Get("input").Items() {
			all = append(all, cmp.Or(item.Get("role").Str(), item.Get("type").Str()+item.Get("output").Index(0).Get("text").Str()))
		}
		return all
	}
	c := slowChat{T: t, model: openai.Responses("gpt-6-astra")}
	c.in.Tools = []history.Tool{openai.Async(history.Tool{Name: "run"})}
	if body := c.step(call, history.UserText("Run.")); !jsonx.Value(body).Get("tools").Index(0).Get("async").Bool() {
		t.Errorf("got %s", body)
	}
	c.in.Running = []string{"a"}
	c.step(words, history.UserText("Well?"))
	c.in.Running = nil
	c.step(words, history.UserText("And now?"))
	body := c.step(words, history.User(history.Result("a", ":ok")))
	want := []string{"user", "function_call", "user", "assistant", "user", "assistant", "function_call_output:ok"}
	if got := items(body); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := items(must(moveStrictly(c.model, c.model, string(body))).Body); !slices.Equal(got, want) {
		t.Errorf("an import gives %q", got)
	}
}
