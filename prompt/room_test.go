package prompt_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/host"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

// byWords makes each word a token.
var byWords = prompt.CountTokens(func(text string) int { return len(strings.Fields(text)) })

func ranked(name string, words, priority int) inject.Injection {
	return inject.Injection{Text: name + "." + strings.Repeat(" word", words), Note: true, Priority: priority}
}

func TestNewContextGivesWay(t *testing.T) {
	for kind, adapt := range map[string]func(*inject.Injection){
		"notes":     func(*inject.Injection) {},
		"state":     func(in *inject.Injection) { in.Note = false },
		"documents": func(in *inject.Injection) { in.Document = inject.Document{Title: strings.ToUpper(in.Text[:3])} },
	} {
		host.Everywhere(t, kind, func(h *host.Host) {
			h.Model.Window, h.Options = 10_000, []prompt.Option{byWords}
			var passages []inject.Injection
			for i := range 12 {
				passages = append(passages, ranked(fmt.Sprint("p", i), 1500, i%6))
				adapt(&passages[i])
			}
			h.Context = []inject.Result{
				{Source: "search", Injections: passages},
				{Source: "policy", Required: true, Injections: []inject.Injection{ranked("policy", 2000, -9)}},
				{Source: "clock", Injections: []inject.Injection{ranked("noon", 1, -1)}},
			}
			h.Say("Go.").Send().ReportsAt(wire.Repair, wire.NoRoom).ReportsNo(wire.OverWindow)
			h.Tells(1, "policy.").Tells(1, "noon.").Tells(1, "p5.").Tells(1, "p11.").Tells(1, "p4.").Tells(0, "p3.").Tells(0, "p0.")
			h.Calls("a").Add(history.User(history.Result(host.ID("a"), "done"))).Send().Extends().Reports(wire.NoRoom).Tells(1, "p5.")
		}, host.Speaks("anthropic", "gemini", "openai-responses"))
	}
}

func TestPartOfAnAnswerIsNotRepeated(t *testing.T) {
	h := host.New(t, host.Targets()[1], byWords)
	h.Model.Window = 10_000
	h.Inject(ranked("small", 100, 0), ranked("huge", 20_000, 0)).Say("Go.").Send().Tells(1, "small.")
	h.OK().Say("More.").Send().Extends().Tells(1, "small.").Reports(wire.NoRoom)
}

func TestStateWithNoRoomIsWithdrawn(t *testing.T) {
	h := host.New(t, host.Targets()[1], byWords)
	h.Model.Window = 10_000
	h.Inject(inject.Injection{Text: "short"}).Say("Go.").Send().OK()
	h.Inject(inject.Injection{Text: strings.Repeat("long ", 20_000)}).Say("More.").Send().Extends().Tells(1, "no longer holds").OK()
	h.Inject(inject.Injection{Text: "back"}).Say("More.").Send().Extends().ReportsNo(wire.NoRoom).Tells(1, "back")
}

func TestContextStaysIfThatWouldNotHelp(t *testing.T) {
	h := host.New(t, host.Targets()[1], byWords)
	h.Model.Window = 1000
	h.Inject(ranked("note", 10, 0)).Say(strings.Repeat("word ", 2000)).Send().Tells(1, "note.").Reports(wire.OverWindow).ReportsNo(wire.NoRoom)
}

func TestResultLimitFollowsTheWindow(t *testing.T) {
	msgs := []history.Message{
		history.UserText("Go."), history.Assistant(history.Call("c", "run", "{}")), history.User(history.Result("c", strings.Repeat("word ", 400_000))),
	}
	for window, want := range map[int]int{8000: 8000, 200_000: 200_000, 2_000_000: 1 << 20, 0: 1 << 20} {
		model := openai.Chat("gpt-4o")
		model.Window = window
		sent := must(must(prompt.New(model)).Compile(prompt.Input{History: msgs})).Messages()[2].Blocks[0].Text
		if len(sent) > want || len(sent) < want-20 {
			t.Errorf("with a window of %d, the result has %d bytes", window, len(sent))
		}
	}
}

func TestUsageCorrectsOnlyText(t *testing.T) {
	c := must(prompt.New(anthropic.Model("claude-haiku-4-5"), byWords))
	picture := history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", URL: "https://example.com/a.png"}}
	in := prompt.Input{History: []history.Message{history.User(history.Text("Look."), picture)}}
	// next answers with a count, adds so many words, and returns the size of the request.
	next := func(counted, words int) int {
		reply := must(c.Compile(in)).AcceptReply(wire.Reply{Message: history.Assistant(history.Text("ok")), Usage: wire.Usage{Input: counted}})
		in.History = append(in.History, reply.Message, history.UserText(strings.Repeat("word ", words)))
		return must(c.Compile(in)).Report().Tokens
	}
	if got := next(20, 20_000); got < 20_020 || got > 20_040 {
		t.Errorf("after a small picture: %d tokens", got)
	}
	if got := next(30_020, 20_000); got < 59_500 || got > 60_100 {
		t.Errorf("after text that costs half as much again: %d tokens", got)
	}
}

// A receipt's own estimate may be from another release, or another tokenizer.
func TestStoredEstimateSkewsNothing(t *testing.T) {
	model := anthropic.Model("claude-haiku-4-5")
	earlier := must(prompt.New(model, prompt.CountTokens(func(text string) int { return len(text) })))
	in := prompt.Input{History: []history.Message{history.UserText(strings.Repeat("word ", 10_000))}, Memo: new(prompt.Memo)}
	reply := must(earlier.Compile(in)).AcceptReply(wire.Reply{Message: history.Assistant(history.Text("ok")), Usage: wire.Usage{Input: 50_000}})
	in.History = append(in.History, reply.Message, history.UserText(strings.Repeat("word ", 1000)))
	must(earlier.Compile(in))
	if got := must(must(earlier.With(byWords)).Compile(in)).Report().Tokens; got < 51_000 || got > 51_020 {
		t.Errorf("%d tokens", got)
	}
}

func TestAFailingModuleKeepsItsPriority(t *testing.T) {
	h := host.New(t, host.Targets()[1], byWords)
	h.Model.Window = 10_000
	kept, other := ranked("kept", 6000, 2), ranked("other", 6000, 1)
	kept.Note = false
	h.Inject(kept).Say("Go.").Send().OK().Add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Summary: "So far."}})
	h.Context = []inject.Result{{Source: "m", Err: errors.New("timeout")}, {Source: "search", Injections: []inject.Injection{other}}}
	h.Say("More.").Send().Tells(1, "kept.").Tells(0, "other.")
}

func TestAFailingModuleWhoseStateHasGoneIsNotCalledFresh(t *testing.T) {
	h := host.New(t, host.Targets()[1])
	h.Inject(inject.Injection{Namespace: "a", Text: "Old."}).Say("Go.").Send().OK()
	h.Context = []inject.Result{{Source: "m", Err: errors.New("timeout")}}
	h.Say("More.").Send().Tells(1, "could not be refreshed. What").OK()
	h.History = must(prompt.Erase(h.History, func(_, namespace string) bool { return namespace == "a" }))
	h.Say("Again.").Send().Tells(0, "up to date again")
}
