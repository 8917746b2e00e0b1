package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/format/cacheread"
	"github.com/stet/stet/prompt/wire"
)

// A request is a body that has been read. It never changes.
type request struct {
	model  wire.Model
	format cacheread.Format
	shape
	// text is the body. The spans of root and outline are of text.
	text    string
	root    jsonx.Node
	outline *cacheread.Outline
}

// A shape says where a format keeps things.
type shape struct {
	// list is the member that holds the messages, and content the member of a message that holds its blocks.
	list, content string
	// textType is the type of a user's text block, if blocks have types.
	textType string
	// systemKey is the member that holds the system prompt, unless that is a message.
	systemKey string
}

var shapes = map[string]shape{
	"anthropic":        {list: "messages", content: "content", textType: "text", systemKey: "system"},
	"openai-chat":      {list: "messages", content: "content", textType: "text"},
	"openai-responses": {list: "input", content: "content", textType: "input_text"},
	"gemini":           {list: "contents", content: "parts", systemKey: "systemInstruction"},
	"bedrock":          {list: "messages", content: "content", systemKey: "system"},
}

func (s shape) isGemini() bool { return s.content == "parts" }

// textBlock returns a user's block with the text of a JSON string.
func (s shape) textBlock(literal jsonx.Value) string {
	if s.textType == "" {
		return `{"text":` + string(literal) + "}"
	}
	return `{"type":"` + s.textType + `","text":` + string(literal) + "}"
}

// readRequest reads r's body, and looks up the model that it or its route names. The body can be read again.
func (t *Transport) readRequest(r *http.Request, to endpoint) (*request, error) {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return nil, errors.New("its body is compressed; turn compression off in the client")
	}
	body, err := readWhole(&r.Body, r.ContentLength)
	if err != nil {
		return nil, err
	}
	root, err := parse(body)
	if err != nil {
		return nil, err
	}
	lookUp := to.LookUp
	if lookUp == nil {
		lookUp = to.format.Model
	}
	model := lookUp(strings.Clone(cmp.Or(root.Get("model").Str(), to.Model)))
	if t.Model != nil {
		model = t.Model(model)
	}
	if model.Format == nil || model.Format.Name() != to.format.Name() {
		return nil, fmt.Errorf("Transport.Model must return a model of the format %s", to.format.Name())
	}
	return newRequest(model, body, root)
}

func parse(body string) (jsonx.Node, error) {
	root, err := jsonx.ParseTree(body)
	switch {
	case err != nil:
		return root, fmt.Errorf("its body cannot be read: %w", err)
	case !root.IsObject():
		return root, errors.New("its body is not a JSON object")
	}
	return root, nil
}

func newRequest(model wire.Model, body string, root jsonx.Node) (*request, error) {
	format, ok := model.Format.(cacheread.Format)
	if !ok {
		return nil, errors.New("its format is not one of stet's own")
	}
	return &request{model, format, shapes[format.Name()], body, root, cacheread.Read(&model, root)}, nil
}

// withText reads another body for r's model.
func (r *request) withText(body string) (*request, error) {
	if body == r.text {
		return r, nil
	}
	root, err := parse(body)
	if err != nil {
		return nil, err
	}
	return newRequest(r.model, body, root)
}

// encode returns a message as any number of elements of r's list.
func (r *request) encode(role history.Role, blocks ...wire.Block) string {
	return r.encodeMessage(&wire.Message{Role: role, Blocks: blocks})
}

func (r *request) encodeMessage(m *wire.Message) string {
	return string(r.format.AppendMessage([]byte("["), &r.model, m)[1:])
}

func textOnly(text string) wire.Block { return wire.Block{Kind: history.KindText, Text: text} }

// A block is a piece of a prompt, such as a text, a call or a tool.
type block = cacheread.Block

// A message is an element of a request's list, with its blocks.
type message struct {
	cacheread.Message
	blocks []*block
}

func (m *message) isReply() bool { return m.Role == history.RoleAssistant }

func (m *message) isSystem() bool { return m.Role == history.RoleSystem || m.Role == "developer" }

func (m *message) opensWithResult() bool {
	return len(m.blocks) > 0 && m.blocks[0].Kind == history.KindResult
}

func (r *request) messages() []message {
	messages := make([]message, len(r.outline.Messages))
	for i, m := range r.outline.Messages {
		messages[i].Message = m
	}
	for i := range r.outline.Blocks {
		if b := &r.outline.Blocks[i]; b.Place.Member == r.list && len(messages) > 0 {
			m := &messages[messageOf(b)]
			m.blocks = append(m.blocks, b)
		}
	}
	return messages
}

// blocks yields those that are cached, and then the rest.
func (r *request) blocks(yield func(*block) bool) {
	for _, list := range [][]block{r.outline.Blocks, r.outline.Aside} {
		for i := range list {
			if list[i].Value != "" && !yield(&list[i]) {
				return
			}
		}
	}
}

// messageOf returns the index of a block's message. Responses takes one string in place of a list.
func messageOf(b *block) int { return max(b.Place.Index, 0) }

// endOfReply returns the index after the run of the model's messages that starts at i.
func endOfReply(messages []message, i int) int {
	for i < len(messages) && messages[i].isReply() {
		i++
	}
	return i
}

// resultsIn returns the results of the turn that the messages begin with.
func resultsIn(messages []message) (results []*block) {
	for _, m := range messages {
		for _, b := range m.blocks {
			if b.Kind == history.KindResult {
				results = append(results, b)
			}
		}
		if m.Role != cacheread.RoleTool {
			break
		}
	}
	return results
}

// literalOf returns the string that holds the text of a text block.
func literalOf(b jsonx.Span) jsonx.Span {
	if b.IsString() {
		return b
	}
	return b.Field("text")
}

// dataOf returns the object that has the name and the arguments or output of a tool, a call or a result.
func dataOf(b *block) jsonx.Span {
	return cmp.Or(firstOf(b.Span, "function", "custom", "toolSpec", "toolUse", "toolResult",
		"functionCall", "function_call", "functionResponse", "function_response"), b.Span)
}

func argumentsOf(call *block) jsonx.Span { return firstOf(dataOf(call), "input", "arguments", "args") }

func outputOf(result *block) jsonx.Span {
	return firstOf(dataOf(result), "content", "output", "response")
}

// firstOf returns the first member of an object that has one of the keys.
func firstOf(object jsonx.Span, keys ...string) jsonx.Span {
	for key, member := range object.Fields() {
		if member.Exists() && slices.Contains(keys, key) {
			return member
		}
	}
	return jsonx.Span{}
}

// textIn returns the contents of a string, or else the value as it is written.
func textIn(v jsonx.Span) string {
	if v.IsString() {
		return v.Str()
	}
	return string(v.Value)
}

// pairKey is what a call has in common with its result. Gemini's calls may have no id.
func (r *request) pairKey(b *block) string {
	if r.outline.Pairing.ByName {
		return b.Name
	}
	return b.ID
}
