package prompt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/framing"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// Read reads the provider's response to r, closes its body, and returns the reply.
// Append the reply's Message, which has its receipt, to the history. Read is like
// [Request.AcceptStream], but a status other than 2xx gives a [*wire.StatusError].
func (r *Request) Read(resp *http.Response, show func(wire.Delta)) (wire.Reply, error) {
	defer resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return r.AcceptStream(resp.Body, show)
	}
	const maxErrorBytes = 1 << 20
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes)) // the status matters more than a cut body
	_, err := r.Accept(body)
	var refusal *wire.ProviderError
	if !errors.As(err, &refusal) {
		err = fmt.Errorf("its body begins %.200q", body)
	} else {
		refusal.Type = cmp.Or(refusal.Type, resp.Header.Get("X-Amzn-Errortype"))
		refusal.Status = resp.StatusCode
	}
	return wire.Reply{}, &wire.StatusError{StatusCode: resp.StatusCode, Header: resp.Header, Err: err}
}

// Accept is like [Request.AcceptStream], for a body that has been read whole.
func (r *Request) Accept(body []byte) (wire.Reply, error) {
	return r.AcceptStream(bytes.NewReader(body), nil)
}

// AcceptStream reads the body of a response to its end, whatever its HTTP status,
// and returns the reply with its receipt. The body may be JSON, server-sent events
// or AWS's binary frames. AcceptStream calls show, which may be nil, with each piece
// of text, thinking or a call as the piece comes. A call has the host's name for its
// tool, and the arguments as the model writes them.
//
// If the body is the provider's own error, the error wraps a [*wire.ProviderError].
// Any other body that is no reply, such as a gateway's page, is quoted in the error.
// A stream that breaks off gives an error together with a reply of the blocks that
// were complete, which the host may store. See also [KeepPartialText]. A reply with
// [wire.StopPromptCut] gives [ErrTooLarge].
func (r *Request) AcceptStream(body io.Reader, show func(wire.Delta)) (wire.Reply, error) {
	if err := r.usable(); err != nil {
		return wire.Reply{}, err
	}
	v := viewer{request: r}
	reply, err := framing.Read(r.compiled.Neutral.Model.Format, body, func(delta wire.Delta) {
		delta = v.see(delta)
		if show != nil {
			show(delta)
		}
	})
	if err == nil || reply.Stop != "" { // the stream had begun
		reply = v.accept(reply)
	}
	switch {
	case err != nil:
		return reply, fmt.Errorf("prompt: reading the reply: %w", err)
	case reply.Stop == wire.StopPromptCut:
		return reply, &InputError{
			Place:   "request",
			Problem: fmt.Sprintf("the server read only %d of about %d tokens", reply.Usage.Input, r.compiled.Summary.Tokens),
			Remedy:  "raise the server's context length, or set the model's Window to that length and fold the history",
			Err:     ErrTooLarge,
		}
	}
	return reply, nil
}

// AcceptReply gives its receipt to a reply that the host decoded or made itself,
// such as a scripted one in a test. It does not change its argument. If you have
// the response's body, use [Request.Accept] instead.
func (r *Request) AcceptReply(reply wire.Reply) wire.Reply {
	if r.usable() != nil {
		return reply
	}
	if reply.Usage.Time.IsZero() {
		reply.Usage.Time = r.compiled.Draft.Time
	}
	m := &reply.Message
	m.Role = history.RoleAssistant
	m.Actor = history.ActorAgent
	m.Agent = r.compiled.Draft.Agent
	m.Issuer = r.compiled.Neutral.Model.Issuer()
	m.Blocks = slices.Clone(m.Blocks)
	usage := reply.Usage
	if usage.Input > 0 && usage.Input < r.compiled.Floor {
		reply.Stop = wire.StopPromptCut
		m.Blocks = slices.DeleteFunc(m.Blocks, func(b history.Block) bool { return b.Kind == history.KindCall })
		usage.Input = 0 // it must not correct later estimates
	}
	if !slices.Contains([]wire.Stop{"", wire.StopEnd, wire.StopToolCalls, wire.StopPaused}, reply.Stop) {
		m.Unfinished = string(reply.Stop)
	}
	renamed := r.restoreNames(m.Blocks)
	m.Receipt = r.compiled.Draft.Complete(m, usage, renamed)
	return reply
}

