package prompttest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/gemini"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/prompttest"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// choices makes every choice of a conversation from a seed, and makes the one numbered flip differently.
type choices struct {
	random      *rand.Rand
	count, flip int
}

func pick[T any](c *choices, options ...T) T {
	i := c.random.IntN(len(options))
	if c.count++; c.count == c.flip {
		i = (i + 1) % len(options)
	}
	return options[i]
}

func (c *choices) word() string { return pick(c, "a", "b", "a ", "a\n") }

func (c *choices) schema() string {
	return fmt.Sprintf(`{"type":"object","required":["p"],"properties":{"p":{"type":%q,"description":%q}}}`, pick(c, "string", "number"), c.word())
}

func (c *choices) play(t *testing.T, model wire.Model) []*prompt.Request {
	none := prompt.Extra("{}")
	s := prompttest.NewScript(t, model,
		pick(c, none, prompt.Output(c.schema())),
		pick(c, none, prompt.ToolChoice(wire.ToolsNone, ""), prompt.ToolChoice(wire.ToolsRequired, ""), prompt.ToolChoice(wire.ToolsRequired, "t")),
		pick(c, none, prompt.Effort("low"), prompt.Effort("high")),
		pick(c, none, prompt.Extra(fmt.Sprintf(`{%q:%q}`, pick(c, "documents", "instructions"), c.word()))))
	for n := range 3 {
		s.Input.System = []system.Section{{Name: "s", Text: escape.Trust(c.word()), Live: true}}
		s.Input.Tools = []history.Tool{
			{Name: "t", Description: c.word(), Schema: c.schema(), Strict: pick(c, false, true), Raw: pick(c, "", `{"input_examples":[]}`)},
			{Name: "u", Description: c.word()},
		}[:pick(c, 1, 2)]
		s.Input.Context = []inject.Result{{Source: "m", Injections: []inject.Injection{{Text: c.word(), PlacedEachCompile: pick(c, false, true)}}}}

		first, second := history.Text(c.word()), history.File(pick(c, "f", "g"), "application/pdf", []byte("%PDF-"+c.word()))
		msgs := pick(c, []history.Message{history.User(first, second)}, []history.Message{history.User(first), history.User(second)})
		msgs[0].Issuer = model.Issuer()
		msgs[0].Raw = pick(c, "", `{"name":"ann"}`, `{"name":"bo"}`)
		s.Input.History = append(s.Input.History, msgs...)

		id := fmt.Sprint("call0000", n)
		text := history.Text(c.word())
		text.Raw = pick(c, "", `{"type":"text","text":null,"citations":[]}`)
		s.Send(history.Message{}, text, history.Call(id, "t", fmt.Sprintf(`{"p":%q}`, c.word())))
		s.Send(history.User(pick(c, history.Result(id, c.word()), history.ErrorResult(id, c.word()))), history.Text("Done."))
	}
	return s.Requests
}

func TestAGoldenFileChangesWheneverTheBodyDoes(t *testing.T) {
	for seed, model := range []wire.Model{
		model, anthropic.Model("claude-sonnet-4-6"), openai.Responses("gpt-5.5"), openai.Chat("gpt-4.1"), openai.LlamaCpp("qwen3"),
		gemini.Model("gemini-3-pro"), bedrock.Model("us.anthropic.claude-sonnet-4-6"), bedrock.Model("amazon.nova-pro-v1:0"),
	} {
		play := func(flip int) ([]*prompt.Request, int) {
			c := &choices{random: rand.New(rand.NewPCG(uint64(seed), 1)), flip: flip}
			return c.play(t, model), c.count
		}
		before, count := play(0)
		changes := 0
		for flip := 1; flip <= count; flip++ {
			after, _ := play(flip)
			for i := range before {
				if string(before[i].Body) == string(after[i].Body) {
					continue
				}
				changes++
				if prompttest.Text(before[i]) == prompttest.Text(after[i]) || prompttest.Text(before[:i+1]...) == prompttest.Text(after[:i+1]...) {
					t.Fatalf("%s, choice %d: the golden file is the same for\n%s\nand\n%s", model.ID, flip, before[i].Body, after[i].Body)
				}
			}
		}
		if changes < count {
			t.Errorf("%s: %d choices changed only %d requests", model.ID, count, changes)
		}
	}
}
