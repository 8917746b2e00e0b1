package prompt

import (
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/stet/stet/internal/ptr"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/format/codec"
	"github.com/stet/stet/prompt/wire"
)

// A Request is a compiled prompt. Send Body with any HTTP client or SDK, and
// hand the answer to [Request.Accept].
type Request struct {
	// Body is compact, HTML-escaped JSON, a form that every SDK passes on intact.
	Body []byte
	// Header holds the headers that Body needs. The host adds its credentials.
	Header http.Header
	// Path is where the provider's own API takes Body, as in "/v1/messages".
	Path string

	compiler *Compiler
	compiled compile.Request
}

func (c *Compiler) request(compiled *compile.Request) *Request {
	return &Request{Body: compiled.Body, Header: jsonHeader(compiled.Envelope.Header), Path: compiled.Envelope.Path, compiler: c, compiled: *compiled}
}

// usable refuses a Request that no Compiler made.
func (r *Request) usable() error {
	if r == nil || r.compiler == nil {
		return inputError(inputerr.New(ErrInvalid, "request", "make it with Compiler.Compile", "it has no model"))
	}
	return nil
}

// String names the request and its size. It leaves out the body, which holds the system
// prompt and the injections.
func (r Request) String() string {
	return fmt.Sprintf("request of %d bytes to %s", len(r.Body), r.Path)
}

// LogValue says as much as [Request.String]. For more, log [Request.Report].
func (r Request) LogValue() slog.Value { return slog.StringValue(r.String()) }

// Model returns the model that the request is for.
func (r *Request) Model() wire.Model { return r.compiler.Model() }

// Agent returns the name of the agent that the request is for: see [Input].Agent.
func (r *Request) Agent() string { return r.compiled.Draft.Agent }

// System returns the system prompt, a block for each section. Their texts,
// one after the other, are exactly what the model is told.
func (r *Request) System() []wire.Block { return slices.Clone(r.compiled.Sections) }

// Tools returns the tools that the model can call, as it sees them.
func (r *Request) Tools() []history.Tool {
	var tools []history.Tool
	for _, t := range r.compiled.Tools {
		if !t.Removed {
			tools = append(tools, t.Now.Tool)
		}
	}
	return tools
}

// Messages returns the conversation as the model reads it: repaired, escaped,
// and with the injections in their places. The caller may change the result.
func (r *Request) Messages() []wire.Message {
	messages := slices.Clone(r.compiled.Neutral.Messages)
	for i := range messages {
		messages[i].Blocks = cloneWire(messages[i].Blocks)
	}
	return messages
}

func cloneWire(blocks []wire.Block) []wire.Block {
	blocks = slices.Clone(blocks)
	for i := range blocks {
		b := &blocks[i]
		b.Content = cloneWire(b.Content)
		b.Media = ptr.Clone(b.Media)
		b.Tool = ptr.Clone(b.Tool)
	}
	return blocks
}

// Warm returns a request that fills or renews the provider's cache for r's prefix,
// and asks for no output. Send it shortly before the cache expires as a keep-alive,
// or before the user's first message as a pre-warm. Its reply has only a Usage: do
// not store the message. Package keeper sends keep-alives on a timer.
//
// Warm reports false if the provider documents no such request, or refuses one
// with r's options, such as a forced tool or a thinking budget.
func (r *Request) Warm() (*Request, bool) {
	if r.usable() != nil {
		return nil, false
	}
	neutral := r.compiled.Neutral
	neutral.Messages = withoutUncachedEnd(neutral.Messages)
	envelope, ok := codec.BuiltinOf(neutral.Model.Format).WarmEnvelope(&neutral)
	if !ok {
		return nil, false
	}
	warm := r.compiled
	warm.Neutral = neutral
	warm.Envelope = envelope
	warm.Reencode()
	return r.compiler.request(&warm), true
}

// withoutUncachedEnd leaves out the injections after the last cache marker, which
// every keep-alive would pay for in full. The messages must still end with the user's turn.
func withoutUncachedEnd(messages []wire.Message) []wire.Message {
	for i, m := range slices.Backward(messages) {
		for n, block := range slices.Backward(m.Blocks) {
			switch {
			case block.Mark && m.Role == history.RoleUser:
				m.Blocks = m.Blocks[:n+1]
				return append(slices.Clip(messages[:i]), m)
			case block.Mark || !strings.HasPrefix(block.Source, "module:"):
				return messages
			}
		}
	}
	return messages
}

// jsonHeader returns h, which may be nil, with the content type of a body.
func jsonHeader(h http.Header) http.Header {
	if h == nil {
		h = http.Header{}
	}
	h.Set("Content-Type", "application/json")
	return h
}
