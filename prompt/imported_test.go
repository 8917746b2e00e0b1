package prompt_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/bedrock"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/testing/traffic"
	"github.com/stet/stet/prompt/openai"
	"github.com/stet/stet/prompt/wire"
)

func recompile(t *testing.T, from, to wire.Model, body string, opts ...prompt.Option) *prompt.Request {
	t.Helper()
	conv, err := from.Import([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	c, in, err := prompt.Import(to, conv, opts...)
	if err != nil {
		t.Fatal(err)
	}
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	return req
}

func TestImportKeepsMarkersThatOtherConversationsRead(t *testing.T) {
	const (
		marker = `,"cache_control":{"type":"ephemeral"}}`
		body   = `{"model":"claude-sonnet-4-6","max_tokens":9,` +
			`"system":[{"type":"text","text":"Static."` + marker + `,{"type":"text","text":"It is 09:00."}],"messages":[` +
			`{"role":"user","content":[{"type":"text","text":"A report."` + marker + `,{"type":"text","text":"Sum it up."}]},` +
			`{"role":"assistant","content":"Fine."},{"role":"user","content":"Why?"}]}`
	)
	claude := anthropic.Model("claude-sonnet-4-6")
	for _, c := range []struct {
		to     wire.Model
		marker string
	}{{claude, marker}, {bedrock.Model("us.anthropic.claude-sonnet-4-6"), `},{"cachePoint"`}} {
		sent := recompile(t, claude, c.to, body).Body
		for _, text := range []string{`"Static."`, `"A report."`, `"Why?"`} {
			if !strings.Contains(string(sent), text+c.marker) {
				t.Errorf("%s has no marker in %s", text, sent)
			}
		}
		if findings, err := c.to.Format.(wire.Checker).Check(sent, c.to); err != nil || len(findings) > 0 {
			t.Error(findings, err)
		}
	}
}

func TestImportDeclaresNoFalseBreak(t *testing.T) {
	for format, lookUp := range map[string]func(string) wire.Model{
		"anthropic": anthropic.Model, "openai-chat": openai.Chat, "openai-responses": openai.Responses,
	} {
		for _, run := range traffic.Load(t, format) {
			e := run[len(run)-1]
			model := lookUp(jsonx.Value(e.Request).Get("model").Str())
			if e.Status != 200 {
				continue
			}
			if b := recompile(t, model, model, string(e.Request)).Report().Break; b != nil {
				t.Errorf("%s: %v", e.Name, b)
			}
		}
	}
}

func TestUnusedCopyOfAReplyIsReported(t *testing.T) {
	c, err := prompt.New(anthropic.Model("claude-sonnet-4-6"), prompt.CarryReplies())
	if err != nil {
		t.Fatal(err)
	}
	in := prompt.Input{History: []history.Message{history.UserText("hi")}, Tools: []history.Tool{{Name: "read"}}}
	req, err := c.Compile(in)
	if err != nil {
		t.Fatal(err)
	}
	reply := req.AcceptReply(wire.Reply{Message: history.Assistant(history.Text("Let me look."), history.Call("a", "read", "{}"))}).Message
	for kept, want := range []bool{false, true} {
		stored := reply
		stored.Blocks = reply.Blocks[kept:]
		in.History = append(in.History[:1], stored, history.User(history.Result("a", "ok")))
		req, err = c.Compile(in)
		if err != nil {
			t.Fatal(err)
		}
		tells := func(n wire.Notice) bool { return n.Place == "history[1]" && strings.Contains(n.Detail, "CarryReplies") }
		if notices := req.Report().Notices; slices.ContainsFunc(notices, tells) != want {
			t.Errorf("with %d blocks dropped, the notices are %v", kept, notices)
		}
	}
}
