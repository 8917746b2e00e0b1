package prompt

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/stet/stet/internal/digest"
	"github.com/stet/stet/internal/jsonx"
	"github.com/stet/stet/internal/sse"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/wire"
)

// Accept reads the body of the provider's answer, whatever its HTTP status. The
// host appends the reply's Message, which has its receipt, to the history. An
// error leaves nothing to store. It wraps a *wire.ProviderError if the body is the
// provider's own; one from a gateway is quoted, so decide retries by the status.
//
// If the request asked for a stream, body may be all of its events.
func (r *Request) Accept(body []byte) (wire.Reply, error) {
	if start := bytes.TrimLeft(body, "\ufeff \t\r\n"); r.compiler.params.Stream && len(start) > 0 && start[0] != '{' && start[0] != '[' {
		return r.AcceptStream(bytes.NewReader(body), nil)
	}
	return r.acceptWhole(body)
}

func (r *Request) acceptWhole(body []byte) (wire.Reply, error) {
	reply, err := r.compiler.model.Format.Decode(body)
	var refusal *wire.ProviderError
	switch {
	case errors.As(err, &refusal):
		return wire.Reply{}, fmt.Errorf("prompt: %w", err)
	case err != nil:
		return wire.Reply{}, fmt.Errorf("prompt: reading the reply, which begins %.100q: %w", body[:min(len(body), 400)], err)
	}
	return r.AcceptReply(reply), nil
}

// AcceptStream reads an answer of server-sent events to its end. It calls show,
// which may be nil, with each piece of text or thinking as it comes. If the stream
// breaks off, it returns an error together with a reply of the blocks that were
// complete, which the host may store.
func (r *Request) AcceptStream(events io.Reader, show func(wire.Delta)) (wire.Reply, error) {
	acc, err := r.newAccumulator()
	if err != nil {
		return wire.Reply{}, err
	}
	emit := func(delta wire.Delta) {
		if show != nil && delta != (wire.Delta{}) {
			show(delta)
		}
	}
	// A provider that refuses a request answers with plain JSON, not with events.
	head, started := headWriter{limit: 1 << 20}, false
	err = sse.Read(io.TeeReader(events, &head), func(name string, data []byte, complete bool) error {
		if started = true; !complete && string(data) != "[DONE]" {
			if _, err := jsonx.Parse(string(data)); err != nil {
				return io.ErrUnexpectedEOF
			}
		}
		delta, err := acc.Add(name, data)
		emit(delta)
		for next, ok := acc.NextDelta(); ok; next, ok = acc.NextDelta() {
			emit(next)
		}
		return err
	})
	if !started && err == nil && len(head.bytes) > 0 {
		reply, err := r.acceptWhole(head.bytes)
		emit(deltaOf(reply.Message)) // a server may ignore the wish for a stream
		return reply, err
	}
	reply := acc.Reply()
	if err == nil && reply.Stop == wire.StopInterrupted {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		err = fmt.Errorf("prompt: reading the stream: %w", err)
	}
	return reply, err
}

// deltaOf returns all of m as one delta.
func deltaOf(m history.Message) wire.Delta {
	delta := wire.Delta{Text: m.Text()}
	for _, b := range m.Blocks {
		if b.Kind == history.KindThinking {
			delta.Thinking += b.Text
		}
	}
	return delta
}

// A headWriter keeps the first bytes written to it.
type headWriter struct {
	bytes []byte
	limit int
}

func (w *headWriter) Write(p []byte) (int, error) {
	w.bytes = append(w.bytes, p[:min(len(p), w.limit-len(w.bytes))]...)
	return len(p), nil
}

// NewAccumulator returns an accumulator for the raw events that an SDK hands
// out. Its Reply has the receipt. It fails if the format reads no streams.
func (r *Request) NewAccumulator() (wire.Accumulator, error) {
	acc, err := r.newAccumulator()
	if err != nil {
		return nil, err
	}
	return acc, nil
}

func (r *Request) newAccumulator() (*accumulator, error) {
	streamer, ok := r.compiler.model.Format.(wire.Streamer)
	if !ok {
		return nil, fmt.Errorf("prompt: the format %q reads no streams; ask for a whole reply", r.compiler.model.Format.Name())
	}
	return &accumulator{streamer.NewAccumulator(), r}, nil
}

