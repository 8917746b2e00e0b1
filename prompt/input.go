package prompt

import (
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/stet/stet/escape"
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile"
	"github.com/stet/stet/prompt/internal/compile/given"
	"github.com/stet/stet/prompt/system"
	"github.com/stet/stet/prompt/wire"
)

// Input is all that is true now. The compiler works out which parts are new to the model.
type Input struct {
	// System is the system prompt, in sections.
	System []system.Section
	// Tools are the tools that the model may call, in any order.
	Tools []history.Tool
	// History is the whole conversation, with the receipts of its replies.
	History []history.Message
	// Context is what each module says now, as from inject.Registry.Gather. Pass it on
	// every request: if a module is missing, the model is told that its state is gone.
	Context []inject.Result

	// Agent names who is to answer, where several agents share a history. Each
	// agent sees only its own injections.
	Agent string
	// Closing is the user turn to add if History ends with a reply.
	Closing escape.Text
	// Running lists the ids of calls whose results will come later. Each such call gets
	// a placeholder result that says so. The real result is appended when it is in History.
	// With anthropic.Wait or openai.Async among the tools, the provider keeps the call open.
	Running []string
	// Rebase writes the system prompt and tools anew, with all appended changes in them,
	// and with the compiler's present limits and traits. If that
	// changes the request, the report declares a cache break.
	Rebase bool

	// Now is the time at which the request will be sent. It is recorded on the
	// receipt, and lets the compiler lower the bill in three ways:
	//
	//   - It reports that the cache has expired ([Report].Cold).
	//   - Unless [CacheTTL] is set, it takes the longer cache lifetime for a
	//     conversation whose pauses call for it.
	//   - It cleans up: it drops the copies of state and of Live sections that newer
	//     ones have superseded, once that is free or has paid for itself. A clean-up
	//     is a declared break that [Strict] lets pass. See also [AllowThinkingLoss].
	//
	// If Now is zero or runs backward, the cache is taken to be warm. If it is zero,
	// nothing new is dropped.
	Now time.Time
	// Warmed is when the newest keep-alive was sent, if the host sends them: see [Request.Warm].
	Warmed time.Time

	// Memo, if set, makes the next turn of a long conversation cheaper to compile.
	Memo *Memo

	lessons given.Lessons // from [Input.Learn]
}

// LogValue gives only counts, since the sections, context and receipts are private.
func (in Input) LogValue() slog.Value {
	return slog.GroupValue(slog.String("agent", in.Agent), slog.Int("sections", len(in.System)), slog.Int("tools", len(in.Tools)),
		slog.Int("messages", len(in.History)), slog.Int("sources", len(in.Context)))
}

// A Memo remembers the work of compiling one conversation, so that the next turn
// costs little more than copying the body. A Memo never changes the request: it
// compares the history with its own copy, and starts over if anything differs.
//
// The zero Memo is ready to use. A Memo is safe for concurrent use, but helps only
// while it serves one conversation, agent and model. It holds about twice the body's size.
type Memo struct {
	mu   sync.Mutex
	work compile.Memo
}

// Learn reads the error from sending req, and reports whether to compile and send
// again.
// It reports true if the provider refused req for a cause that an adjustment cures:
// an optional setting is left out, renamed or lowered; refused thinking or cache
// markers are left out; a placeholder stands for refused media; or a strict tool is
// relaxed. If req was too long, [Report].Window shrinks, so that package fold shortens
// the history. Anyone's words, a tool choice, an output schema, and settings about
// storage, privacy or safety are never left out.
//
// Adjustments are made to [Request].Body, and each is a repair in the report. The
// next reply's receipt keeps them for this model. [Input].Rebase forgets a learned
// window and learned settings.
//
// Learn reports true at most eight times between two replies. When it reports
// false, as for a nil error, in is unchanged and err is the host's to handle.
func (in *Input) Learn(req *Request, err error) bool {
	var refusal *wire.ProviderError
	if req.usable() != nil || !errors.As(err, &refusal) {
		return false
	}
	lessons, ok := req.compiled.Learn(refusal)
	if ok {
		in.lessons = lessons
	}
	return ok
}
