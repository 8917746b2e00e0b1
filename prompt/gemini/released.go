package gemini

import (
	"github.com/stet/stet/prompt/internal/format/google"
	"github.com/stet/stet/prompt/wire"
)

// releasedModel returns the model as render version 1 has it. Stored
// conversations depend on the result, so it never changes.
func (f format) releasedModel() wire.Model {
	m := wire.Model{
		ID: f.id, Format: f, Unknown: f.row.Guessed, Window: f.row.Window, MaxBodyBytes: 100_000_000,
		Traits: wire.Traits{
			TrailingThinking: true,
			Prefill:          f.version.Before(google.V36),
			Alternate:        f.version >= google.V35,
			ErrorFlag:        true,
			MaxTools:         512,
			RepeatedIDs:      true,
			ToolName:         wire.NameRule{Max: 128, Extra: "_.:-", LetterFirst: true},
			Media:            mediaRules(f.version),
		},
		Cache: f.row.Cache(),
	}
	m.Cache.Lifetimes = nil
	return m
}