// restoreNames gives calls the host's names for their tools and parameters. It
// returns what undoes that for the parameters, as a receipt holds it.
func (r *Request) restoreNames(blocks []history.Block) map[string]map[string]string {
	renamed := map[string]map[string]string{}
	for i := range blocks {
		call := &blocks[i]
		if call.Kind != history.KindCall {
			continue
		}
		tool := r.toolNamed(call.Name)
		call.Name = tool.Given
		if args, undo := schema.RenameArgs(call.Args, tool.Params); undo != nil {
			call.Args = args
			renamed[call.ID] = undo
		}
	}
	return renamed
}

// toolNamed returns the tool that the model knows as name. A tool that the
// request lacks keeps that name.
func (r *Request) toolNamed(name string) *receipt.PinnedTool {
	for _, t := range r.compiled.Tools {
		if t.Now.Name == name {
			return t.Now
		}
	}
	return &receipt.PinnedTool{Given: name}
}

// NewAccumulator returns an accumulator for the raw events that an SDK hands out.
// Its deltas and its Reply are as those of [Request.AcceptStream], which is the
// better choice if you have the body. NewAccumulator fails if the format reads no streams.
func (r *Request) NewAccumulator() (wire.Accumulator, error) {
	if err := r.usable(); err != nil {
		return nil, err
	}
	streamer, ok := r.compiled.Neutral.Model.Format.(wire.Streamer)
	if !ok {
		return nil, fmt.Errorf("prompt: the format %q reads no streams; ask for a whole reply", r.compiled.Neutral.Model.Format.Name())
	}
	return &accumulator{format: streamer.NewAccumulator(), viewer: viewer{request: r}}, nil
}

// An accumulator adds what the request knows to a format's accumulator.
type accumulator struct {
	format wire.Accumulator
	viewer viewer
}

func (a *accumulator) Add(name string, data []byte) ([]wire.Delta, error) {
	deltas, err := a.format.Add(name, data)
	for i := range deltas {
		deltas[i] = a.viewer.see(deltas[i])
	}
	return deltas, err
}

func (a *accumulator) Reply() wire.Reply { return a.viewer.accept(a.format.Reply()) }

// A viewer follows what the host is shown of one reply.
type viewer struct {
	request *Request
	// shown is the text of all deltas, if it is to be kept.
	shown strings.Builder
}

// see returns a delta as the host gets it.
func (v *viewer) see(delta wire.Delta) wire.Delta {
	if v.request.compiler.keepPartial {
		v.shown.WriteString(delta.Text)
	}
	if delta.Call.Name != "" {
		delta.Call.Name = v.request.toolNamed(delta.Call.Name).Given
	}
	return delta
}

func (v *viewer) accept(reply wire.Reply) wire.Reply {
	if reply.Stop == wire.StopInterrupted && v.shown.Len() > 0 {
		reply.Message.Blocks = withText(reply.Message, v.shown.String())
	}
	return v.request.AcceptReply(reply)
}

// withText returns the blocks of a reply that broke off, with what they lack of the shown text.
func withText(m history.Message, shown string) []history.Block {
	blocks := slices.Clone(m.Blocks)
	missing, follows := strings.CutPrefix(shown, m.Text())
	if strings.TrimSpace(missing) == "" {
		return blocks
	}
	if !follows { // blocks were written side by side
		blocks = slices.DeleteFunc(blocks, func(b history.Block) bool { return b.Kind == history.KindText })
	}
	// Calls stay last, next to their results.
	if firstCall := slices.IndexFunc(blocks, func(b history.Block) bool { return b.Kind == history.KindCall }); firstCall >= 0 {
		return slices.Insert(blocks, firstCall, history.Text(missing))
	}
	// Some providers take thinking back only with the very block that followed it.
	for len(blocks) > 0 && blocks[len(blocks)-1].Kind == history.KindThinking {
		blocks = blocks[:len(blocks)-1]
	}
	return append(blocks, history.Text(missing))
}