type accumulator struct {
	wire.Accumulator
	request *Request
}

func (a *accumulator) NextDelta() (wire.Delta, bool) {
	if queue, ok := a.Accumulator.(wire.DeltaQueue); ok {
		return queue.NextDelta()
	}
	return wire.Delta{}, false
}

func (a *accumulator) Reply() wire.Reply { return a.request.AcceptReply(a.Accumulator.Reply()) }

// AcceptReply gives its receipt to a reply that the host decoded or made itself,
// such as a scripted one in a test. It does not change its argument.
func (r *Request) AcceptReply(reply wire.Reply) wire.Reply {
	m := &reply.Message
	m.Role, m.Actor, m.Agent, m.Issuer, m.Receipt = history.RoleAssistant, history.ActorAgent, r.agent, r.compiler.model.Issuer(), ""
	m.Blocks = slices.Clone(m.Blocks)
	goesOn, serverTools := m.Paused, false
	for i := range m.Blocks {
		b := &m.Blocks[i]
		goesOn, serverTools = goesOn || b.Kind == history.KindCall, serverTools || b.Kind == history.KindOpaque
		for _, t := range r.tools {
			if b.Kind == history.KindCall && b.Name == t.Now.Name {
				b.Name = t.Now.Given
				break
			}
		}
	}

	final := r.draft
	replay.DigestReply(&final.Sums, m)
	if !goesOn || final.Sums.Thought == 0 { // no thinking will need them again
		final.Entries = withoutMoving(final.Entries)
	}
	if !serverTools && reply.Usage.Input > 0 { // with them, usage covers several calls of the model
		final.Tokens = int(float64(min(reply.Usage.Input, 1e8)) * float64(final.Size) / float64(max(final.Size+r.movingTokens, 1)))
	}
	if r.compiler.carry {
		final.Carried = &history.Message{Role: m.Role, Blocks: m.Blocks, Issuer: m.Issuer, Raw: m.Raw, Paused: m.Paused}
	}
	m.Receipt = final.String()
	return reply
}

// draftReceipt returns the receipt as far as it is known before the reply.
func (j *job) draftReceipt() receipt.Receipt {
	l, blocks := j.ledger, len(j.layout.Points)-1
	r := receipt.Receipt{
		Sums: receipt.Sums{
			Lane: l.Lane, Agent: l.AgentSum, History: l.History(len(l.Items)), Last: l.Last(),
			Base: j.plan.BaseID, Wire: j.layout.Points[blocks].Sum, Moving: j.layout.Moving, Settings: settingsSum(j.params),
		},
		Seen: len(l.Items) - l.Folds.Start, Blocks: blocks, Size: j.layout.Points[blocks].Tokens,
		Ending: j.layout.Ending, Revoked: j.plan.Revoked, Base: j.plan.NewBase,
	}
	// Moving blocks are replayed only to keep a tool loop's thinking valid.
	if r.Entries = slices.Concat(j.plan.Entries, r.Entries); !j.plan.Base.Traits.BindsThinking {
		r.Entries, r.Sums.Moving = withoutMoving(r.Entries), 0
	}
	return r
}

func withoutMoving(entries []receipt.Entry) []receipt.Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e receipt.Entry) bool { return e.Slot.Moves() })
}

// keyedFields are the top-level fields, in any format, that providers make part of the cache key.
var keyedFields = []string{
	"thinking", "output_config", "tool_choice", "speed", "instructions", "reasoning", "reasoning_effort", "text",
	"response_format", "parallel_tool_calls", "prompt_cache_key", "service_tier", "additionalModelRequestFields", "toolConfig",
}

// settingsSum digests the settings that are part of the cache key, or is 0 if there are none.
func settingsSum(p wire.Params) (sum digest.Sum) {
	if p.Thinking != (wire.Thinking{}) || p.ToolChoice != wire.ToolsAuto || p.CacheKey != "" {
		sum = digest.Of(p.Thinking.Effort, string(p.ToolChoice), p.ToolName, p.CacheKey).Int(p.Thinking.Budget)
	}
	for key, value := range jsonx.Value(p.Extra).Members() {
		if slices.Contains(keyedFields, key) {
			_, meaning, _, _ := jsonx.Digest(string(value))
			sum += digest.Of(key).Sum(meaning)
		}
	}
	return sum
}
