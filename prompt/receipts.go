package prompt

import (
	"slices"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/replay"
	"github.com/stet/stet/prompt/internal/compile/rewrite"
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

// Erase returns a copy of msgs in which no receipt holds the text or media of a
// matching source and namespace, for any agent or model. All other injections stay
// in their places. A system section, Live or not, has the empty source, and its
// name is the namespace; all of its stored versions go together.
//
// Pass the whole history, with the messages that a summary has replaced, and store
// the result in one write: later receipts are rewritten too, and a mix of old and
// new receipts loses injections. Stop the source from saying the text as well, or
// the next request will add the text again.
//
// The next request of each affected agent declares one break, with [CauseErase],
// and reports any thinking that is lost. Erase cannot reach what the model wrote
// after reading the text: replies, thinking and summaries. Nor does it change the
// messages themselves, the text of [Input].Closing, or tool definitions.
//
// The error is an [*InputError].
func Erase(msgs []history.Message, match func(source, namespace string) bool) ([]history.Message, error) {
	if match == nil {
		return nil, inputError(inputerr.New(ErrInvalid, "match", "pass a function that chooses the sources", "it is nil"))
	}
	erased, err := rewrite.Erase(msgs, match)
	return erased, inputError(err)
}

// Sources lists each source and namespace whose text the receipts of msgs hold, in
// order of first use. These are the pairs that [Erase] asks about.
func Sources(msgs []history.Message) ([]inject.Key, error) {
	var keys []inject.Key
	listed := map[inject.Key]bool{}
	_, err := Erase(msgs, func(source, namespace string) bool {
		key := inject.Key{Source: source, Namespace: namespace}
		if !listed[key] {
			listed[key] = true
			keys = append(keys, key)
		}
		return false
	})
	if err != nil {
		return nil, err
	}
	return slices.Clip(keys), nil
}

// Documents returns the documents that an agent has been shown, by the numbers that
// it cites them with. Agent is as in [Input]. Append a reply to msgs before looking up
// its citations, since its receipt holds the newest numbers.
//
// A number stays the same through folds and changes of model, and is never given to
// another document. A number that the model made up is not in the map, nor is that
// of an erased document. The error is an [*InputError].
func Documents(msgs []history.Message, agent string) (map[int]inject.Document, error) {
	l := replay.New(agent, 0, replay.FindFolds(msgs, agent))
	if err := l.Read(msgs); err != nil {
		return nil, inputError(err)
	}
	documents := make(map[int]inject.Document, len(l.Documents.List))
	for _, e := range l.Documents.List {
		documents[e.Document.Number] = inject.Document{Title: e.Document.Title, Source: e.Document.Source}
	}
	return documents, nil
}
