package bedrock_test

import (
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

func TestClaudeGetsAnErrorsImageAfterTheResult(t *testing.T) {
	failure := history.Result("a", "Failed.", history.File("", "image/gif", []byte("GIF89a\x01\x00\x01\x00")))
	failure.IsError = true
	msgs := []history.Message{history.UserText("Look."), history.Assistant(history.Call("a", "shot", "{}")), history.User(failure)}
	for id, moved := range map[string]bool{"us.anthropic.claude-sonnet-4-6": true, "us.amazon.nova-pro-v1:0": false} {
		c, err := prompt.New(bedrock.Model(id))
		if err != nil {
			t.Fatal(err)
		}
		req, err := c.Compile(prompt.Input{History: msgs})
		if err != nil {
			t.Fatal(err)
		}
		content := jsonx.Value(req.Body).Get("messages").Index(2).Get("content")
		inResult := content.Index(0).Get("toolResult", "content").Index(1).Get("image").Exists()
		if inResult == moved || content.Index(2).Get("image").Exists() != moved {
			t.Errorf("%s: %s", id, content)
		}
		// The body for either model is legal for Claude only if the image was moved.
		claude := bedrock.Model("us.anthropic.claude-sonnet-4-6")
		if found, err := claude.Format.(wire.Checker).Check(req.Body, claude); err != nil || (len(found) == 0) != moved {
			t.Errorf("%s: findings %v, %v", id, found, err)
		}
	}
}

func TestTheReplyBeforeADocumentStaysInLaterRequests(t *testing.T) {
	const answer = `{"output":{"message":{"role":"assistant","content":[{"text":"Read."}]}},"stopReason":"end_turn"}`
	model := bedrock.Model(sonnet)
	c := start(t, model, prompt.Strict())
	in := prompt.Input{
		Tools: []history.Tool{{Name: "list", Schema: `{"type":"object"}`}},
		History: []history.Message{
			history.UserText("Look."), history.Assistant(history.Call("a", "list", "{}")), history.User(history.Result("a", "None.")),
			history.User(history.Text("Use this."), history.File("notes", "text/plain", []byte("hi"))),
		},
	}
	for range 3 {
		req := compile(t, c, in)
		if added := jsonx.Value(req.Body).Get("messages").Index(3); added.Get("role").Str() != "assistant" {
			t.Fatalf("the results are followed by %s", added)
		}
		if found := check(t, model, req.Body); len(found) > 0 || req.Report().Break != nil {
			t.Fatalf("findings %v, break %v", found, req.Report().Break)
		}
		reply, err := req.Accept([]byte(answer))
		if err != nil {
			t.Fatal(err)
		}
		in.History = append(in.History, reply.Message, history.UserText("More."))
	}
}
