package prompttest_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// saying returns a module whose state is what text returns.
func saying(text func(context.Context, inject.Turn) string) inject.Func {
	return func(ctx context.Context, turn inject.Turn) ([]inject.Injection, error) {
		return []inject.Injection{{Text: text(ctx, turn)}}, nil
	}
}

func fixed(text string) inject.Func {
	return saying(func(context.Context, inject.Turn) string { return text })
}

func fails(context.Context, inject.Turn) ([]inject.Injection, error)  { return nil, errors.New("down") }
func panics(context.Context, inject.Turn) ([]inject.Injection, error) { panic("boom") }

func TestAFailingModuleFailsTheScriptUnlessExpected(t *testing.T) {
	play := func(m inject.Func, failing ...string) func(testing.TB) {
		return func(t testing.TB) {
			s := prompttest.NewScript(t, model)
			s.Add("m", m)
			s.Failing = failing
			s.Send(history.UserText("Hi."))
		}
	}
	expect(t, play(fails), "down", `list "m"`)
	expect(t, play(panics, "other"), "boom")
	expect(t, play(fails, "m"))
	expect(t, play(fixed("up"), "m"), "did not fail")
}

func TestScriptSwitchesModelsAndAgentsAndFolds(t *testing.T) {
	type tenant struct{}
	s := prompttest.NewScript(t, model)
	s.Context = context.WithValue(t.Context(), tenant{}, "acme")
	s.Add("who", saying(func(ctx context.Context, turn inject.Turn) string {
		return fmt.Sprint(ctx.Value(tenant{}), "/", turn.Agent)
	}))
	s.Send(history.UserText("One."), history.Text("1"))
	s.Input.Agent = "critic"
	s.Send(history.Message{}, history.Text("Wrong."))
	s.Input.Agent = ""
	s.Use(openai.Chat("gpt-4.1"))
	s.Send(history.UserText("Two."), history.Text("2"))
	s.Use(model)
	s.Send(history.UserText("Three."), history.Text("3"))
	s.Fold("They counted.")
	s.Send(history.UserText("Four."), history.Text("4"))

	prompttest.Conversation(t, "testdata/lanes.golden", s.Requests...)
	prompttest.Extends(t, s.Requests...)
	expect(t, func(t testing.TB) { prompttest.Extends(t, s.Requests[:3]...) }, "no two requests")
	expect(t, func(t testing.TB) { prompttest.Extends(t, s.Requests[3], s.Requests[1], s.Requests[0]) }, "request 3 does not extend request 1")
}

func sized(t *testing.T, rules, description, state int) *prompttest.Script {
	s := prompttest.NewScript(t, model)
	s.Input.System = []system.Section{{Name: "the rules", Text: escape.Trust(strings.Repeat("Be kind. ", rules))}}
	s.Input.Tools = []history.Tool{{Name: "read", Description: strings.Repeat("Reads. ", description)}}
	s.Add("plan", fixed(strings.Repeat("Step. ", state)))
	s.Send(history.UserText("Hi."), history.Text("Hello."))
	s.Send(history.UserText("Bye."))
	return s
}

func TestAFailureSaysWhatAChangeCosts(t *testing.T) {
	path, _ := record(t, sized(t, 10, 100, 10).Requests...)
	failure := expect(t, func(tb testing.TB) { prompttest.Conversation(tb, path, sized(t, 110, 10, 30).Requests...) }, "Estimated tokens")
	_, costs, _ := strings.Cut(failure, "in all:")
	for source, bounds := range map[string][2]int{`"section:the rules"`: {200, 600}, "tool:read": {-500, -150}, "module:plan": {30, 120}} {
		before, _, found := strings.Cut(costs, "  "+source+" (")
		var change int
		_, _ = fmt.Sscan(before[strings.LastIndexByte(before, '\t')+1:], &change)
		if !found || change < bounds[0] || change > bounds[1] {
			t.Errorf("%s changed by %d tokens, want %v:%s", source, change, bounds, costs)
		}
	}
	if strings.Contains(costs, " user (") {
		t.Errorf("an unchanged source is listed:%s", costs)
	}
}

func TestBudget(t *testing.T) {
	reqs := sized(t, 100, 100, 100).Requests
	for _, key := range []string{"request", "tools", "section:the rules", "tool:read", "module:plan"} {
		prompttest.Budget(t, map[string]int{key: 5000}, reqs...)
		expect(t, func(t testing.TB) { prompttest.Budget(t, map[string]int{key: 100}, reqs...) }, key, "over its budget of 100")
	}
	expect(t, func(t testing.TB) { prompttest.Budget(t, map[string]int{"module:plam": 1}, reqs...) }, "no request has", "module:plan")
	expect(t, func(t testing.TB) { prompttest.Budget(t, nil, reqs...) }, "no limits")
}

