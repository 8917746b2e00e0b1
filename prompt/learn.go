package prompt

import (
	"errors"

	"github.com/stet/stet/prompt/wire"
)

// Learn reads err, which sending req gave, and reports whether to compile in again.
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
