package openai

import (
	"bytes"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// alter returns model as tables with other rows for it would give it.
func alter(model wire.Model) wire.Model {
	p, _ := profileOf(model)
	t := *p.target
	t.gpt.Efforts = "low medium"
	t.dialect.Schemas = SchemasKimi
	t.dialect.NoDeveloper = !t.dialect.NoDeveloper
	t.dialect.Cache.Markers = 4 - t.dialect.Cache.Markers
	t.dialect.Traits.AfterResults = wire.TextAfterReply
	t.signsCalls = !t.signsCalls
	return t.model()
}

func TestAlteredTablesLeaveConversationsAlone(t *testing.T) {
	for _, model := range []wire.Model{
		Responses("gpt-6-sol"), Responses("grok-4.3"), Chat("gpt-5.6"), Chat("gpt-4o"), Chat("gemini-3.5-flash"), Chat("kimi-k2.6"),
		DeepSeek("deepseek-flash"), OpenRouter("anthropic/claude-opus-5"), OpenRouter("openai/gpt-5.6"), LlamaCpp("qwen3"),
	} {
		for _, version := range []int{1, 2} {
			in := prompt.Input{History: []history.Message{
				history.UserText("go"),
				history.Assistant(history.Call("a", "run", "{}")),
				history.User(history.Result("a", "7")),
				history.System(history.Effort("xhigh")),
				history.UserText("more"),
			}}
			messages := func(model wire.Model, opts ...prompt.Option) (*prompt.Request, []byte) {
				c, err := prompt.New(model, opts...)
				if err != nil {
					t.Fatal(err)
				}
				req, err := c.Compile(in)
				if err != nil {
					t.Fatal(err)
				}
				_, list, _ := bytes.Cut(req.Body, []byte(`[{"role"`))
				return req, markers.ReplaceAll(list, nil)
			}
			first, fresh := messages(model, prompt.RenderVersion(version))
			if _, altered := messages(alter(model)); bytes.Equal(fresh, altered) {
				t.Fatalf("%s: the altered tables change nothing in a new conversation", model.ID)
			}

			reply := first.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("ok"))})
			in.History = append(in.History, reply.Message, history.UserText("next"))
			_, want := messages(model)
			if _, got := messages(alter(model)); !bytes.Equal(got, want) {
				t.Errorf("%s at version %d:\n got %s\nwant %s", model.ID, version, got, want)
			}
		}
	}
}

var markers = pattern(`,"(cache_control|prompt_cache_breakpoint)":\{[^}]*\}`)
