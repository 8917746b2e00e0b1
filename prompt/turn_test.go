package prompt_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/internal/testing/workload"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

func turnCompiler(t *testing.T) *prompt.Compiler {
	t.Helper()
	c, err := prompt.New(anthropic.Model("claude-opus-5-5"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestTurnFollowsFromTheHistory(t *testing.T) {
	c := turnCompiler(t)
	var (
		first, second = history.UserText("first"), history.UserText("second")
		calls         = history.Assistant(history.Call("1", "read", "{}"))
		result        = history.User(history.Result("1", "ok"))
		failure       = history.User(history.ErrorResult("1", "no"))
		answer        = history.Assistant(history.Text("answer"))
		notice        = history.User(history.Frame(escape.Const("A job has ended.")))
		othersCalls   = history.Message{Role: history.RoleAssistant, Agent: "other", Blocks: calls.Blocks}
		succeeded     = inject.Call{Name: "read", Args: "{}", Succeeded: true}
	)
	req, err := c.Compile(prompt.Input{History: []history.Message{first}})
	if err != nil {
		t.Fatal(err)
	}
	callsForFirst := req.AcceptReply(wire.Reply{Message: calls}).Message

	type msgs = []history.Message
	for name, tt := range map[string]struct {
		history  msgs
		index    int
		userText string
		past     inject.Past
	}{
		"empty":       {},
		"second turn": {msgs{first, answer, second}, 1, "second", inject.Past{UserText: "second"}},
		"tool loop":   {msgs{first, calls, result, notice}, 0, "", inject.Past{UserText: "first", InToolLoop: true, Calls: []inject.Call{succeeded}}},
		"host wakes":  {msgs{first, answer, notice}, 0, "", inject.Past{UserText: "first"}},
		"user breaks in": {
			msgs{first, calls, result, second}, 1, "second", inject.Past{UserText: "second", Calls: []inject.Call{succeeded}},
		},
		"user wrote during the reply": {
			msgs{first, second, callsForFirst, result}, 1, "second", inject.Past{UserText: "second", Calls: []inject.Call{succeeded}},
		},
		"repeated id": {
			msgs{first, calls, result, calls, failure}, 0, "",
			inject.Past{UserText: "first", InToolLoop: true, Calls: []inject.Call{succeeded, {Name: "read", Args: "{}"}}},
		},
		"another agent": {msgs{first, othersCalls, result}, 0, "first", inject.Past{UserText: "first"}},
	} {
		want := inject.Turn{Conversation: "id", Model: "claude-opus-5-5", Index: tt.index, UserText: tt.userText, Past: &tt.past}
		others := cmpopts.IgnoreFields(inject.Turn{}, "Tokens", "Window", "Past.Recent")
		if diff := cmp.Diff(want, c.Turn("id", prompt.Input{History: tt.history}), others); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTurnIsTheSameWithoutTheSummarizedMessages(t *testing.T) {
	c := turnCompiler(t)
	s := prompttest.NewScript(t, c.Model())
	held := make(chan []inject.Key, 100)
	for _, name := range []string{"mine", "theirs"} {
		s.Add(name, inject.Func(func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
			if name == "mine" {
				held <- turn.Past.Held
			}
			return []inject.Injection{{Namespace: "state", Text: name}, {Namespace: "note", Text: name, Note: true}}, nil
		}))
	}
	for round := 1; round <= 2; round++ {
		for range 10 {
			s.Send(history.UserText(strings.Repeat("More. ", 200)), history.Text("Done."))
		}
		msgs, err := fold.Policy{Force: true}.Apply(t.Context(), c, s.Input, func(context.Context, *prompt.Request) (wire.Reply, error) {
			return wire.Reply{Message: history.Assistant(history.Text("A summary."))}, nil
		})
		if err != nil {
			t.Fatal(err)
		}
		last := len(msgs) - 1
		s.Input.History = msgs[last-msgs[last].Fold.Keep:]
		whole, part := c.Turn("", prompt.Input{History: msgs}), c.Turn("", s.Input)
		if diff := cmp.Diff(whole, part); diff != "" || part.Index != 10*round-1 {
			t.Errorf("turn %d differs (-whole +part):\n%s", part.Index, diff)
		}
	}
	for len(held) > 1 {
		<-held
	}
	if diff := cmp.Diff([]inject.Key{{Source: "mine", Namespace: "state"}}, <-held); diff != "" {
		t.Errorf("a module is shown these keys (-want +got):\n%s", diff)
	}
}

func TestAMessageThatAReplyMissedIsStillNewAfterASummary(t *testing.T) {
	h := newHost(t, older).Say("1").Turn().Say("2").Turn().Say("3").Compile()
	h.Say("meanwhile").AnswerWith(call("a")).Add(result("a"))
	h.Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 4, Summary: "A summary."}})
	for _, from := range []int{0, 4, 5} {
		if turn := h.Compiler().Turn("", prompt.Input{History: h.History[from:]}); turn.UserText != "meanwhile" || turn.Past.InToolLoop {
			t.Errorf("from message %d: the turn has %q and %+v", from, turn.UserText, turn.Past)
		}
	}
}

func TestTurnHasTheLastMessagesWithWords(t *testing.T) {
	h := newHost(t, older).Inject(state("injected"))
	for i := range 5 {
		h.Say(fmt.Sprint("q", i)).Turn(call("a")).Add(result("a")).Turn(history.Text(fmt.Sprint("a", i)))
	}
	h.Add(history.System(history.Text("rule")), history.User(history.Frame(escape.Const("notice")))).Say("and the other one?")
	var got []string
	for _, m := range h.Compiler().Turn("", h.Input).Past.Recent {
		got = append(got, m.Role[:1]+":"+m.Text)
	}
	if want := "a:a1 u:q2 a:a2 u:q3 a:a3 u:q4 a:a4 u:and the other one?"; strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTurnSaysHowFullTheWindowIs(t *testing.T) {
	long := strings.Repeat("Some plain words of a long page. ", 400)
	c := must(turnCompiler(t).With(prompt.MaxResultBytes(2*len(long), escape.Text{})))
	in := prompt.Input{
		System: []system.Section{{Text: escape.Trust(long)}}, Tools: []history.Tool{{Name: "read", Description: long}},
		History: []history.Message{history.UserText(long)},
	}
	check := func(when string) *prompt.Request {
		turn, req := c.Turn("", in), must(c.Compile(in))
		if want := req.Report().Tokens; turn.Tokens < want*3/4 || turn.Tokens > want*4/3 || turn.Window != c.Model().Window {
			t.Errorf("%s: the turn has %d of %d tokens, and the request %d", when, turn.Tokens, turn.Window, want)
		}
		return req
	}
	for round := range 3 {
		req := check(fmt.Sprint("in round ", round))
		id := fmt.Sprint("c", round)
		reply := wire.Reply{Message: history.Assistant(history.Call(id, "read", "{}")), Usage: wire.Usage{Input: req.Report().Tokens}}
		in.History = append(in.History, req.AcceptReply(reply).Message, history.User(history.Result(id, strings.Repeat(long, 5))))
	}
	in.Agent = "other"
	check("for another agent")
	in.History = append(in.History, history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 2, Summary: long}})
	check("after a fold")
}

func TestTurnHasTheWindowThatARefusalStated(t *testing.T) {
	l := newLearner(t, openai.Chat("acme-1"))
	l.refuse("prompt is too long: 9000 tokens > 8192 maximum")
	l.answer()
	l.answer()
	if got := l.c.Turn("", l.in).Window; got != 8192 {
		t.Errorf("the turn has a window of %d", got)
	}
}

func BenchmarkTurn(b *testing.B) {
	c := must(prompt.New(benchModel()))
	for _, n := range []int{100, 10000} {
		in := must(workload.New(benchModel(), n+1))
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				c.Turn("", in)
			}
		})
	}
}