func TestModule(t *testing.T) {
	var (
		asked  atomic.Bool
		mu     sync.Mutex
		shared string
	)
	for name, c := range map[string]struct {
		module inject.Module
		opts   []inject.Option
		want   []string
	}{
		"clock": {module: inject.Clock{Step: time.Minute}},
		"slow but heedful": {module: saying(func(ctx context.Context, turn inject.Turn) string {
			select {
			case <-ctx.Done():
			case <-time.After(5 * time.Millisecond):
			}
			return turn.Past.UserText
		}), opts: []inject.Option{inject.OncePerTurn(), inject.Required()}},
		"error":       {module: inject.Func(fails), want: []string{"down", "Give the module"}},
		"panic":       {module: inject.Func(panics), want: []string{"boom", "Return an error"}},
		"silent":      {module: fixed(""), want: []string{"said nothing"}},
		"large":       {module: fixed("four"), opts: []inject.Option{inject.MaxBytes(3)}, want: []string{"Return less"}},
		"not granted": {module: fixed("a"), opts: []inject.Option{inject.Grant(inject.System)}, want: []string{"inject.Grant"}},
		"timestamp":   {module: saying(func(context.Context, inject.Turn) string { return time.Now().Format(time.TimeOnly) }), want: []string{"times"}},
		"map order": {module: saying(func(context.Context, inject.Turn) string {
			return fmt.Sprint(slices.Collect(maps.Keys(map[int]int{1: 0, 2: 0, 3: 0, 4: 0, 5: 0, 6: 0, 7: 0, 8: 0})))
		}), want: []string{"sort"}},
		"says it once": {module: saying(func(context.Context, inject.Turn) string {
			if asked.Swap(true) {
				return ""
			}
			return "once"
		}), want: []string{"whole state"}},
		"deaf": {module: saying(func(ctx context.Context, _ inject.Turn) string {
			if _, isGathered := ctx.Deadline(); !isGathered { // so that the other checks are quick
				<-t.Context().Done()
			}
			return "a"
		}), want: []string{"Pass ctx"}},
		"shared variable": {module: saying(func(_ context.Context, turn inject.Turn) string {
			mu.Lock()
			shared = turn.UserText
			mu.Unlock()
			time.Sleep(20 * time.Millisecond)
			mu.Lock()
			defer mu.Unlock()
			return shared
		}), want: []string{"overlapped"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect(t, func(t testing.TB) { prompttest.Module(t.Context(), t, c.module, inject.Turn{}, c.opts...) }, c.want...)
		})
	}
}

func TestAGoldenFileDoesNotDependOnTheEstimator(t *testing.T) {
	play := func(bytesPerToken int) string {
		s := prompttest.NewScript(t, model, prompt.CountTokens(func(text string) int { return len(text) / bytesPerToken }))
		s.Add("notes", inject.Func(func(_ context.Context, turn inject.Turn) ([]inject.Injection, error) {
			return []inject.Injection{{Note: true, Text: strings.Repeat("found ", 900) + turn.ID}}, nil
		}))
		for i := range 30 {
			s.Send(history.UserText(strings.Repeat("More. ", 100)), history.Text("Done."))
			if i == 27 {
				s.Fold("A summary.")
			}
		}
		return prompttest.Text(s.Requests...)
	}
	if diff := cmp.Diff(play(1), play(50)); diff != "" {
		t.Error(diff)
	}
}

func TestProvider(t *testing.T) {
	req := prompttest.NewScript(t, openai.Chat("gpt-5")).Send(history.UserText("Hello."))
	p := prompttest.Provider{Replies: []history.Message{
		history.Assistant(history.Call("1", "read", "{}")),
		history.Assistant(history.Text("Done.")),
	}}
	for _, want := range []wire.Stop{wire.StopToolCalls, wire.StopEnd} {
		if reply, err := p.Send(t.Context(), req); err != nil || reply.Stop != want || reply.Message.Receipt == "" {
			t.Errorf("got %v, %v; want a reply with a receipt that stops with %q", reply, err, want)
		}
	}
	if _, err := p.Send(t.Context(), req); err == nil || len(p.Requests) != 3 {
		t.Errorf("past the last reply: got %v and %d requests, want an error and 3", err, len(p.Requests))
	}
}
