package prompt

import (
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
)

// ErrUnverified is the kind of [InputError] for a request that [Compiler.Replay]
// cannot rebuild as it was sent.
var ErrUnverified = inputerr.ErrUnverified

// Replay rebuilds the request that msgs[reply] answered, from storage alone: it
// needs no modules, sections or tools. The compiler must be for the same model.
// With the same options, the request is identical but for cache markers, cache
// keys and per-request injections. Those injections are not stored, and the report
// has a [wire.NotStored] notice if any are missing. A request that an earlier release
// compiled comes in today's wording, with a [wire.Reworded] notice.
//
// The result is checked against the reply's receipt. If the history before the
// reply was edited, erased or imported, the error is an [*InputError] that wraps
// [ErrUnverified].
func (c *Compiler) Replay(msgs []history.Message, reply int) (*Request, error) {
	if err := c.usable(); err != nil {
		return nil, err
	}
	if reply < 0 || reply >= len(msgs) || msgs[reply].Role != history.RoleAssistant {
		return nil, inputError(inputerr.New(ErrInvalid, inputerr.Message(reply), "give the index of an assistant message", "it is not a reply"))
	}
	in := c.given(Input{Agent: msgs[reply].Agent, History: msgs[:reply+1]})
	compiled, err := compile.Rebuild(*in, reply)
	if err != nil {
		return nil, inputError(err)
	}
	return c.request(compiled), nil
}
