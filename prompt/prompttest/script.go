package prompttest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/fold"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A Provider stands in for a relay.Client, so that a host's own loop runs with no
// key. It is not safe for concurrent use.
type Provider struct {
	// Replies holds the model's replies, one for each request.
	Replies []history.Message
	// Requests holds every request so far.
	Requests []*prompt.Request
}

// Send records req and returns the next reply, with its receipt.
func (p *Provider) Send(_ context.Context, req *prompt.Request) (wire.Reply, error) {
	p.Requests = append(p.Requests, req)
	if len(p.Requests) > len(p.Replies) {
		return wire.Reply{}, fmt.Errorf("prompttest: request %d has no reply: add one to the provider's Replies", len(p.Requests))
	}
	reply := wire.Reply{Message: p.Replies[len(p.Requests)-1], Stop: wire.StopEnd}
	if len(reply.Message.Calls()) > 0 {
		reply.Stop = wire.StopToolCalls
	}
	return req.AcceptReply(reply), nil
}

// A Script runs a host's loop against a provider whose replies the test dictates.
// Make one with [NewScript]. Its fields may be changed between calls of Send, and
// an error in any method ends the test.
type Script struct {
	// Modules is asked for context before each request.
	Modules *inject.Registry
	// Failing names the modules that are meant to fail. The test fails if another
	// module fails or panics, or if one of these answers.
	Failing []string
	// Context is passed to the modules. The default is the test's context.
	Context context.Context
	// Input is compiled for each request, with what Modules say after its Context.
	// Send appends to its History. Set its Agent to let another agent answer.
	Input prompt.Input
	// Requests holds every request so far.
	Requests []*prompt.Request

	// WithPast has no effect.
	//
	// Deprecated: Modules always get [inject.Turn.Past].
	WithPast bool

	t        testing.TB
	compiler *prompt.Compiler
}

// NewScript returns a Script with no modules and an empty conversation. An
// injection that its registry drops fails the test, unless Modules.Logger is replaced.
func NewScript(t testing.TB, model wire.Model, opts ...prompt.Option) *Script {
	t.Helper()
	s := &Script{Modules: newRegistry(t), t: t}
	s.Use(model, opts...)
	return s
}

func newRegistry(t testing.TB) *inject.Registry {
	return &inject.Registry{Logger: slog.New(slog.NewTextHandler(registryLog{t}, nil))}
}

// registryLog fails the test for an injection that the registry drops, as for a
// missing grant, since no request would show it.
type registryLog struct{ t testing.TB }

func (l registryLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte(`msg="injection dropped"`)) {
		l.t.Errorf("prompttest: %s", line)
	} else {
		l.t.Logf("%s", line)
	}
	return len(line), nil
}

// Use sets the model and all the options of the requests that follow.
func (s *Script) Use(model wire.Model, opts ...prompt.Option) {
	s.t.Helper()
	compiler, err := prompt.New(model, opts...)
	must(s.t, err)
	s.compiler = compiler
}

// Add registers a module, as [inject.Registry.Add] does.
func (s *Script) Add(name string, module inject.Module, opts ...inject.Option) {
	s.t.Helper()
	must(s.t, s.Modules.Add(name, module, opts...))
}

// Send appends msg, which holds the user's words or tool results, gathers the
// modules and compiles a request, which it returns. The provider answers with the
// blocks of reply, and that message is appended with its receipt. With no blocks
// the request goes unanswered, as when a provider fails. A zero msg is not
// appended, as for a retry or when a second agent answers.
//
// Modules see the test's name as the conversation.
func (s *Script) Send(msg history.Message, reply ...history.Block) *prompt.Request {
	s.t.Helper()
	if msg.Role != "" || len(msg.Blocks) > 0 {
		s.append(msg)
	}
	req, err := s.compiler.Compile(s.gather())
	must(s.t, err)
	s.Requests = append(s.Requests, req)
	if len(reply) > 0 {
		s.append(req.AcceptReply(wire.Reply{Message: history.Assistant(reply...)}).Message)
	}
	return req
}

// Fold replaces all but the newest exchange with a summary, as package fold does
// in a long conversation.
func (s *Script) Fold(summary string) {
	s.t.Helper()
	plan, err := fold.Policy{Force: true, Keep: 1}.Plan(s.compiler, s.gather())
	must(s.t, err)
	if plan == nil {
		s.t.Fatalf("prompttest: there is nothing to fold: send at least two exchanges first")
	}
	msg, err := plan.Summarize(s.Input.History, summary)
	must(s.t, err)
	s.append(msg)
}

func (s *Script) append(msg history.Message) {
	s.Input.History = append(slices.Clip(s.Input.History), msg)
}

// gather returns the input with what the modules say.
func (s *Script) gather() prompt.Input {
	s.t.Helper()
	in := s.Input
	turn := s.compiler.Turn(s.t.Name(), in)
	turn.ID = strconv.Itoa(len(s.Requests) + 1)
	results, err := s.Modules.Gather(cmp.Or(s.Context, s.t.Context()), turn)
	must(s.t, err)
	for _, result := range results {
		switch expected := slices.Contains(s.Failing, result.Source); {
		case result.Err != nil && !expected:
			s.t.Errorf("prompttest: request %s: %v\nIf that is intended, list %q in the script's Failing.", turn.ID, result.Err, result.Source)
		case result.Err == nil && expected && !result.Skipped:
			s.t.Errorf("prompttest: request %s: module %q did not fail: take it out of the script's Failing", turn.ID, result.Source)
		}
	}
	in.Context = slices.Concat(in.Context, results)
	return in
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("prompttest: %v", err)
	}
}
