package prompt

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/receipt"
	"github.com/stet/stet/prompt/internal/format/schema"
	"github.com/stet/stet/prompt/wire"
)

// Accept reads the body of the provider's response, whatever its HTTP status, and
// returns the reply. Append the reply's Message, which has its receipt, to the history.
// If the request asked for a stream, body may be all of the stream's events.
//
// After an error there is nothing to store. If the body is the provider's own error,
// the error wraps a [*wire.ProviderError]. Any other body, such as a gateway's error
// page, is quoted in the error, so decide retries by the HTTP status too.
func (r *Request) Accept(body []byte) (wire.Reply, error) {
	if err := r.usable(); err != nil {
		return wire.Reply{}, err
	}
	start := bytes.TrimLeft(body, "\ufeff \t\r\n")
	if r.compiler.params.Stream && len(start) > 0 && start[0] != '{' && start[0] != '[' {
		return r.AcceptStream(bytes.NewReader(body), nil)
	}
	return r.acceptWhole(body)
}

func (r *Request) acceptWhole(body []byte) (wire.Reply, error) {
	reply, err := r.draft.model.Format.Decode(body)
	var refusal *wire.ProviderError
	switch {
	case errors.As(err, &refusal):
		return wire.Reply{}, fmt.Errorf("prompt: %w", err)
	case err != nil:
		return wire.Reply{}, fmt.Errorf("prompt: reading the reply, which begins %.100q: %w", body[:min(len(body), 400)], err)
	}
	return r.AcceptReply(reply), nil
}

// AcceptReply gives its receipt to a reply that the host decoded or made itself,
// such as a scripted one in a test. It does not change its argument. If you have
// the response's body, use [Request.Accept] instead.
func (r *Request) AcceptReply(reply wire.Reply) wire.Reply {
	if r.usable() != nil {
		return reply
	}
	m := &reply.Message
	m.Role = history.RoleAssistant
	m.Actor = history.ActorAgent
	m.Agent = r.draft.agent
	m.Issuer = r.draft.model.Issuer()
	m.Blocks = slices.Clone(m.Blocks)
	renamed := r.restoreNames(m.Blocks)
	m.Receipt = r.draft.complete(m, reply.Usage, renamed)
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
	for _, t := range r.tools {
		if t.Now.Name == name {
			return t.Now
		}
	}
	return &receipt.PinnedTool{Given: name}
}

// givenName returns the host's name for the tool that the model knows as name.
func (r *Request) givenName(name string) string { return r.toolNamed(name).Given }
