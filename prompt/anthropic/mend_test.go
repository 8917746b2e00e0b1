package anthropic_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/anthropic"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

const (
	hit      = `{"type":"search_result","source":"s","title":"T","content":[` + words + `]}`
	document = `{"type":"document","source":{"type":"text","media_type":"text/plain","data":"d"}}`
	citable  = `"citations":{"enabled":true}`
	cited    = `{"type":"text","text":"a","citations":[{"type":"web_search_result_location","url":"u"}]}`
	summary  = `{"type":"compaction","content":"So far.","signature":"sig"}`
)

func reference(name string) string { return `{"type":"tool_reference","tool_name":"` + name + `"}` }

func toolsFound(references ...string) string {
	return `{"type":"tool_search_tool_result","tool_use_id":"s","content":{"tool_references":[` + strings.Join(references, ",") + `]}}`
}

func resultOf(parts ...string) string {
	return with(result, `"content":[`+strings.Join(parts, ",")+`]`)
}

func answered(result string) string { return talk(hello, assistant(call), user(result)) }

func TestStoredBlocksAreFlaggedAndMended(t *testing.T) {
	const failed, inResult = `"is_error":true`, "messages[2].content[0].content"
	foreign := strings.NewReplacer(`"s"`, `"call_1"`)
	for name, c := range map[string]struct{ body, path, keeps, loses string }{
		"long call name": {
			talk(hello, assistant(strings.Replace(call, `"t"`, `"`+strings.Repeat("n", 201)+`"`, 1)), user(result)),
			"messages[1].content[0].name", `"name":"nnn`, strings.Repeat("n", 129),
		},
		"image in an error":       {answered(with(resultOf(words, picture(1)), failed)), inResult, `"is_error":true},{"type":"text"`, ""},
		"search result in error":  {answered(with(resultOf(hit), failed)), inResult, hit, ""},
		"reference in an error":   {answered(with(resultOf(reference("t")), failed)), inResult, failed, "tool_reference"},
		"text with search result": {answered(resultOf(words, hit)), inResult, hit, ""},
		"text with reference":     {answered(resultOf(words, reference("t"))), inResult, `"content":[` + reference("t") + `]`, ""},
		"tool gone":               {answered(resultOf(reference("gone"))), inResult, "The tool gone", "tool_reference"},
		"one of two gone": {
			answered(resultOf(reference("gone"), reference("t"))), inResult, `[` + reference("t") + `]`, "gone",
		},
		"gone from a server's search": {
			talk(hello, assistant(search, toolsFound(reference("gone"), reference("t")), words), hello),
			"messages[1].content[1].content.tool_references[0].tool_name", toolsFound(reference("t")), "gone",
		},
		"change of a tool gone": {request("opus-5", "", hello, system(removal)), "messages[1].content[0].tool.name", "Hello", "tool_removal"},
		"result with no call":   {talk(hello, assistant(found, words), hello), "messages[1].content[0]", words, "web_search"},
		"another server's tool": {
			talk(hello, assistant(thought, foreign.Replace(search), foreign.Replace(found)), hello),
			"messages[1].content[1].id messages[1].content[2].id", "", "call_1",
		},
		"citation with no source": {talk(hello, assistant(cited), hello), "messages[1].content[0].citations", words, "citations"},
		"citations on for one": {
			talk(user(with(document, citable)), assistant(words), user(document)), "messages[2].content[0].citations", citable, "[" + document,
		},
		"citations on for one in a result": {
			answered(resultOf(with(document, citable), document)), inResult + "[1].citations", citable, "," + document,
		},
		"a library's field": {
			talk(hello, assistant(with(words, `"parsed_output":null`)), hello), "messages[1].content[0].parsed_output", words, "parsed_output",
		},
		"a stream's index": {talk(hello, assistant(with(words, `"index":0`)), hello), "messages[1].content[0].index", words, "index"},
		"a stream's text in a call": {
			talk(hello, assistant(with(call, `"text":""`)), user(result)), "messages[1].content[0].text", call, `"text":""`,
		},
		"summary not first": {talk(hello, assistant(summary), hello), "messages[1].content[0]", `"messages":[` + assistant(summary), ""},
		"two summaries": {
			talk(assistant(strings.Replace(summary, "So far", "Old", 1)), hello, assistant(summary), hello),
			"messages[2].content[0]", summary, "Old",
		},
		"summary names a tool gone": {
			request("opus-5", "", assistant(with(summary, `"tool_changes":[`+removal+`]`)), hello),
			"messages[0].content[0].tool_changes[0].tool.name", "So far.", "compaction",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var paths []string
			for _, f := range findings(t, c.body) {
				paths = append(paths, f.Path)
			}
			if strings.Join(paths, " ") != c.path {
				t.Errorf("got findings at %q, want them at %s", paths, c.path)
			}
			req := recompile(t, anthropic.Model("claude-opus-5"), []byte(c.body))
			wantLegal(t, req)
			wantParts(t, withoutMarkers(req.Body), c.keeps)
			if c.loses != "" {
				wantNoParts(t, withoutMarkers(req.Body), c.loses)
			}
			if len(req.Report().Notices) == 0 {
				t.Error("nothing is reported")
			}
		})
	}
}

