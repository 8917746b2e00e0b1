package prompttest

import (
	"bytes"
	"log/slog"
	"slices"
	"strconv"
	"testing"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/wire"
)

// A Script runs a host's loop against a provider whose replies the test dictates.
// Make one with [NewScript]. Its fields may be changed between calls of Send, and
// an error in any method ends the test.
type Script struct {
	// Modules is asked for context before each request.
	Modules *inject.Registry
	// WithPast fills in [inject.Turn.Past], which skills and project rules need.
	WithPast bool
	// Input is compiled for each request, with what Modules say after its Context.
	// Send appends to its History.
	Input prompt.Input
	// Requests holds every request so far.
	Requests []*prompt.Request

	t        testing.TB
	compiler *prompt.Compiler
	turns    int
}

// NewScript returns a Script with no modules and an empty conversation. An
// injection that its registry drops fails the test, unless Modules.Logger is replaced.
func NewScript(t testing.TB, model wire.Model, opts ...prompt.Option) *Script {
	t.Helper()
	compiler, err := prompt.New(model, opts...)
	must(t, err)
	modules := &inject.Registry{Logger: slog.New(slog.NewTextHandler(registryLog{t}, nil))}
	return &Script{Modules: modules, t: t, compiler: compiler}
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

// Add registers a module, as [inject.Registry.Add] does.
func (s *Script) Add(name string, module inject.Module, opts ...inject.Option) {
	s.t.Helper()
	must(s.t, s.Modules.Add(name, module, opts...))
}

// Send appends msg, which holds the user's words or tool results, gathers the
// modules and compiles a request, which it returns. The provider answers with the
// blocks of reply, and that message is appended with its receipt. With no blocks
// the request goes unanswered, as when a provider fails.
//
// Modules see the test's name as the conversation, and a turn index that goes up
// with each message that has text.
func (s *Script) Send(msg history.Message, reply ...history.Block) *prompt.Request {
	s.t.Helper()
	s.Input.History = append(slices.Clip(s.Input.History), msg)
	if msg.Text() != "" {
		s.turns++
	}
	turn := inject.Turn{
		Conversation: s.t.Name(),
		Agent:        s.Input.Agent,
		ID:           strconv.Itoa(len(s.Requests) + 1),
		Index:        max(s.turns-1, 0),
		Model:        s.compiler.Model().ID,
		UserText:     msg.Text(),
	}
	if s.WithPast {
		turn.Past = s.compiler.Turn(turn.Conversation, s.Input).Past
	}
	gathered, err := s.Modules.Gather(s.t.Context(), turn)
	must(s.t, err)
	in := s.Input
	in.Context = slices.Concat(in.Context, gathered)
	req, err := s.compiler.Compile(in)
	must(s.t, err)
	s.Requests = append(s.Requests, req)
	if len(reply) > 0 {
		answer := req.AcceptReply(wire.Reply{Message: history.Assistant(reply...)})
		s.Input.History = append(s.Input.History, answer.Message)
	}
	return req
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("prompttest: %v", err)
	}
}
