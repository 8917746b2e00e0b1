package prompt

import (
	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/replay"
)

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
