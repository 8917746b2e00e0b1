package prompt

import (
	"slices"

	"github.com/stet/stet/inject"
	"github.com/stet/stet/prompt/history"
	"github.com/stet/stet/prompt/internal/compile/inputerr"
	"github.com/stet/stet/prompt/internal/compile/rewrite"
)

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