func withoutMarkers(body []byte) []byte {
	return bytes.ReplaceAll(body, []byte(`,"cache_control":{"type":"ephemeral"}`), nil)
}

// A chat is a conversation whose every request must be legal.
type chat struct {
	*testing.T
	compiler *prompt.Compiler
	in       prompt.Input
}

func newChat(t *testing.T, model wire.Model, opts ...prompt.Option) *chat {
	return &chat{t, start(t, model, opts...), prompt.Input{History: hi(), Memo: new(prompt.Memo)}}
}

func (c *chat) add(messages ...history.Message) { c.in.History = append(c.in.History, messages...) }

func (c *chat) compile() *prompt.Request {
	c.Helper()
	req := compile(c.T, c.compiler, c.in)
	wantLegal(c.T, req)
	cold := c.in
	cold.Memo = nil
	if again := compile(c.T, c.compiler, cold); !bytes.Equal(again.Body, req.Body) {
		c.Errorf("with a memo: %s\nwithout: %s", req.Body, again.Body)
	}
	return req
}

func (c *chat) reply(req *prompt.Request, blocks ...string) history.Message {
	c.Helper()
	reply, err := req.Accept([]byte(`{"content":[` + strings.Join(blocks, ",") + `]}`))
	if err != nil {
		c.Fatal(err)
	}
	return reply.Message
}

// turn compiles a request, and stores a reply and the user's next words.
func (c *chat) turn(next string, blocks ...string) *prompt.Request {
	c.Helper()
	req := c.compile()
	c.add(c.reply(req, blocks...), history.UserText(next))
	return req
}

func (c *chat) wantExtends(earlier, later *prompt.Request) {
	c.Helper()
	messages := func(req *prompt.Request) []byte {
		_, rest, _ := bytes.Cut(withoutMarkers(req.Body), []byte(`"messages":`))
		return bytes.TrimSuffix(rest, []byte("]}"))
	}
	if later.Report().Break != nil || !bytes.HasPrefix(messages(later), messages(earlier)) {
		c.Errorf("break %v between\n%s\n%s", later.Report().Break, earlier.Body, later.Body)
	}
}

func TestToolLeavesAndReturnsAfterASearchFoundIt(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.in.Tools = []history.Tool{{Name: "a"}, {Name: "b"}}
	c.turn("Next", search, toolsFound(reference("b")), words)

	c.in.Tools = c.in.Tools[:1]
	wantParts(t, c.turn("Removed, and still declared", words).Body, reference("b"))
	c.in.Rebase = true
	gone := c.turn("Gone", words)
	wantNoParts(t, gone.Body, reference("b"))

	c.in.Rebase = false
	c.in.Tools = c.in.Tools[:2]
	c.wantExtends(gone, c.compile())
}

func TestReferenceToAToolThatItsRequestAdds(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.in.Tools = []history.Tool{{Name: "t"}}
	c.add(c.reply(c.compile(), call))
	finding := history.User(history.Result("a", "", history.Block{Kind: history.KindOpaque, Name: "tool_reference", Raw: reference("new")}))
	finding.Issuer = "anthropic"
	c.add(finding)
	c.in.Tools = append(c.in.Tools, history.Tool{Name: "new"})
	first := c.turn("Next", words)
	wantParts(t, first.Body, reference("new"))
	c.wantExtends(first, c.compile())
}

func TestFoldCutsTheSourceOfACitation(t *testing.T) {
	c := newChat(t, anthropic.Model("claude-opus-5-5"))
	c.turn("More?", search, found, cited)
	c.turn("Thanks", cited)
	wantParts(t, c.compile().Body, "["+cited+"]")
	c.add(history.Message{Role: history.RoleSystem, Fold: &history.Fold{Keep: 3, Summary: "It searched."}})
	wantNoParts(t, c.compile().Body, "citations")
}

func TestUploadsAreNotSentToVertex(t *testing.T) {
	c := newChat(t, anthropic.Vertex("claude-opus-5-5"))
	c.add(history.User(history.Block{Kind: history.KindMedia, Media: &history.Media{Type: "image/png", FileID: "file_1"}}))
	wantNoParts(t, c.compile().Body, "file_1")
}

func TestAToolOfAToolsetCanBeChosen(t *testing.T) {
	const choice = `"tool_choice":{"type":"tool","name":"click"}`
	body := with(tools(`{"type":"computer_toolset_20260801"}`), choice)
	req := recompile(t, anthropic.Model("claude-opus-5"), []byte(body))
	wantLegal(t, req)
	wantParts(t, req.Body, choice)
}
